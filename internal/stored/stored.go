// Package stored decodes all that Holdfast keeps: records, releases, orphans'
// deployments, ledgers and snapshots.
//
// Holdfast wrote that JSON itself, so a field that does not fit is damage or the
// work of a later release. To pass over it would be to act on half of what was
// meant, and to drop the rest at the next write.
package stored

import (
	"errors"
	"fmt"

	k8sjson "sigs.k8s.io/json"
)

// Decode fails unless it understands all of text. It still fills in what it can.
func Decode[T any](text []byte, into T) error {
	strict, err := k8sjson.UnmarshalStrict(text, into)
	if err != nil {
		return err
	}
	return errors.Join(strict[:min(len(strict), 1)]...) // The first is reason enough, and keeps a message short.
}

// DecodeVersioned is Decode for a value that says its own format, in the field that format points to.
func DecodeVersioned[T any](text []byte, into *T, format *int, newest int) error {
	err := Decode(text, into)
	if later := CheckFormat(*format, newest); later != nil {
		return later
	}
	return err
}

// CheckFormat fails for a format after the newest that this release knows.
func CheckFormat(format, newest int) error {
	if format > newest {
		return fmt.Errorf("unknown format %d", format)
	}
	return nil
}
