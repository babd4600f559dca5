// Package launch starts a runner for a job, and talks to it. It decides whether the runner lives on the worker or in a
// pod of its own, and with which credentials.
package launch

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"holdfast.dev/holdfast/activities/internal/apiretry"
	"holdfast.dev/holdfast/activities/internal/launch/inpod"
	"holdfast.dev/holdfast/activities/internal/launch/location"
	"holdfast.dev/holdfast/activities/internal/launch/onworker"
	"holdfast.dev/holdfast/activities/internal/queues"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/cfnopts"
	"holdfast.dev/holdfast/internal/mask"
	"holdfast.dev/holdfast/internal/runnerapi"
	"holdfast.dev/holdfast/internal/snapshot"
)

// cloudRoleAnnotations are those by which a service account stands for a cloud role. The clouds' webhooks and metadata
// servers give the role's credentials only to a pod that runs as the service account.
var cloudRoleAnnotations = []string{"eks.amazonaws.com/role-arn", "iam.gke.io/gcp-service-account", inpod.AzureClientAnnotation}

// Policy is the administrator's say in where runs take place, and with which credentials.
type Policy struct {
	// RequirePod gives every run a pod of its own.
	RequirePod bool
	// WorkerCredentialNamespaces are those whose CloudFormation stacks may use the worker's AWS credentials; "*" is all.
	WorkerCredentialNamespaces []string
	// MetadataNamespaces are those whose runs, in a pod too, may get credentials from a cloud's metadata service; "*" is all.
	MetadataNamespaces []string
	// TokenRefresh is how often the service account token of a runner on the worker is replaced.
	TokenRefresh time.Duration
}

// Launcher starts runners.
type Launcher struct {
	Policy            Policy
	OperatorNamespace string
	// StopTime is how long a runner that is told to stop has, before it is killed.
	StopTime time.Duration

	Queues    *queues.Queues
	Processes *onworker.Starter
	Pods      *inpod.Starter

	// Cluster must not read from a cache, and Config is how it connects.
	Cluster client.Client
	Config  *rest.Config
	Log     logr.Logger
}

// Progress is told what a person who watches the run should know of its start.
type Progress interface {
	Stage(description string)
	Log(line string)
}

// Start starts the runner for a job whose snapshots are loaded, and notes in the job whether it may use the worker's
// credentials. An error that a person must fix is a *contract.Problem. The caller must close the runner.
func (l *Launcher) Start(ctx context.Context, object contract.ObjectRef, job *runnerapi.Job, progress Progress) (*Runner, error) {
	// CloudFormation is the only engine that runs no tenant's code, so only it may use the worker's cloud credentials.
	isCloudFormation := job.Inputs.Engine == cfnopts.Engine
	job.UseWorkerCredentials = isCloudFormation && job.Health == nil && listsNamespace(l.Policy.WorkerCredentialNamespaces, object)
	needs := location.Needs{
		Placement: job.Inputs.Placement,
		Object:    object,
		Engine:    job.Inputs.Engine,
		Orphaned:  job.Run != nil && job.Run.ForOrphanRecord,
		Light:     isCloudFormation || job.Health != nil,
		Metadata:  job.UseWorkerCredentials || listsNamespace(l.Policy.MetadataNamespaces, object),
	}
	if job.Health != nil {
		needs.Placement = snapshot.Placement{} // A health check runs no tenant's code, and a pod for each would make idle stacks costly.
	}

	runner, err := l.start(ctx, needs, progress)
	// A service account is often deleted along with its stack, whose destroy may well not need it.
	if problem, ok := errors.AsType[*contract.Problem](err); ok && problem.Absent && mayBeForDestroy(job) {
		progress.Log("The ServiceAccount " + needs.ServiceAccount + " cannot be had, so this run goes without it.")
		needs.ServiceAccount = ""
		runner, err = l.start(ctx, needs, progress)
	}
	if problem, ok := errors.AsType[*contract.Problem](err); ok {
		problem.Message = mask.New(job.Inputs.Secrets()...).Clean(problem.Message) // It may quote an init container's log.
	}
	return runner, err
}

