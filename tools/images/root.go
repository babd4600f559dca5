package main

import (
	"archive/tar"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// uid is that of every image's user, and of its group.
const uid = 1000

// root is an image's file system, by absolute path. The folders above an entry are implied.
type root map[string]entry

// entry is a folder, a link, or a file whose content is text or a file of this machine.
type entry struct {
	kind         byte
	mode         int64
	link         string
	text, source string
}

func folder(mode int64) entry      { return entry{kind: tar.TypeDir, mode: mode} }
func link(target string) entry     { return entry{kind: tar.TypeSymlink, mode: 0o777, link: target} }
func text(content string) entry    { return entry{kind: tar.TypeReg, mode: 0o644, text: content} }
func executable(file string) entry { return entry{kind: tar.TypeReg, mode: 0o755, source: file} }

// addTree copies the files in a folder of this machine.
func (r root) addTree(target, dir string) error {
	return fs.WalkDir(os.DirFS(dir), ".", func(name string, found fs.DirEntry, err error) error {
		if err == nil && found.Type().IsRegular() {
			r[path.Join(target, name)] = executable(filepath.Join(dir, name))
		}
		return err
	})
}

// write writes a tar stream, in which the home and all in it belong to the image's user.
func (r root) write(out io.Writer) error {
	whole := maps.Clone(r)
	for name := range r {
		for dir := path.Dir(name); dir != "/"; dir = path.Dir(dir) {
			if _, listed := whole[dir]; !listed {
				whole[dir] = folder(0o755)
			}
		}
	}
	archive := tar.NewWriter(out)
	for _, name := range slices.Sorted(maps.Keys(whole)) {
		e := whole[name]
		content := []byte(e.text)
		if e.source != "" {
			var err error
			if content, err = os.ReadFile(e.source); err != nil {
				return err
			}
		}
		header := &tar.Header{Name: name[1:], Typeflag: e.kind, Mode: e.mode, Linkname: e.link, Size: int64(len(content))}
		if strings.HasPrefix(name+"/", home+"/") {
			header.Uid, header.Gid = uid, uid
		}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if _, err := archive.Write(content); err != nil {
			return err
		}
	}
	return archive.Close()
}
