package report

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/controller/internal/refusal"
	"holdfast.dev/holdfast/internal/archive"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/runrecord"
)

// RunRecorder puts the records of runs that have ended into the archive's outbox. Its methods may be repeated.
type RunRecorder struct {
	// Cluster must not be a cache. Outbox is nil if there is no archive.
	Cluster client.Reader
	Objects *object.Store
	Outbox  *archive.Outbox
	Log     logr.Logger
}

// Record records an object's runs, for the tenants of its namespace to read.
func (r *RunRecorder) Record(ctx context.Context, ref contract.ObjectRef, runs ...contract.Run) error {
	if r.Outbox == nil || len(runs) == 0 {
		return nil
	}
	var namespace corev1.Namespace
	if err := r.Cluster.Get(ctx, client.ObjectKey{Name: ref.Namespace}, &namespace); client.IgnoreNotFound(err) != nil {
		return r.unlessLasting(ctx, ref, err)
	}
	for _, run := range runs {
		key := archive.Key{Object: ref, NamespaceUID: string(namespace.UID), Run: run.Name}
		// A run can outlast its namespace, and be reported when another has the name. Or two clocks differ.
		if namespace.CreationTimestamp.After(run.StartedAt) {
			if _, err := r.Objects.Live(ctx, ref); errors.Is(err, object.ErrGone) {
				key.NamespaceUID = ""
			} else if err != nil {
				return r.unlessLasting(ctx, ref, err)
			}
		}
		if err := r.put(ctx, key, run); err != nil {
			return err
		}
	}
	return nil
}

// RecordForAdministrators records the destroys of an orphan record, whose object's namespace may now be someone else's.
func (r *RunRecorder) RecordForAdministrators(ctx context.Context, ref contract.ObjectRef, runs ...contract.Run) error {
	var errs []error
	for _, run := range runs {
		errs = append(errs, r.put(ctx, archive.Key{Object: ref, Run: run.Name}, run))
	}
	return errors.Join(errs...)
}

func (r *RunRecorder) put(ctx context.Context, key archive.Key, run contract.Run) error {
	err := r.Outbox.PutRun(ctx, key, runrecord.Run{Format: runrecord.Format, Object: key.Object, Run: run})
	if err != nil {
		err = fmt.Errorf("recording the run %s: %w", run.Name, err)
	}
	return r.unlessLasting(ctx, key.Object, err)
}

// unlessLasting returns an error that may pass, and only logs any other, since the archive must delay no run.
func (r *RunRecorder) unlessLasting(ctx context.Context, ref contract.ObjectRef, err error) error {
	if refusal.Is(err) || errors.Is(err, archive.ErrInvalid) || refusal.InActivity(ctx, err) != nil {
		r.Log.Error(err, "A run's record will be missing from the archive", "object", ref.String())
		return nil //nolint:nilerr // Asking again would not help.
	}
	return err
}
