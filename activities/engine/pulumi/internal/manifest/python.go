package manifest

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
)

var (
	pythonSettings = []string{"poetry.toml", ".python-version"}
	// pathKeys are the keys under which uv and poetry name a package, or an index, by its path.
	pathKeys = []string{"path", "editable", "directory", "virtual", "url", "registry"}

	comment = regexp.MustCompile(`(^|\s)#.*`)
	// exactRequirement matches a name with one version, and then only markers and hashes.
	exactRequirement = regexp.MustCompile(`^[\w.-]+\s*(\[[^\]]*\])?\s*===?\s*[\w.!+-]+\s*(;.*|--hash.*)?$`)
	inclusion        = regexp.MustCompile(`^(?:-r|-c|--requirement|--constraint)[\s=]*(\S+)$`)
	// remoteOption matches the options that take nothing from the source.
	remoteOption = regexp.MustCompile(`^((-i|-f|--index-url|--extra-index-url|--find-links)[\s=]*https?://|` +
		`--(trusted-host|require-hashes|only-binary|no-binary|prefer-binary|pre)\b)`)
	// pathInRequirement finds "../lib" in "-e ../lib[extra]" and in "lib @ file:../lib".
	pathInRequirement = regexp.MustCompile(`(?:file:(?://)?)?([\w./-]+)`)
)

// Python reads the manifests of pip, poetry and uv for the program in dir.
func Python(root, dir string) *Set {
	s := newSet(root)
	s.requirements(dir, filepath.Join(dir, "requirements.txt"))
	for _, folder := range Lineage(root, dir) {
		for _, name := range pythonSettings {
			s.read(folder, name)
		}
		settings, _ := s.read(folder, "uv.toml")
		s.paths(folder, s.decode(settings))
		s.pyproject(folder)
		for _, name := range []string{"uv.lock", "poetry.lock"} {
			if lock, found := s.read(folder, name); found {
				s.Pins[filepath.Join(folder, name)] = lock
				s.paths(folder, s.decode(lock))
			}
		}
	}
	return s
}

// requirements reads a requirements file, and those that it includes, for a pip that runs in dir.
func (s *Set) requirements(dir, file string) {
	text, found := s.read(filepath.Split(file))
	if !found || !s.firstVisit(file) {
		return
	}
	s.Pins[file] = text
	for line := range strings.Lines(strings.NewReplacer("\\\r\n", " ", "\\\n", " ").Replace(text)) {
		line = strings.TrimSpace(comment.ReplaceAllString(line, ""))
		if line == "" || exactRequirement.MatchString(line) || remoteOption.MatchString(line) {
			continue
		}
		if m := inclusion.FindStringSubmatch(line); m != nil {
			if included, found := s.local(filepath.Dir(file), m[1]); found {
				s.requirements(dir, included)
				continue
			}
		}
		s.loose = true
		for _, m := range pathInRequirement.FindAllStringSubmatch(line, -1) {
			s.pythonPackage(dir, m[1])
		}
	}
}

func (s *Set) pyproject(dir string) {
	text, found := s.read(dir, "pyproject.toml")
	if !found || !s.firstVisit(dir) {
		return
	}
	document := s.decode(text)
	s.paths(dir, document)
	// Poetry builds the project itself unless it is told not to. uv says so in its lock file.
	if _, usesPoetry := s.read(dir, "poetry.lock"); usesPoetry {
		s.loose = s.loose || at(document, "tool", "poetry", "package-mode") != false
	}
	// Without a lock file, nothing else names the members.
	if at(document, "tool", "uv", "workspace") != nil {
		for _, member := range foldersWith(dir, "pyproject.toml") {
			s.pyproject(member)
		}
	}
}

// decode parses TOML. A file that cannot be parsed makes the set unpinned.
func (s *Set) decode(text string) (document map[string]any) {
	s.loose = toml.Unmarshal([]byte(text), &document) != nil || s.loose
	return document
}

func at(value any, keys ...string) any {
	for _, key := range keys {
		table, _ := value.(map[string]any)
		value = table[key]
	}
	return value
}

// paths finds the local packages in a part of a TOML document.
func (s *Set) paths(dir string, value any) {
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			s.paths(dir, item)
		}
	case []map[string]any:
		for _, item := range v {
			s.paths(dir, item)
		}
	case map[string]any:
		for key, item := range v {
			// uv installs nothing of a virtual package, which is usually the project itself.
			if path, ok := item.(string); ok && slices.Contains(pathKeys, key) && (key != "virtual" || path != ".") {
				s.pythonPackage(dir, path)
			}
			if links, ok := item.([]any); ok && key == "find-links" {
				for _, link := range links {
					s.pythonPackage(dir, fmt.Sprint(link))
				}
			}
			s.paths(dir, item)
		}
	}
}

func (s *Set) pythonPackage(dir, path string) {
	if folder, found := s.local(dir, strings.TrimPrefix(path, "file://")); found {
		s.FromSource = true
		s.pyproject(folder)
	}
}