// mayBeForDestroy reports whether the job is a destroy, or a fetch or a reading of the state that may come before one.
func mayBeForDestroy(job *runnerapi.Job) bool {
	if job.Run != nil {
		return job.Run.Operation == contract.Destroy || job.Run.Operation == contract.ReadState
	}
	return job.Fetch != nil && job.Fetch.ForDestroy
}

func (l *Launcher) start(ctx context.Context, needs location.Needs, progress Progress) (*Runner, error) {
	inPod := needs.Pod || l.Policy.RequirePod
	if !inPod && needs.ServiceAccount == "" {
		return l.startOnWorker(ctx, needs, nil)
	}
	account, err := l.readServiceAccount(ctx, needs)
	if err != nil {
		return nil, err
	}
	if inPod || slices.ContainsFunc(cloudRoleAnnotations, func(name string) bool { return account.Annotations[name] != "" }) {
		return l.startInPod(ctx, needs, account, progress)
	}
	tokens, err := l.newTokens(ctx, account)
	if err != nil {
		return nil, absentIfOptional(needs, err)
	}
	return l.startOnWorker(ctx, needs, tokens)
}

func (l *Launcher) startOnWorker(ctx context.Context, needs location.Needs, tokens *tokens) (_ *Runner, err error) {
	runner := &Runner{stopTime: l.StopTime, tokens: tokens, light: needs.Light}
	freeSandbox := func() {}
	if needs.Light {
		err = l.Queues.AdmitLight(ctx)
	} else {
		runner.cacheWorker = l.Queues.Worker()
		freeSandbox, err = l.Queues.TakeSandbox(ctx)
	}
	if err != nil {
		return nil, err
	}
	if runner.started, err = l.Processes.Start(ctx, needs, freeSandbox); err != nil {
		return nil, err
	}
	return runner, nil
}

func (l *Launcher) startInPod(
	ctx context.Context, needs location.Needs, account *corev1.ServiceAccount, progress Progress,
) (*Runner, error) {
	if err := l.Queues.AdmitLight(ctx); err != nil {
		return nil, err
	}
	started, err := l.Pods.Start(ctx, needs, account, progress.Stage)
	if err != nil {
		return nil, err
	}
	return &Runner{started: started, stopTime: l.StopTime}, nil
}

func (l *Launcher) readServiceAccount(ctx context.Context, needs location.Needs) (*corev1.ServiceAccount, error) {
	key := client.ObjectKey{Namespace: needs.Object.Namespace, Name: cmp.Or(needs.ServiceAccount, "default")}
	if key.Namespace == l.OperatorNamespace {
		return nil, contract.Problemf(contract.ReasonSpecInvalid,
			"A run in the operator's own namespace gets neither a service account nor a pod. Move the object to another namespace.")
	}
	var account corev1.ServiceAccount
	err := l.Cluster.Get(ctx, key, &account)
	if apierrors.IsNotFound(err) {
		problem := contract.Problemf(contract.ReasonSpecInvalid,
			"serviceAccountName: the ServiceAccount %q does not exist in the namespace %q. Create it, or correct the name.", key.Name, key.Namespace)
		problem.Absent = true
		return nil, problem
	}
	if err != nil {
		return nil, absentIfOptional(needs, apiretry.TenantRefusal("read the ServiceAccount", err))
	}
	return &account, nil
}

// absentIfOptional counts an optional service account that is refused as absent. The same does not go for a pod that
// cannot start: without the service account, the run would have another cloud role.
func absentIfOptional(needs location.Needs, err error) error {
	if problem, ok := errors.AsType[*contract.Problem](err); ok {
		problem.Absent = needs.AccountOptional
	}
	return err
}

func listsNamespace(names []string, object contract.ObjectRef) bool {
	return slices.Contains(names, "*") || slices.Contains(names, object.Namespace)
}
