package engine

import (
	"context"
	"errors"
	"fmt"

	"holdfast.dev/holdfast/internal/contract"
)

// SettleAll goes on past a create that cannot be settled, unless the cause, such as a lock, would stop the others too.
func SettleAll(ctx context.Context, resolutions []contract.Resolution, settle func(context.Context, contract.Resolution) error) error {
	var errs []error
	for _, resolution := range resolutions {
		if err := settle(ctx, resolution); err != nil {
			if errs = append(errs, fmt.Errorf("%s: %w", resolution.Resource, err)); Classified(err) || ctx.Err() != nil {
				break
			}
		}
	}
	return errors.Join(errs...)
}
