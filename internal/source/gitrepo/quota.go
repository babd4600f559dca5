package gitrepo

import (
	"errors"

	"holdfast.dev/holdfast/internal/source/gitremote"
	"holdfast.dev/holdfast/internal/source/sizelimit"
)

// quota is the size limit that a repository and its submodules share.
type quota struct{ download, tree sizelimit.Budget }

func newQuota(maxBytes int64) quota {
	return quota{
		download: sizelimit.Budget{What: "the download", Limit: maxBytes},
		tree:     sizelimit.Budget{What: "the checked-out tree", Limit: maxBytes},
	}
}

func overLimit(err error) bool {
	return errors.Is(err, sizelimit.ErrTooLarge) || errors.Is(err, sizelimit.ErrTooManyEntries) || errors.Is(err, gitremote.ErrTooManyRefs)
}
