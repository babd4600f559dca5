package activities

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/activities/runner"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/ledger"
	"holdfast.dev/holdfast/internal/snapshot"
	"holdfast.dev/holdfast/internal/workdir"
)

// exitAllowance is the time for a runner to tidy up after its engine has stopped.
const exitAllowance = 10 * time.Second

// workloadIdentities are the annotations by which a service account stands for a
// cloud identity. Their clouds' webhooks or metadata servers serve only a pod that runs as it.
var workloadIdentities = []string{"eks.amazonaws.com/role-arn", "iam.gke.io/gcp-service-account", "azure.workload.identity/client-id"}

// Launcher starts runners: in a sandbox on the worker, or in pods of their own.
type Launcher struct {
	// Executable is the worker's own binary.
	Executable string
	WorkDir    *workdir.Dir
	Queues     *Queues
	// Self is where the worker runs.
	Self ledger.Holder
	// PassEnv names more of the worker's variables for runners to get.
	PassEnv []string
	// OwnIdentityNamespaces are those whose CloudFormation stacks may act as the worker; "*" is all.
	OwnIdentityNamespaces []string
	// Settings may hold {namespace} in DefaultBackend.
	Settings    runner.Settings
	Confinement Confinement

	// Cluster must not read from a cache, and Config is how it connects.
	Cluster client.Client
	Config  *rest.Config
	// TokenRefresh is how often a run's service account token is replaced.
	TokenRefresh time.Duration
	Pods         PodSettings
	Log          logr.Logger

	runners runners
}

// PodSettings are the administrator's, for runs that have a pod of their own.
type PodSettings struct {
	// Required gives every run one.
	Required bool
	// Image is the worker's own. Without it, no run can have a pod.
	Image      string
	PullPolicy corev1.PullPolicy
	// Namespaces are those to look in for leftover pods. Empty means all.
	Namespaces []string
}

// StopTime is the longest that stopping a run takes.
func (l *Launcher) StopTime() time.Duration {
	return l.Settings.StopTimeout + engine.KillAfter + exitAllowance
}

// needs is what a job asks of the place where it runs.
type needs struct {
	snapshot.Placement

	engine string
	// orphaned says that its object has gone.
	orphaned bool
	// light says that it runs nothing of a tenant's, and so needs no sandbox of the worker's.
	light bool
	// metadata says that it may get credentials from a cloud's metadata service.
	metadata bool
}

// start starts a runner where the job needs it, and tells stage of any wait. An error
// that a person must fix is a *contract.Problem. The caller must close the child.
func (l *Launcher) start(ctx context.Context, object contract.ObjectRef, job needs, stage func(string)) (*Child, error) {
	placement := job.Placement
	inPod := placement.Pod || l.Pods.Required
	if !inPod && placement.ServiceAccount == "" {
		return l.startProcess(ctx, object, job)
	}
	if object.Namespace == l.Self.Namespace {
		return nil, contract.Problemf(contract.ReasonSpecInvalid,
			"A run in the operator's own namespace gets neither a service account nor a pod. Move the object to another namespace.")
	}

	var serviceAccount corev1.ServiceAccount
	name := cmp.Or(placement.ServiceAccount, "default")
	if err := l.Cluster.Get(ctx, client.ObjectKey{Namespace: object.Namespace, Name: name}, &serviceAccount); apierrors.IsNotFound(err) {
		problem := contract.Problemf(contract.ReasonSpecInvalid,
			"serviceAccountName: the ServiceAccount %q does not exist in the namespace %q. Create it, or correct the name.", name, object.Namespace)
		problem.Absent = true
		return nil, problem
	} else if err != nil {
		return nil, unobtainable(placement, refusal("read the ServiceAccount", err))
	}
	for _, annotation := range workloadIdentities {
		inPod = inPod || serviceAccount.Annotations[annotation] != ""
	}
	if inPod {
		if err := l.Queues.admitLight(ctx); err != nil {
			return nil, err
		}
		return l.startPod(ctx, object, job, &serviceAccount, stage)
	}

	account, err := l.assume(ctx, &serviceAccount)
	if err != nil {
		return nil, unobtainable(placement, err)
	}
	child, err := l.startProcess(ctx, object, job)
	if err == nil {
		child.account = account
	}
	return child, err
}

// unobtainable counts an optional account that is refused as absent. A pod that cannot
// start is not that: going without the account would run under another identity.
func unobtainable(placement snapshot.Placement, err error) error {
	if problem, ok := errors.AsType[*contract.Problem](err); ok {
		problem.Absent = placement.AccountOptional
	}
	return err
}

// refusal makes a Problem of an answer that asking again will not change.
func refusal(what string, err error) error {
	if apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) {
		return contract.Problemf(contract.ReasonWorkspaceFailed, "Cannot %s: %v.", what, err)
	}
	return err
}

func listsNamespace(names []string, object contract.ObjectRef) bool {
	return slices.Contains(names, "*") || slices.Contains(names, object.Namespace)
}

func forNamespace(pattern string, object contract.ObjectRef) string {
	return strings.ReplaceAll(pattern, "{namespace}", object.Namespace)
}
