package cli

import (
	"context"

	"github.com/spf13/cobra"

	"holdfast.dev/holdfast/internal/request"
	"holdfast.dev/holdfast/internal/view"
)

func newApprove(a *app) *cobra.Command {
	return a.onRequest(&cobra.Command{
		Use:   "approve NAME PLAN-ID",
		Short: "Approve the plan with exactly this id",
		Long: `Approve the plan with exactly this id, which "plan" prints. The id is never
filled in for you, so that you approve only what you have read.`,
	}, func(_ context.Context, o *view.Object, rest []string) (*request.Request, error) {
		return a.requests.Approve(o, rest[0])
	})
}

func newCancel(a *app) *cobra.Command {
	return a.onRequest(&cobra.Command{
		Use:   "cancel NAME",
		Short: "Stop the run in flight",
		Long: `Stop the run in flight. Resource operations that have begun are given time to
end. The run is not retried until you say so, or its inputs change.`,
	}, func(_ context.Context, o *view.Object, _ []string) (*request.Request, error) {
		return a.requests.Cancel(o)
	})
}

func newRetry(a *app) *cobra.Command {
	return a.onRequest(&cobra.Command{
		Use:   "retry NAME",
		Short: "Run now: end the wait after a failure or a cancel, or run a healthy stack again",
	}, func(_ context.Context, o *view.Object, _ []string) (*request.Request, error) {
		return a.requests.Retry(o)
	})
}

func newSuspend(a *app) *cobra.Command {
	return a.onObject(&cobra.Command{
		Use:   "suspend NAME",
		Short: "Start no new runs; one in flight finishes",
	}, func(ctx context.Context, o *view.Object, _ []string) error {
		if err := a.requests.Suspend(ctx, o); err != nil {
			return err
		}
		a.out.linef("%s: suspended. Deleting it now would destroy nothing.", view.ShortName(o.Ref))
		return nil
	})
}

func newResume(a *app) *cobra.Command {
	return a.onObject(&cobra.Command{
		Use:   "resume NAME",
		Short: "Let a suspended object run again",
	}, func(ctx context.Context, o *view.Object, _ []string) error {
		if err := a.requests.Resume(ctx, o); err != nil {
			return err
		}
		a.out.linef("%s: resumed.", view.ShortName(o.Ref))
		return nil
	})
}
