package activities

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/go-logr/logr"
	"go.temporal.io/sdk/worker"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"holdfast.dev/holdfast/activities/internal/disruption"
	"holdfast.dev/holdfast/activities/internal/fence"
	"holdfast.dev/holdfast/activities/internal/heartbeat"
	"holdfast.dev/holdfast/activities/internal/launch"
	"holdfast.dev/holdfast/activities/internal/launch/inpod"
	"holdfast.dev/holdfast/activities/internal/launch/location"
	"holdfast.dev/holdfast/activities/internal/launch/onworker"
	"holdfast.dev/holdfast/activities/internal/queues"
	"holdfast.dev/holdfast/activities/internal/recorder"
	"holdfast.dev/holdfast/activities/internal/storage"
	"holdfast.dev/holdfast/activities/internal/workdir"
	"holdfast.dev/holdfast/internal/archive"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
	"holdfast.dev/holdfast/internal/layout"
	"holdfast.dev/holdfast/internal/ledger"
	"holdfast.dev/holdfast/internal/pulumibackend"
	"holdfast.dev/holdfast/internal/runlog"
	"holdfast.dev/holdfast/internal/runnerapi"
	"holdfast.dev/holdfast/internal/sandbox"
	"holdfast.dev/holdfast/internal/snapshot"
)

// Options are the administrator's settings. The worker's flags describe each.
type Options struct {
	Namespace, Pool string
	Concurrency     int
	// DrainTimeout is how long runs may go on once the worker is told to exit.
	DrainTimeout time.Duration
	PodGrace     time.Duration
	// HeartbeatInterval is the time between the heartbeats that an activity sends to Temporal.
	HeartbeatInterval time.Duration

	WorkDir                         string
	MaxCacheBytes, MaxSnapshotBytes int64

	// Archive takes the segments of logs, and Outbox the other parts of runs' records. Both are nil if there is no archive.
	Archive *archive.Store
	Outbox  *archive.Outbox
	// LogRuns has the worker print the logs of its runs.
	LogRuns bool

	Runner      runnerapi.Settings
	Policy      launch.Policy
	Confinement onworker.Confinement
	Pods        inpod.Settings
}

// Worker is the activities of one worker process.
type Worker struct {
	activities *activities
	options    map[string]worker.Options
	workDir    *workdir.Dir
	pods       *inpod.Starter
}

// New prepares this machine for runs, and wires the activities. cluster must not read from a cache, and config is how it
// connects. The runs in flight are stopped when drained ends.
func New(drained context.Context, cluster client.Client, config *rest.Config, o Options, log logr.Logger) (*Worker, error) {
	if o.Policy.TokenRefresh <= 0 {
		return nil, fmt.Errorf("--token-refresh is %s, and must be more than zero", o.Policy.TokenRefresh)
	}
	if cli := o.Runner.TerraformCLI; cli != "" && cli != tofuopts.OpenTofu && cli != tofuopts.Terraform {
		return nil, fmt.Errorf("--terraform-cli is %q, and must be %s or %s", cli, tofuopts.OpenTofu, tofuopts.Terraform)
	}
	if o.HeartbeatInterval < heartbeat.MinInterval || o.HeartbeatInterval > heartbeat.MaxInterval {
		return nil, fmt.Errorf("--heartbeat-interval is %s, and must be from %s to %s, since a worker that is silent for %s counts as lost",
			o.HeartbeatInterval, heartbeat.MinInterval, heartbeat.MaxInterval, contract.HeartbeatTimeout)
	}
	self, err := fence.Self(o.Namespace, o.PodGrace)
	if err != nil {
		return nil, err
	}
	executable, executableErr := os.Executable()
	workPath, pathErr := filepath.Abs(o.WorkDir)
	if err := errors.Join(executableErr, pathErr); err != nil {
		return nil, fmt.Errorf("finding this worker's files: %w", err)
	}

	workDir := &workdir.Dir{Path: workPath, MaxCacheBytes: o.MaxCacheBytes, NamespaceUID: namespaceUID(cluster), Log: log}
	processes := &onworker.Starter{
		Executable: executable, Self: self, Settings: o.Runner, Confinement: o.Confinement, WorkDir: workDir, Log: log,
	}
	if err := processes.SetUp(o.Policy.RequirePod); err != nil {
		return nil, err
	}
	pods := &inpod.Starter{
		Executable: executable, OperatorNamespace: o.Namespace, Self: self, Settings: o.Runner, Pods: o.Pods,
		Cluster: cluster, Config: config, Log: log,
	}

	sandboxes := o.Concurrency
	if workDir.Mode == layout.Container {
		sandboxes = 1 // A container has the fixed folders only once.
	}
	// The name lasts as long as the caches do.
	name := fmt.Sprintf("%.6x", sha256.Sum256([]byte(self.Host+self.PodUID+workPath)))
	taskQueues := queues.New(o.Pool, name, sandboxes, o.Concurrency)
	stopTime := location.StopTime(o.Runner)
	options, err := taskQueues.Options(o.DrainTimeout+stopTime, o.HeartbeatInterval)
	if err != nil {
		return nil, err
	}

	records, err := newRecorder(cluster, config, o, cmp.Or(self.Pod, self.Host), workDir.Logs(), log)
	if err != nil {
		return nil, err
	}

	return &Worker{options: options, workDir: workDir, pods: pods, activities: &activities{
		storage: &storage.Storage{
			Snapshots: &snapshot.Store{Client: cluster, Namespace: o.Namespace, MaxBytes: o.MaxSnapshotBytes},
			Log:       log,
		},
		launcher: &launch.Launcher{
			Policy: o.Policy, OperatorNamespace: o.Namespace, StopTime: stopTime,
			Queues: taskQueues, Processes: processes, Pods: pods, Cluster: cluster, Config: config, Log: log,
		},
		fence: &fence.Fence{
			Ledgers: &ledger.Store{Client: cluster, Namespace: o.Namespace},
			Prover:  &fence.Prover{Cluster: cluster, Self: self},
			Abandon: pods.Abandon,
			Log:     log,
		},
		recorder:   records,
		guard:      &disruption.Guard{Cluster: cluster, Pod: client.ObjectKey{Namespace: o.Namespace, Name: self.Pod}, Log: log},
		log:        log,
		drained:    drained,
		archiveUse: o.Archive.Use,
		settings: contract.PoolSettings{
			Sandbox: o.Confinement.Landlock, RequirePod: o.Policy.RequirePod, RunnerImage: o.Pods.Image,
			TerraformCLI: string(o.Runner.TerraformCLI), AWSIdentity: o.Policy.WorkerCredentialNamespaces,
			NoCloudIdentity: o.Policy.NoCloudIdentityNamespaces,
			FileRoots:       sandbox.StateRoots(o.Confinement.FileRoots, o.Runner.DefaultBackend),
			DefaultBackend:  pulumibackend.Kind(o.Runner.DefaultBackend), PassEnv: o.Runner.PassEnv,
		},
	}}, nil
}

