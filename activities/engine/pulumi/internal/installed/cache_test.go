package installed

import (
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type files = map[string]string

// object is one object's runs on a worker. Its installer is a shell script.
type object struct {
	t       *testing.T
	store   Store
	project Project
	source  files
	script  string
}

const (
	nodeInstall = "mkdir -p node_modules/a && echo a >node_modules/a/index.js"
	venvInstall = `mkdir -p "$V/bin" && touch "$V/pyvenv.cfg" "$HOME/python" && ln -s "$HOME/python" "$V/bin/python"`
	npmLock     = `{"packages": {"node_modules/a": {"version": "1.0.0"}}}`
)

func newObject(t *testing.T, runtime, script string, source files) *object {
	root, bin := filepath.Join(t.TempDir(), "source"), t.TempDir()
	o := &object{t: t, store: Store{Root: root, Dir: t.TempDir()}, source: source, script: script, project: Project{
		Runtime: runtime, Program: filepath.Join(root, "app"), Env: map[string]string{"HOME": t.TempDir(), "PATH": bin},
	}}
	o.setNode("v20")
	return o
}

func lockedNode(t *testing.T) *object {
	return newObject(t, "nodejs", nodeInstall, files{"app/package.json": "{}", "app/package-lock.json": npmLock, "app/index.js": "1"})
}

func (o *object) setNode(version string) {
	require.NoError(o.t, os.WriteFile(filepath.Join(o.project.Env["PATH"], "node"), []byte("#!/bin/sh\necho "+version), 0o700))
}

func (o *object) path(name string) string { return filepath.Join(o.store.Root, name) }

// begin lays out a fresh source and provides its dependencies.
func (o *object) begin() (cache *Cache, reused bool, err error) {
	require.NoError(o.t, os.RemoveAll(o.store.Root))
	for name, content := range o.source {
		require.NoError(o.t, errors.Join(os.MkdirAll(filepath.Dir(o.path(name)), 0o700), os.WriteFile(o.path(name), []byte(content), 0o600)))
	}
	cache = &Cache{Store: o.store, Project: o.project}
	cache.Project.Env = maps.Clone(o.project.Env)
	reused, err = cache.Provide(o.t.Context(), func() error {
		cmd := exec.Command("sh", "-c", o.script)
		cmd.Dir, cmd.Env = o.project.Program, append(os.Environ(), "HOME="+o.project.Env["HOME"], "ANNEX="+o.store.Annex(), "XDG_CACHE_HOME="+cache.Project.Env["XDG_CACHE_HOME"])
		return cmd.Run()
	})
	return cache, reused, err
}

// reuses makes a whole run.
func (o *object) reuses() bool {
	cache, reused, err := o.begin()
	require.NoError(o.t, err)
	require.NoError(o.t, cache.Close(o.path("app/config/Pulumi.dev.yaml")))
	return reused
}

func TestWhatInvalidatesALockedInstall(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*object)
		reused bool
	}{
		"the program":            {func(o *object) { o.source["app/index.js"] = "2" }, true},
		"a variable of the spec": {func(o *object) { o.project.SpecEnv, o.project.Env["REGION"] = files{"REGION": "b"}, "b" }, true},
		"the manifest":           {func(o *object) { o.source["app/package.json"] = `{"name": "b"}` }, false},
		"the lock file":          {func(o *object) { o.source["app/package-lock.json"] = "{}" }, false},
		"settings above":         {func(o *object) { o.source[".npmrc"] = "omit=dev" }, false},
		"a toolchain's variable": {func(o *object) { o.project.Env["NODE_ENV"] = "production" }, false},
		"the runtime's version":  {func(o *object) { o.setNode("v22") }, false},
		"the runtime's options":  {func(o *object) { o.project.Options = map[string]any{"packagemanager": "yarn"} }, false},
		"generated SDKs":         {func(o *object) { o.project.HasPackages = true }, false},
		"checked-in modules":     {func(o *object) { o.source["app/node_modules/b/index.js"] = "b" }, false},
		"a part of it lost":      {func(o *object) { require.NoError(t, os.RemoveAll(o.store.slot(0))) }, false},
	} {
		t.Run(name, func(t *testing.T) {
			o := lockedNode(t)
			require.False(t, o.reuses())
			test.change(o)
			assert.Equal(t, test.reused, o.reuses())
		})
	}
}

