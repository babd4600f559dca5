// Package devenv runs Holdfast on one machine with real parts: etcd,
// kube-apiserver, kube-controller-manager, Temporal, the controller and a
// worker, each a supervised process on a loopback port.
//
// Both `holdfast dev` and the end-to-end tests use it. It keeps all that it
// writes in one folder, and never reads the user's kubeconfig, Temporal profile
// or Pulumi login.
package devenv

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"

	"holdfast.dev/holdfast/internal/archive/address"
	"holdfast.dev/holdfast/internal/toolchain"
)

// Namespace is the operator's own namespace.
const Namespace = "holdfast-system"

// lazyCollector has the servers spend memory to save CPU, which here they share with the engines.
const lazyCollector = "GOGC=400"

// ErrInUse means that another environment is running in the same folder.
var ErrInUse = errors.New("another environment is running there")

var programs = []string{
	toolchain.Etcd, toolchain.KubeAPIServer, toolchain.KubeControllerManager, toolchain.Kubectl,
	toolchain.Temporal, toolchain.Pulumi, toolchain.PulumiLanguageYAML, toolchain.Tofu,
}

// Options configure an environment. Only Dir is required.
type Options struct {
	// Dir holds the environment's data, logs and credentials, and may be used again.
	Dir string
	// BinDir holds controller, worker and, optionally, localcloud and providers.
	// It defaults to the folder of the running executable.
	BinDir string
	// Examples, if set, is a folder whose files become the git repository "examples".
	Examples string
	// Progress receives a line for each install and each restart.
	Progress io.Writer
	// Programs are more [toolchain] programs to put on PATH.
	Programs []string

	// Offline gives every process dummy AWS credentials, and points AWS, plugin
	// downloads, npm, pip and the Go proxy at a closed loopback port.
	Offline bool
	// WithoutOperator leaves out the controller and the worker. Their CRDs and
	// roles are still installed.
	WithoutOperator bool
	// TemporalConfig is a Temporal client configuration file. Its server is used, and
	// none is started: [Environment.Temporal] is nil.
	TemporalConfig string
	// Archive is [Environment.ArchiveDir] unless it has a URL, which may be [NoArchive].
	Archive address.Flags

	// ControllerArgs, WorkerArgs and TemporalArgs follow the default flags, and so override them.
	ControllerArgs, WorkerArgs, TemporalArgs []string
	// WorkerPrefix, if set, is a command that is given each worker's own, and becomes it.
	WorkerPrefix []string
	// ControllerEnv and WorkerEnv are more NAME=value pairs for those processes alone.
	ControllerEnv, WorkerEnv []string
	// EngineEnv are more NAME=value pairs that workers get and pass on to engines.
	EngineEnv []string
}

// Environment is a running environment. Its fields do not change after [Start].
type Environment struct {
	// Dir is the absolute form of [Options.Dir].
	Dir string
	// Config connects to Kubernetes as an administrator.
	Config *rest.Config
	// TemporalAddress is the host and port of Temporal's frontend.
	TemporalAddress string
	// TemporalUI is the URL of Temporal's web UI.
	TemporalUI string
	// CloudURL is the URL of the local cloud, or empty if BinDir has none.
	CloudURL string

	// APIServer and Temporal are the servers that the operator depends on.
	APIServer, Temporal *Process
	// Controller and Worker are nil under [Options.WithoutOperator].
	Controller, Worker *Process

	opts     Options
	progress *log.Logger
	tools    toolchain.Tools
	lock     *flock.Flock
	ports    portPool
	// offlineEnv is what [Options.Offline] adds to every process.
	offlineEnv []string
	// doctorPort is where the controller answers `holdfast doctor`.
	doctorPort port

	etcd, controllerManager, cloud *Process

	mu      sync.Mutex
	workers []*Process
	stopped bool
}

// Start installs the programs that are missing, starts everything and returns
// once it is ready. ctx bounds only the start: the caller must call
// [Environment.Stop]. After an error, nothing is left running.
func Start(ctx context.Context, opts Options) (*Environment, error) {
	e, err := claim(opts)
	if err != nil {
		return nil, err
	}
	if err := e.start(ctx); err != nil {
		return nil, errors.Join(err, e.Stop())
	}
	return e, nil
}

