package manifest

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

var (
	nodeSettings = []string{".npmrc", ".yarnrc", ".yarnrc.yml", "pnpm-workspace.yaml", "bunfig.toml", ".nvmrc", ".node-version"}
	nodeLocks    = []string{"package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-lock.yaml", "bun.lock"}
	// installScripts are the lifecycle scripts that an install runs.
	installScripts = []string{
		"preinstall", "install", "postinstall", "prepublish", "preprepare", "prepare", "postprepare", "dependencies", "pnpm:devPreinstall",
	}
	// installHooks are files that an install runs without being told to.
	installHooks = []string{"binding.gyp", ".pnpmfile.cjs", ".pnpmfile.mjs"}

	// lockedFromSource matches a lock file's entry for a package that is copied from the source, or patched by it.
	lockedFromSource = regexp.MustCompile(`[@"' ](file|portal|patch|exec):|patchedDependencies`)
	// builtinPatch matches the line of a patch that comes with yarn, such as the one for TypeScript.
	builtinPatch = regexp.MustCompile(`(?m)^.*@patch:.*builtin<.*$`)
	// lockIgnored matches a setting that turns the lock file off.
	lockIgnored = regexp.MustCompile(`(?m)^\s*(package-lock|lockfile)\s*[=:]\s*false|no-lockfile`)
)

type packageJSON struct {
	Name       string
	Scripts    map[string]string
	Workspaces json.RawMessage

	Dependencies, DevDependencies, OptionalDependencies map[string]string
}

// Node reads the manifests of npm, yarn, pnpm and bun for the program in dir.
func Node(root, dir string) *Set {
	n := nodeReader{Set: newSet(root), members: map[string]string{}}
	var own []string
	for _, folder := range Lineage(root, dir) {
		for _, name := range nodeSettings {
			settings, _ := n.read(folder, name)
			n.loose = n.loose || lockIgnored.MatchString(settings)
		}
		pkg, found := n.manifest(folder)
		_, isPnpmRoot := n.Files[filepath.Join(folder, "pnpm-workspace.yaml")]
		isWorkspace := isPnpmRoot || pkg.Workspaces != nil
		if isWorkspace {
			n.workspace(folder)
		}
		// A package further up is another project, unless it is a workspace.
		if isWorkspace || found && len(own) == 0 {
			own = append(own, folder)
			n.locks(folder)
		}
	}
	for _, folder := range own {
		n.follow(folder)
	}
	return n.Set
}

type nodeReader struct {
	*Set

	// members has the folder of each package of a workspace, by its name.
	members map[string]string
}

func (n nodeReader) manifest(dir string) (pkg packageJSON, found bool) {
	var err error
	if text, found := n.read(dir, "package.json"); found {
		err = json.Unmarshal([]byte(text), &pkg)
	} else if text, found := n.read(dir, "package.yaml"); found {
		err = yaml.Unmarshal([]byte(text), &pkg)
	} else {
		return pkg, false
	}
	n.loose = n.loose || err != nil
	return pkg, true
}

// workspace counts every package beneath dir as a member. That errs on the safe side, and avoids matching each package
// manager's globs. Members are linked and not copied, so they unpin nothing.
func (n nodeReader) workspace(dir string) {
	for _, folder := range foldersWith(dir, "package.json", "package.yaml") {
		pkg, _ := n.manifest(folder)
		n.read(folder, ".npmrc")
		n.members[pkg.Name] = folder
		n.noteSourceUse(folder, pkg)
	}
}

func (n nodeReader) locks(dir string) {
	for _, name := range nodeLocks {
		if lock, found := n.read(dir, name); found {
			n.Pins[filepath.Join(dir, name)] = versionsOf(lock)
			n.FromSource = n.FromSource || lockedFromSource.MatchString(builtinPatch.ReplaceAllString(lock, ""))
		}
	}
}

// versionsOf reduces a lock file of npm's to its versions, since each version of npm rewrites the rest in its own way.
func versionsOf(lock string) string {
	var npm struct {
		Packages map[string]struct{ Version string }
	}
	if json.Unmarshal([]byte(lock), &npm) != nil || len(npm.Packages) == 0 {
		return lock
	}
	delete(npm.Packages, "")
	return fmt.Sprint(npm.Packages)
}

// noteSourceUse notes whether a package's install runs code, or takes packages, from the source.
func (n nodeReader) noteSourceUse(dir string, pkg packageJSON) {
	n.Scripts = n.Scripts || slices.ContainsFunc(installScripts, func(name string) bool { return pkg.Scripts[name] != "" })
	for _, name := range installHooks {
		_, found := n.read(dir, name)
		n.Scripts = n.Scripts || found
	}
	for _, spec := range pkg.dependencies() {
		_, isPath := pathOf(spec)
		n.FromSource = n.FromSource || isPath
	}
}

// follow finds the local packages that the one in dir depends on.
func (n nodeReader) follow(dir string) {
	if !n.firstVisit(dir) {
		return
	}
	pkg, _ := n.manifest(dir)
	n.noteSourceUse(dir, pkg)
	for name, spec := range pkg.dependencies() {
		path, isPath := pathOf(spec)
		if !isPath {
			path = n.members[name]
		}
		if folder, found := n.local(dir, path); found {
			n.follow(folder)
		}
	}
	// These folders have patches, and yarn's own executable and plugins.
	n.local(dir, "patches")
	n.local(dir, ".yarn")
}

func (p packageJSON) dependencies() map[string]string {
	all := map[string]string{}
	for _, some := range []map[string]string{p.DevDependencies, p.Dependencies, p.OptionalDependencies} {
		maps.Copy(all, some)
	}
	return all
}

// pathOf returns the path that a dependency's specifier names, if it names one.
func pathOf(spec string) (path string, isPath bool) {
	if protocol, path, _ := strings.Cut(spec, ":"); slices.Contains([]string{"file", "link", "portal"}, protocol) {
		return path, true
	}
	return spec, strings.HasPrefix(spec, ".") || strings.HasPrefix(spec, "/")
}