func TestHowLongAnInstallLasts(t *testing.T) {
	const (
		never = iota
		oneRevision
		whileLocked
	)
	node := files{"app/package.json": "{}", "app/package-lock.json": npmLock, "app/README": ""}
	scripted := files{"app/package.json": `{"scripts": {"postinstall": "make"}}`, "app/package-lock.json": npmLock}
	python := files{"app/requirements.txt": "a==1"}
	for name, test := range map[string]struct {
		runtime, script string
		source          files
		lasts           int
	}{
		"a lock file that npm restyles": {"nodejs", nodeInstall + "; echo >>package-lock.json", node, whileLocked},
		"a lock file that is behind":    {"nodejs", nodeInstall + `; echo '{"packages": {"b": {}}}' >package-lock.json`, node, oneRevision},
		"no lock file":                  {"nodejs", nodeInstall + "; touch package-lock.json", files{"app/package.json": "{}"}, oneRevision},
		"a rewritten source file":       {"nodejs", nodeInstall + "; echo more >>README", node, oneRevision},
		"a script":                      {"nodejs", nodeInstall + `; mkdir -p "$HOME/.npm/$$"`, scripted, oneRevision},
		"a script that fills the home":  {"nodejs", nodeInstall + `; touch "$HOME/tool$$"`, scripted, never},
		"a folder for the settings":     {"nodejs", nodeInstall + "; mkdir config", node, never},
		"Plug'n'Play":                   {"nodejs", nodeInstall + "; touch .pnp.cjs", node, never},
		"a workspace above": {
			"nodejs", "cd .. && " + nodeInstall, files{"package.json": `{"workspaces": ["app"]}`, "yarn.lock": "", "app/package.json": "{}"}, whileLocked},
		"a virtualenv":          {"python", "V=venv; " + venvInstall, python, whileLocked},
		"poetry's virtualenv":   {"python", `V="$ANNEX/app"; ` + venvInstall, python, whileLocked},
		"no virtualenv":         {"python", "true", python, never},
		"go":                    {"go", "touch go.sum", files{"app/go.mod": "module app"}, oneRevision},
		"a runtime of any kind": {"dotnet", "mkdir obj", files{"app/app.csproj": ""}, never},
	} {
		t.Run(name, func(t *testing.T) {
			o := newObject(t, test.runtime, test.script, maps.Clone(test.source))
			require.False(t, o.reuses())
			assert.Equal(t, test.lasts >= oneRevision, o.reuses(), "the same revision")
			o.project.SpecEnv = files{"TOKEN": "new"}
			assert.Equal(t, test.lasts == whileLocked, o.reuses(), "another environment")
			o.source["elsewhere"] = "edited"
			assert.Equal(t, test.lasts == whileLocked, o.reuses(), "another revision")
		})
	}
}

func TestARestoredSourceIsAsTheInstallLeftIt(t *testing.T) {
	o := newObject(t, "nodejs", nodeInstall+"; echo new >changed; rm -r gone; rm -r swapped; ln -s changed swapped",
		files{"app/package.json": "{}", "app/changed": "old", "app/gone/file": "", "app/swapped/file": ""})
	o.reuses()
	_, reused, err := o.begin()
	require.NoError(t, err)
	require.True(t, reused)
	for name, want := range (files{"app/node_modules/a/index.js": "a\n", "app/changed": "new\n", "app/swapped": "new\n"}) {
		got, err := os.ReadFile(o.path(name))
		assert.NoError(t, err)
		assert.Equal(t, want, string(got))
	}
	assert.NoDirExists(t, o.path("app/gone"))
}

func TestNothingIsTrustedOf(t *testing.T) {
	t.Run("a failed install", func(t *testing.T) {
		o := lockedNode(t)
		o.script += "; false"
		cache, _, err := o.begin()
		require.Error(t, err)
		require.NoError(t, cache.Close())
		o.script = nodeInstall
		assert.False(t, o.reuses())
	})
	t.Run("a run that never closed", func(t *testing.T) {
		o := newObject(t, "python", `V="$ANNEX/app"; `+venvInstall, files{"app/requirements.txt": "a==1"})
		o.reuses()
		_, reused, _ := o.begin()
		require.True(t, reused)
		assert.False(t, o.reuses())
	})
	t.Run("a file that the run rewrote", func(t *testing.T) {
		o := lockedNode(t)
		o.script += "; touch generated"
		cache, _, _ := o.begin()
		require.NoError(t, os.WriteFile(o.path("app/generated"), []byte("a secret"), 0o600))
		require.NoError(t, cache.Close())
		assert.False(t, o.reuses())
	})
	t.Run("a folder that the run pruned or patched", func(t *testing.T) {
		o := lockedNode(t)
		for script, reused := range map[string]bool{"mkdir -p .cache/loader a/__pycache__": true, "rm a/index.js": false, "echo patched >>a/index.js": false} {
			cache, _, _ := o.begin()
			require.NoError(t, exec.Command("sh", "-c", `cd "$0" && `+script, o.path("app/node_modules")).Run())
			require.NoError(t, cache.Close())
			assert.Equal(t, reused, o.reuses(), script)
		}
	})
	t.Run("a virtualenv whose interpreter is gone", func(t *testing.T) {
		o := newObject(t, "python", "V=venv; "+venvInstall, files{"app/requirements.txt": "a==1"})
		o.reuses()
		require.NoError(t, os.Remove(filepath.Join(o.project.Env["HOME"], "python")))
		assert.False(t, o.reuses())
	})
}

func TestPackagesOfTheSourceStayOutOfTheNamespacesCache(t *testing.T) {
	// As uv and yarn do, this installer caches a package by its path, which is the same for every object.
	const install = `V=venv; ` + venvInstall + `; C="${XDG_CACHE_HOME:-$HOME/.cache}"; mkdir -p "$C"; [ -f "$C/a" ] || cp ../wheels/a "$C"; cp "$C/a" venv`
	for name, names := range map[string]func(*object){
		"a manifest": func(o *object) { o.source["app/requirements.txt"] += "\n--find-links ../wheels" },
		"uv.toml":    func(o *object) { o.source["app/uv.toml"] = `find-links = ["../wheels"]` },
		"a variable": func(o *object) { o.project.Env["PIP_FIND_LINKS"] = "https://example.com ../wheels" },
	} {
		t.Run(name, func(t *testing.T) {
			o := newObject(t, "python", install, files{"app/requirements.txt": "a==1", "wheels/a": "first"})
			names(o)
			require.False(t, o.reuses())
			require.True(t, o.reuses())
			o.source["wheels/a"] = "rebuilt"
			_, _, err := o.begin()
			require.NoError(t, err)
			installed, err := os.ReadFile(o.path("app/venv/a"))
			require.NoError(t, err)
			assert.Equal(t, "rebuilt", string(installed))
		})
	}
}
