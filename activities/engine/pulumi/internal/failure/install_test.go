package failure

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOfInstall(t *testing.T) {
	const (
		onPath = "warning: using pulumi-language-nodejs from $PATH\n"
		exited = "error: installing dependencies: exit status 1\nexit status 1\nexit status 1\n"
	)
	for name, test := range map[string]struct{ stdout, stderr, want string }{
		"npm": {
			stderr: onPath + "npm error code E401\nnpm error 401 Unauthorized - GET /a\nnpm error 401\nnpm error A complete log of this run can be found in: /x\n" + exited,
			want:   "npm error 401 Unauthorized - GET /a\nnpm error code E401",
		},
		"a script": {
			stderr: "Error: no schema\n    at build.js:1:7\nnpm error command failed\n" + exited,
			want:   "Error: no schema\n    at build.js:1:7\nnpm error command failed",
		},
		"a script, as npm quotes it": {
			stderr: "npm error code 1\nnpm error command failed\nnpm error Error: no schema\n" + exited,
			want:   "npm error Error: no schema\nnpm error code 1\nnpm error command failed",
		},
		"pip, which only warns of a refusal": {
			stderr: "WARNING: 401 Error, Credentials not correct for /a/\nERROR: No matching distribution\n" + exited,
			want:   "WARNING: 401 Error, Credentials not correct for /a/\nERROR: No matching distribution",
		},
		"pnpm": {
			stderr: "Progress: resolved 1\n\u2009ERR_PNPM_FETCH_404\u2009 GET /a: Not found\n" + exited,
			want:   "ERR_PNPM_FETCH_404\u2009 GET /a: Not found",
		},
		"yarn, which tries again": {
			stdout: strings.Repeat("➤ YN0000: ┌ Resolution step\n➤ YN0035: │ a@npm:1.0.0: Package not found\n➤ YN0000: · Failed\n", 3), stderr: exited,
			want: "➤ YN0035: │ a@npm:1.0.0: Package not found",
		},
		"pip, which the CLI repeats": {
			stdout: "Collecting a\n",
			stderr: "ERROR: No matching distribution\nerror: installing dependencies: via pip: ERROR: No matching distribution\nvia pip: ERROR: No matching distribution\n",
			want:   "ERROR: No matching distribution",
		},
		"uv": {
			stderr: "Using CPython 3.11\nCreating virtual environment at: venv\nerror: No solution found\n  cause: a was not found\n" + exited,
			want:   "error: No solution found cause: a was not found",
		},
		"poetry": {
			stdout: "Resolving dependencies...\n", stderr: "Creating virtualenv a\n\nBecause a matches no version, solving failed.\n" + exited,
			want: "Because a matches no version, solving failed.",
		},
		"go": {
			stderr: "go: downloading a v1.0.0\ngo: app imports\n\ta: 404 Not Found\n" + exited,
			want:   "go: app imports a: 404 Not Found",
		},
		"the language host": {
			stderr: onPath + "error: installing dependencies: Could not find `uv` executable.\nCould not find `uv` executable.\n",
			want:   "Could not find `uv` executable.",
		},
		"a package": {
			stderr: "Downloading provider: a\nerror: installing `packages` from Pulumi.yaml: 404\n",
			want:   "installing `packages` from Pulumi.yaml: 404\nDownloading provider: a",
		},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, test.want, OfInstall(test.stdout, test.stderr)) })
	}
}
