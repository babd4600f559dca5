package contract

import (
	"fmt"
	"strings"
)

// MaxMessage bounds the message of a status, an event or an orphan record.
const MaxMessage = 8 << 10

// Clip cuts text to at most limit bytes, at a character boundary, and marks the cut.
func Clip(text string, limit int) string {
	const mark = "…"
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len(mark)], "") + mark
}

// List names the first few of many.
func List(names []string) string {
	const most = 10
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// RequestToken bounds an annotation's value, as Requests holds it.
func RequestToken(value string) string {
	const limit = 128
	return strings.ToValidUTF8(Shorten(value, limit), "")
}