// claim checks the options and takes the folder.
func claim(opts Options) (*Environment, error) {
	if opts.Dir == "" {
		return nil, errors.New("the environment needs a folder")
	}
	dir, err := filepath.Abs(opts.Dir)
	if err != nil {
		return nil, fmt.Errorf("resolve %s: %w", opts.Dir, err)
	}
	if opts.BinDir, err = findOperator(opts); err != nil {
		return nil, err
	}
	if opts.Progress == nil {
		opts.Progress = io.Discard
	}
	e := &Environment{Dir: dir, opts: opts, progress: log.New(opts.Progress, "", 0)}

	for _, sub := range []string{e.path("home"), e.path("logs"), e.path("kubernetes"), e.path("temporal"), e.StateDir("default")} {
		if err := os.MkdirAll(sub, 0o700); err != nil {
			return nil, fmt.Errorf("create the environment's folder: %w", err)
		}
	}
	e.lock = flock.New(e.path("lock"))
	locked, err := e.lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("lock %s: %w", dir, err)
	}
	if !locked {
		return nil, fmt.Errorf("cannot use %s: %w; stop it or choose another folder", dir, ErrInUse)
	}
	return e, nil
}

func (e *Environment) start(ctx context.Context) (err error) {
	// The file means "ready", so one that a killed environment left must go first.
	if err := removeFile(e.EnvFile()); err != nil {
		return err
	}
	if e.tools, err = toolchain.Ensure(ctx, e.opts.Progress, slices.Concat(programs, e.opts.Programs)...); err != nil {
		return err
	}
	for _, define := range []func() error{
		e.defineOffline, e.defineProviders, e.defineExamples, e.defineKubernetes, e.defineTemporal, e.defineCloud, e.defineOperator,
	} {
		if err := define(); err != nil {
			return err
		}
	}

	if err := concurrently(ctx, e.startKubernetes, starter(e.Temporal), starter(e.cloud)); err != nil {
		return err
	}
	// The garbage collector looks for new kinds only every 30 s, so it starts after the CRDs.
	if err := concurrently(ctx, starter(e.controllerManager), starter(e.Controller), starter(e.Worker)); err != nil {
		return err
	}
	return e.writeEnvFile()
}

// Stop ends every process and frees the folder, whose data stays. Workers get
// time to stop their runs. It may be called again.
func (e *Environment) Stop() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.stopped {
		return nil
	}
	e.stopped = true

	errs := []error{removeFile(e.EnvFile())}
	// Each stage still has the later ones to talk to while it stops.
	for _, stage := range [][]*Process{
		e.workers,
		{e.Controller},
		{e.controllerManager, e.APIServer, e.Temporal, e.cloud},
		{e.etcd},
	} {
		errs = append(errs, retireAll(stage))
	}
	e.ports.free()
	return errors.Join(append(errs, e.lock.Unlock())...)
}

// Path returns the absolute path of a [toolchain] program or of one in BinDir.
func (e *Environment) Path(program string) string {
	if path := e.tools.Path(program); path != "" {
		return path
	}
	return filepath.Join(e.opts.BinDir, program)
}

// LogPath returns the file that holds the output of the process with this name.
func (e *Environment) LogPath(name string) string { return e.path("logs", name+".log") }

// StateDir returns the folder that is the default backend for a namespace's stacks.
func (e *Environment) StateDir(namespace string) string { return e.path("state", namespace) }

func (e *Environment) path(elem ...string) string {
	return filepath.Join(e.Dir, filepath.Join(elem...))
}

// supervise completes spec with what all processes of the environment share.
func (e *Environment) supervise(s spec) *Process {
	s.env = slices.Concat(e.baseEnv(), s.env)
	s.dir = e.Dir
	s.logPath = e.LogPath(s.name)
	s.pidPath = e.path(s.name + ".pid")
	s.progress = e.progress
	return &Process{spec: s}
}

// starter returns the step that starts p, which is nil if it is left out.
func starter(p *Process) func(context.Context) error {
	if p == nil {
		return func(context.Context) error { return nil }
	}
	return p.Start
}

func concurrently(ctx context.Context, steps ...func(context.Context) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, step := range steps {
		group.Go(func() error { return step(ctx) })
	}
	return group.Wait()
}

func retireAll(processes []*Process) error {
	errs := make([]error, len(processes))
	var wg sync.WaitGroup
	for i, p := range processes {
		if p != nil {
			wg.Go(func() { errs[i] = p.retire() })
		}
	}
	wg.Wait()
	return errors.Join(errs...)
}
