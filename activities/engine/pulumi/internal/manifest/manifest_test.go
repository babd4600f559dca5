package manifest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type files = map[string]string

func TestManifests(t *testing.T) {
	const plain = `{"dependencies": {"a": "^1"}, "scripts": {"test": "jest"}}`
	for name, test := range map[string]struct {
		read   func(root, dir string) *Set
		files  files
		pinned bool
		local  []string
	}{
		"npm with a lock file": {Node, files{"app/package.json": plain, "app/package-lock.json": "{}"}, true, nil},
		"npm with none":        {Node, files{"app/package.json": plain}, false, nil},
		"npm told to ignore it": {
			Node, files{"app/package.json": plain, "app/package-lock.json": "{}", "app/.npmrc": "package-lock=false"}, false, nil},
		"a broken package.json": {Node, files{"app/package.json": "{", "app/yarn.lock": ""}, false, nil},
		"a lifecycle script":    {Node, files{"app/package.json": `{"scripts": {"postinstall": "tsc"}}`, "app/yarn.lock": ""}, false, nil},
		"a native build":        {Node, files{"app/package.json": plain, "app/yarn.lock": "", "app/binding.gyp": ""}, false, nil},
		"a patch of yarn's":     {Node, files{"app/package.json": plain, "app/yarn.lock": `"a@patch:a@npm%3A1#~/a.patch":`}, false, nil},
		"a patch that yarn brings": {
			Node, files{"app/package.json": plain, "app/yarn.lock": `"typescript@patch:typescript@npm%3A5#optional!builtin<compat/typescript>":`}, true, nil},
		"a patch of pnpm's": {
			Node, files{"app/package.yaml": "name: a", "app/pnpm-lock.yaml": "patchedDependencies:", "app/patches/a.patch": ""}, false, []string{"app/patches"}},
		"another project's script above": {
			Node, files{"package.json": `{"scripts": {"prepare": "husky"}}`, "app/package.json": plain, "app/yarn.lock": ""}, true, nil},
		"file dependencies, in a cycle": {Node, files{
			"app/package.json": `{"dependencies": {"a": "file:../a"}}`, "app/yarn.lock": "",
			"a/package.json": `{"dependencies": {"b": "link:../b"}}`, "b/package.json": `{"dependencies": {"a": "../a"}}`,
		}, false, []string{"a", "b"}},
		"a workspace above": {Node, files{
			"package.json": `{"workspaces": ["*"]}`, "package-lock.json": "{}", "app/package.json": `{"dependencies": {"lib": "*"}}`,
			"lib/package.json": `{"name": "lib"}`, "web/package.json": `{"name": "web"}`,
		}, true, []string{"lib"}},
		"a workspace whose member builds": {Node, files{
			"pnpm-workspace.yaml": "", "pnpm-lock.yaml": "", "app/package.json": plain, "web/package.json": `{"scripts": {"prepare": "tsc"}}`,
		}, false, nil},

		"exact requirements": {Python, files{
			"app/requirements.txt": "# all\n-i https://example.com/simple\na[x]==1.0 ; python_version > '3' \\\n  --hash=sha256:0\n-r ../base.txt\n", "base.txt": "b==2 # why",
		}, true, []string{"base.txt"}},
		"a range":              {Python, files{"app/requirements.txt": "a==1\nb>=2"}, false, nil},
		"a wildcard":           {Python, files{"app/requirements.txt": "a==1.*"}, false, nil},
		"an included range":    {Python, files{"app/requirements.txt": "-r more.txt", "app/more.txt": "-r more.txt\nb"}, false, []string{"app/more.txt"}},
		"an editable package":  {Python, files{"app/requirements.txt": "-e ../lib[extra]", "lib/setup.py": ""}, false, []string{"lib"}},
		"wheels in the source": {Python, files{"app/requirements.txt": "--find-links=../wheels\na==1", "wheels/a.whl": ""}, false, []string{"wheels"}},
		"uv":                   {Python, files{"app/pyproject.toml": "", "app/uv.lock": "[[package]]\nsource = { virtual = '.' }"}, true, nil},
		"uv with a member": {
			Python, files{"pyproject.toml": "", "uv.lock": "[[package]]\nsource = { editable = 'lib' }", "lib/pyproject.toml": ""}, false, []string{"lib"}},
		"poetry":                     {Python, files{"app/pyproject.toml": "[tool.poetry]\npackage-mode = false", "app/poetry.lock": ""}, true, nil},
		"poetry building the source": {Python, files{"app/pyproject.toml": "[tool.poetry]", "app/poetry.lock": ""}, false, nil},
		"poetry with a path": {Python, files{
			"app/pyproject.toml": "[tool.poetry]\npackage-mode = false\ndependencies.lib.path = '../lib'", "app/poetry.lock": "", "lib/setup.py": "",
		}, false, []string{"lib"}},

		"go": {Go, files{
			"go.work": "use ./tool", "tool/go.mod": "module tool", "app/go.mod": "module app\nreplace lib => ../lib", "app/go.sum": "", "lib/go.mod": "module lib",
		}, false, []string{"app", "lib", "tool"}},
	} {
		t.Run(name, func(t *testing.T) {
			root, source := t.TempDir(), fstest.MapFS{}
			for name, content := range test.files {
				source[name] = &fstest.MapFile{Data: []byte(content)}
			}
			require.NoError(t, os.CopyFS(root, source))

			set := test.read(root, filepath.Join(root, "app"))
			assert.Equal(t, test.pinned, set.Pinned())
			var local []string
			for _, path := range set.Local {
				local = append(local, strings.TrimPrefix(path, root+"/"))
			}
			assert.ElementsMatch(t, test.local, local)
		})
	}
}
