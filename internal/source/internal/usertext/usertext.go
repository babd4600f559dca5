// Package usertext undoes what editors and `echo` do to text on its way into a Secret or a spec.
package usertext

import "strings"

const byteOrderMark = "\ufeff"

// Clean drops a byte order mark and surrounding white space, and turns CRLF into LF.
func Clean(s string) string {
	return strings.TrimSpace(strings.ReplaceAll(strings.TrimPrefix(s, byteOrderMark), "\r\n", "\n"))
}

// CleanPassword drops a byte order mark and trailing newlines. It keeps spaces, which a password may begin or end
// with.
func CleanPassword(s string) string {
	return strings.TrimRight(strings.TrimPrefix(s, byteOrderMark), "\r\n")
}
