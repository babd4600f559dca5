// Package stored decodes all that Holdfast stores: records, promotions, the deployments in orphan records, ledgers and
// snapshots.
//
// Holdfast wrote that JSON itself, so a field that does not fit is damage or the work of a later release. Ignoring the
// field would mean acting on half of what was meant, and dropping the rest at the next write.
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
	return errors.Join(strict[:min(len(strict), 1)]...) // Only the first, to keep the message short.
}

// DecodeVersioned is Decode for a value that states its own format. format must point to that field of into. A format
// after newest is reported in preference to the fields that do not fit.
func DecodeVersioned[T any](text []byte, into *T, format *int, newest int) error {
	err := Decode(text, into)
	if formatErr := CheckFormat(*format, newest); formatErr != nil {
		return formatErr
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
