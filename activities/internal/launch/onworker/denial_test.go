package onworker

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"holdfast.dev/holdfast/internal/layout"
	"holdfast.dev/holdfast/internal/sandbox"
)

func TestSandboxIsBlamedOnlyForWhatItDenied(t *testing.T) {
	a := access{read: sandbox.Programs(""), hide: []string{"/etc/passwd"}}
	for message, blame := range map[string]string{
		"Error: EROFS: read-only file system, open '/etc/app.conf'":              "does not let a run write /etc/app.conf.",
		"/bin/sh: 1: cannot create /var/out.log: Permission denied":              "does not let a run write /var/out.log.",
		"open /var/lib: permission denied":                                       "hides /var/lib.",
		"open /etc/passwd: permission denied":                                    "keeps /etc/passwd from every run",
		"/bin/sh: 1: ./setup.sh: Permission denied":                              "",
		"ENOENT: no such file or directory, open '/share/source/absent'":         "",
		"open /etc/absent.conf: no such file or directory":                       "",
		"GET https://api.example/etc/v1: 403 Permission denied on /projects/one": "",
		"the bucket /var is in use":                                              "",
	} {
		if got := a.explainDenial(message, layout.Namespaces, layout.Fixed("")); blame == "" {
			assert.Empty(t, got, message)
		} else {
			assert.Contains(t, got, blame, message)
		}
	}
}