func newRecorder(cluster client.Client, config *rest.Config, o Options, worker, dir string, log logr.Logger) (*recorder.Recorder, error) {
	runLogs, err := runlog.NewStore(config, log)
	if err != nil {
		return nil, err
	}
	options := recorder.Options{
		Worker: worker, OperatorNamespace: o.Namespace, Dir: dir,
		Cluster: cluster, RunLogs: runLogs, Archive: o.Archive, Outbox: o.Outbox, Log: log,
	}
	if o.LogRuns {
		options.Output = os.Stdout
	}
	return recorder.New(options)
}

// Queues returns the options of a Temporal worker for each task queue that is to be served, by the queue's name.
func (w *Worker) Queues() map[string]worker.Options { return w.options }

// Register adds the activities to the Temporal worker of one of the Queues.
func (w *Worker) Register(r worker.ActivityRegistry) { w.activities.register(r) }

// Maintain trims the caches, removes the folders and pods that crashed workers have left, uploads logs to the archive, and
// keeps autoscalers from the worker while it has a run, until ctx ends.
func (w *Worker) Maintain(ctx context.Context) {
	go w.activities.guard.Maintain(ctx)
	go w.activities.recorder.Maintain(ctx)
	go w.pods.RemoveLeftovers(ctx)
	w.workDir.Maintain(ctx)
}

// Flush gives the logs and records of the last runs a short time to be stored. Maintain must still be running.
func (w *Worker) Flush(ctx context.Context) {
	const limit = 5 * time.Second
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	w.activities.recorder.Flush(ctx)
}

// CheckLayout fails, and says why, if a worker with these options could not give its runs the fixed paths.
func CheckLayout(o Options) error {
	executable, err := os.Executable()
	if err == nil {
		_, err = o.Confinement.ChooseLayout(executable)
	}
	return err
}

// SaveImage is for the init container of a worker's pod. It saves into the worker's folder what the mounts of the
// worker's container will hide of the image.
func SaveImage(workDir string, mounts []string) error {
	return (&workdir.Dir{Path: workDir}).SaveImage(mounts)
}

func namespaceUID(cluster client.Reader) func(context.Context, string) (string, error) {
	return func(ctx context.Context, name string) (string, error) {
		var namespace corev1.Namespace
		err := cluster.Get(ctx, client.ObjectKey{Name: name}, &namespace)
		return string(namespace.UID), client.IgnoreNotFound(err)
	}
}
