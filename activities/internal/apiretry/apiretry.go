// Package apiretry repeats calls to the Kubernetes API through an outage, so that an outage costs a run time and not
// its result. It also tells an outage from a refusal, which asking again will not change.
package apiretry

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/ledger"
	"holdfast.dev/holdfast/internal/snapshot"
)

var backoff = wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Cap: 5 * time.Second, Steps: math.MaxInt}

// quietFailures go unlogged. They last until the backoff reaches its cap.
const quietFailures = 6

// finalErrors are the stores' answers that no retry changes.
var finalErrors = []error{snapshot.ErrUnusable, snapshot.ErrTooLarge, snapshot.ErrOverBudget, ledger.ErrClosed, ledger.ErrSuperseded}

// Do repeats call until it succeeds, fails for good or ctx ends, and returns its last error.
// A *contract.Problem is a failure for good.
func Do(ctx context.Context, log logr.Logger, call func() error) (err error) {
	failures := 0
	_ = backoff.DelayFunc().Until(ctx, true, true, func(context.Context) (done bool, _ error) {
		err = call()
		if err == nil || isFinal(err) {
			return true, nil
		}
		failures++
		if failures > quietFailures {
			log.Error(err, "Still trying the Kubernetes API")
		}
		return false, nil
	})
	return err
}

func isFinal(err error) bool {
	_, isProblem := errors.AsType[*contract.Problem](err)
	return isProblem || slices.ContainsFunc(finalErrors, func(final error) bool { return errors.Is(err, final) })
}

// OwnRefusal makes a Problem of a refusal to read or write in the operator's namespace, which is no fault of the
// stack's. It returns any other error as it is.
func OwnRefusal(what string, err error) error {
	if isRefusal(err) {
		return contract.Problemf(contract.ReasonWriteRefused, "Cannot %s: %s.", what, contract.Clip(err.Error(), 2048))
	}
	return err
}

// TenantRefusal is OwnRefusal for a call in the object's namespace.
func TenantRefusal(what string, err error) error {
	if isRefusal(err) {
		return contract.Problemf(contract.ReasonWorkspaceFailed, "Cannot %s: %v.", what, err)
	}
	return err
}

func isRefusal(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err)
}
