package main

import (
	"debug/elf"
	"fmt"
	"io"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
)

// addPrograms puts programs of this machine in dir, with the shared libraries that they load.
func (r root) addPrograms(dir string, programs ...string) error {
	for _, program := range programs {
		r[path.Join(dir, filepath.Base(program))] = executable(program)
		if err := r.addLibraries(dir, program); err != nil {
			return fmt.Errorf("reading %s: %w", program, err)
		}
	}
	return nil
}

func (r root) addLibraries(dir, program string) error {
	loader, needed, err := linkageOf(program)
	if loader != "" {
		r[loader] = executable(loader)
	}
	if err != nil || len(needed) == 0 {
		return err
	}
	resolved, err := filepath.EvalSymlinks(program)
	if err != nil {
		return err
	}
	ldd := exec.Command("ldd", resolved)
	ldd.Env = []string{} // The image has no LD_LIBRARY_PATH either.
	listing, err := ldd.Output()
	if err != nil {
		return fmt.Errorf("ldd: %w", err)
	}
	for line := range strings.Lines(string(listing)) {
		name, rest, isLibrary := strings.Cut(strings.TrimSpace(line), " => ")
		if !isLibrary {
			continue
		}
		library, _, found := strings.Cut(rest, " (0x")
		if !found {
			return fmt.Errorf("it needs %s, which this machine lacks", name)
		}
		// A conda package finds its libraries relative to the program, and so must the copy.
		if relative, own := strings.CutPrefix(library, filepath.Dir(resolved)+"/"); own {
			r[path.Join(dir, relative)] = executable(library)
		} else {
			r[library] = executable(library)
		}
	}
	return nil
}

// linkageOf returns the dynamic loader and the libraries that a program names. Some
// builds name a loader though they need no library.
func linkageOf(program string) (loader string, libraries []string, err error) {
	file, err := elf.Open(program)
	if err != nil {
		return "", nil, err
	}
	defer file.Close()
	libraries, _ = file.ImportedLibraries() // A static program has no section for them.
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_INTERP {
			name, err := io.ReadAll(segment.Open())
			return strings.TrimRight(string(name), "\x00"), libraries, err
		}
	}
	return "", libraries, nil
}
