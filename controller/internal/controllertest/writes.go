package controllertest

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
)

// ErrStopped is the error of every write after AtEveryWrite has stopped the controller.
var ErrStopped = errors.New("the controller has stopped")

// BeforeWrites has every write call check first, and fail with its error, until stop is called.
func (f *Fixture) BeforeWrites(check func(client.Object) error) (stop func()) {
	f.beforeWrite = check
	return func() { f.beforeWrite = nil }
}

// Scenario prepares a fixture. It returns the operation to stop, and a check of what must be
// true wherever that was stopped. finished says that the operation made all its writes.
type Scenario func(*testing.T, *Fixture) (operation func() error, check func(finished bool))

// AtEveryWrite runs a scenario whose operation fails from its first write on, as if the controller had died, then one
// that fails from its second, and so on, until the operation needs no more. It then does the same with only the nth
// write failing.
func AtEveryWrite(t *testing.T, scenario Scenario) {
	t.Helper()
	for _, mode := range []struct {
		name  string
		fails func(write, nth int) bool
	}{
		{"stopped at write", func(write, nth int) bool { return write >= nth }},
		{"failing only write", func(write, nth int) bool { return write == nth }},
	} {
		for nth, finished := 1, false; !finished; nth++ {
			finished = true // A subtest that is filtered out, or fails early, ends the loop.
			t.Run(fmt.Sprint(mode.name, " ", nth), func(t *testing.T) {
				f := New(t)
				operation, check := scenario(t, f)
				writes := 0
				stop := f.BeforeWrites(func(client.Object) error {
					writes++
					if mode.fails(writes, nth) {
						return ErrStopped
					}
					return nil
				})
				err := operation()
				stop()
				finished = writes < nth
				if finished {
					require.NoError(t, err)
				}
				check(finished)
			})
		}
	}
}

func (f *Fixture) interceptWrites() interceptor.Funcs {
	checked := func(o client.Object, write func() error) error {
		if f.beforeWrite != nil {
			if err := f.beforeWrite(o); err != nil {
				return err
			}
		}
		return write()
	}
	return interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, o client.Object, options ...client.CreateOption) error {
			// The API server sets these, and the fake cluster does not.
			o.SetCreationTimestamp(metav1.Now())
			o.SetUID(cmp.Or(o.GetUID(), types.UID(rand.Text())))
			return checked(o, func() error { return c.Create(ctx, o, options...) })
		},
		Update: func(ctx context.Context, c client.WithWatch, o client.Object, options ...client.UpdateOption) error {
			return checked(o, func() error { return c.Update(ctx, o, options...) })
		},
		Patch: func(ctx context.Context, c client.WithWatch, o client.Object, patch client.Patch, options ...client.PatchOption) error {
			return checked(o, func() error { return c.Patch(ctx, o, patch, options...) })
		},
		Delete: func(ctx context.Context, c client.WithWatch, o client.Object, options ...client.DeleteOption) error {
			return checked(o, func() error { return c.Delete(ctx, o, options...) })
		},
		SubResourceUpdate: func(ctx context.Context, c client.Client, _ string, o client.Object, opts ...client.SubResourceUpdateOption) error {
			return checked(o, func() error { return c.Status().Update(ctx, o, opts...) })
		},
	}
}
