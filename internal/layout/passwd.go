package layout

import (
	"fmt"
	"path/filepath"
)

// Passwd is a user database in which each of the users has this home. OpenSSH and the
// JVM take the home from there, whatever HOME says, and ssh refuses a user that it lacks.
func Passwd(home string, uids ...int) []byte {
	var entries []byte
	for _, uid := range uids {
		entries = fmt.Appendf(entries, "%s:x:%d:%d::%s:/bin/sh\n", filepath.Base(home), uid, uid, home)
	}
	// Only the first entry for a uid counts, so these come last: a run as root gets the given home too.
	return append(entries, "root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/nonexistent:/usr/sbin/nologin\n"...)
}
