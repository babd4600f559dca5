package queries

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	utilrand "k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/kube"
	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/internal/archive"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
)

const (
	// defaultTimeout is less than a client waits, so that the client hears of an archive that hangs.
	defaultTimeout = 10 * time.Second
	// maxPageBytes bounds the records, the addresses or the log in one answer, well within what etcd takes.
	maxPageBytes = 768 << 10
	maxMessage   = 1024
)

// Answerer makes answers. It only reads.
type Answerer struct {
	kube.Clients
	Objects   *object.Store
	Snapshots *snapshot.Store
	// Archive is nil if there is none.
	Archive *archive.Store
	// Timeout, if set, replaces the time that one answer may take.
	Timeout time.Duration
	Log     logr.Logger
}

// answer is a query's status, and the objects that it names.
type answer struct {
	status  holdfastv1.StackQueryStatus
	objects []client.Object
}

func answered(status holdfastv1.StackQueryStatus, objects ...client.Object) answer {
	status.Result = holdfastv1.QueryAnswered
	return answer{status, objects}
}

func unanswered(result holdfastv1.QueryResult, format string, args ...any) answer {
	return answer{status: holdfastv1.StackQueryStatus{Result: result, Message: contract.Clip(fmt.Sprintf(format, args...), maxMessage)}}
}

// objectName names an object of an answer. Nobody can know it in time to take it.
func objectName() string { return "answer-" + utilrand.String(20) }

func (a *Answerer) answer(ctx context.Context, query *holdfastv1.StackQuery) answer {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(a.Timeout, defaultTimeout))
	defer cancel()
	spec := query.Spec
	administrator := spec.AllNamespaces || spec.OfNamespace != ""
	switch {
	case administrator && query.Namespace != a.Namespace:
		return unanswered(holdfastv1.QueryRefused,
			"only a query in the operator's namespace may ask about other namespaces, and %s is not that", query.Namespace)
	case spec.Addresses != nil:
		return a.addresses(ctx, query)
	case a.Archive == nil:
		return unanswered(holdfastv1.QueryNoArchive, "this installation has no archive")
	}

	scope := archive.Scope{Administrator: true, Namespace: spec.OfNamespace}
	if !administrator {
		uid, err := archive.NamespaceUID(ctx, a.Cluster, query.Namespace)
		if err != nil {
			return unanswered(holdfastv1.QueryFailed, "%v", err)
		}
		scope = archive.Scope{Namespace: query.Namespace, NamespaceUID: uid}
	}
	found, err := a.fromArchive(ctx, query, scope)
	if err != nil {
		return a.explain(ctx, err)
	}
	return found
}

func (a *Answerer) fromArchive(ctx context.Context, query *holdfastv1.StackQuery, scope archive.Scope) (answer, error) {
	narrowed := func(filter holdfastv1.ObjectFilter) archive.Scope {
		scope.Kind, scope.Name = string(filter.Kind), filter.Name
		return scope
	}
	switch spec := query.Spec; {
	case spec.Runs != nil:
		return a.runs(ctx, narrowed(spec.Runs.ObjectFilter), *spec.Runs, spec.Continue)
	case spec.Run != nil:
		return a.run(ctx, narrowed(spec.Run.ObjectFilter), spec.Run.Run)
	case spec.Plan != nil:
		return a.plan(ctx, narrowed(spec.Plan.ObjectFilter), spec.Plan.Run)
	case spec.Log != nil:
		return a.log(ctx, query, narrowed(spec.Log.ObjectFilter))
	}
	return unanswered(holdfastv1.QueryRefused, "the query has no question that this release of the controller knows"), nil
}

// explain words an error of the archive. A driver's own words may name the bucket, so only the controller's log has them.
func (a *Answerer) explain(ctx context.Context, err error) answer {
	switch {
	case errors.Is(err, archive.ErrNotFound) && a.Archive.Health().Failing():
		return unanswered(holdfastv1.QueryNotFound, "%v. %s", err, a.Archive.Health())
	case errors.Is(err, archive.ErrNotFound), errors.Is(err, archive.ErrPlanLost):
		return unanswered(holdfastv1.QueryNotFound, "%v", err)
	case errors.Is(err, archive.ErrInvalid):
		return unanswered(holdfastv1.QueryRefused, "%v", err)
	case errors.Is(err, archive.ErrUnreadable):
		return unanswered(holdfastv1.QueryFailed, "%v", err)
	case !errors.Is(ctx.Err(), context.Canceled):
		a.Log.Error(err, "Cannot read the archive for a StackQuery")
	}
	return unanswered(holdfastv1.QueryArchiveDown, "the archive is down: %s", archive.Cause(cmp.Or(ctx.Err(), err)))
}
