package gitserver

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
)

// EndlessRefs returns the URL of a repository whose list of refs never ends.
func EndlessRefs(t testing.TB) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		lines, commit, long := pktline.NewEncoder(w), strings.Repeat("ab", 20), strings.Repeat("x", 4096)
		err := lines.EncodeString("# service=git-upload-pack\n", pktline.FlushString, commit+" HEAD\x00shallow\n")
		for i := 0; err == nil; i++ {
			err = lines.EncodeString(fmt.Sprintf("%s refs/pull/%d/%s\n", commit, i, long))
		}
	}))
	t.Cleanup(server.Close)
	return server.URL + "/infra.git"
}
