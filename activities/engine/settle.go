package engine

import (
	"context"
	"errors"
	"fmt"

	"holdfast.dev/holdfast/internal/contract"
)

// ErrNotInterrupted refuses a resolution whose resource is not an interrupted create.
var ErrNotInterrupted = errors.New("it is not an interrupted create")

// SettleAll calls settle for each resolution. It goes on past a failure, unless the cause, such as a lock, would stop
// the others too.
func SettleAll(
	ctx context.Context, resolutions []contract.Resolution, settle func(context.Context, contract.Resolution) error,
) error {
	var errs []error
	for _, resolution := range resolutions {
		if err := settle(ctx, resolution); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", resolution.Resource, err))
			if Classified(err) || ctx.Err() != nil {
				break
			}
		}
	}
	return errors.Join(errs...)
}

// AlreadyManaged refuses the import of an id that the state has under another name.
func AlreadyManaged(other string) error {
	return fmt.Errorf("%s in this stack already has that id; look for the resource that the interrupted create made", other)
}

// AlreadyCreated refuses an import at an address where the state already has a resource with another id.
func AlreadyCreated(existingID, importID string) error {
	return fmt.Errorf("the stack already manages it as %q; delete the duplicate %q by hand and discard the create", existingID, importID)
}
