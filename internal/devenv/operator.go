package devenv

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"holdfast.dev/holdfast/internal/sandbox"
	"holdfast.dev/holdfast/internal/toolchain"
)

const (
	drainTimeout = 20 * time.Second
	// workerGrace covers the drain, and then the stopping of runners. They have
	// sessions of their own, so only their worker can end them.
	workerGrace = drainTimeout + 100*time.Second
)

// absoluteBinDir returns the folder that [Options.BinDir] means.
func absoluteBinDir(dir string) (string, error) {
	if dir == "" {
		self, err := os.Executable()
		if err == nil {
			self, err = filepath.EvalSymlinks(self)
		}
		if err != nil {
			return "", fmt.Errorf("find the running executable: %w", err)
		}
		dir = filepath.Dir(self)
	}
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return "", fmt.Errorf("resolve %s: %w", dir, err)
	}
	return absolute, nil
}

// findOperator returns the absolute BinDir, having checked that it holds what will be run.
func findOperator(opts Options) (string, error) {
	dir, err := absoluteBinDir(opts.BinDir)
	if err != nil {
		return "", err
	}
	if opts.WithoutOperator {
		return dir, nil
	}
	for _, name := range []string{"controller", "worker"} {
		if _, err := exec.LookPath(filepath.Join(dir, name)); err != nil {
			return "", fmt.Errorf("find the %s (`make build` puts it in bin/): %w", name, err)
		}
	}
	return dir, nil
}

func (e *Environment) defineCloud() error {
	if _, err := os.Stat(e.Path("localcloud")); errors.Is(err, os.ErrNotExist) {
		return nil
	}
	var api port
	if err := e.ports.reserve(&api); err != nil {
		return err
	}
	e.CloudURL = api.url()
	e.cloud = e.supervise(spec{
		name:  "localcloud",
		path:  e.Path("localcloud"),
		args:  []string{"--port=" + api.String()},
		ready: httpProbe(loopback, api.url()+"/things"),
		quit:  syscall.SIGTERM,
	})
	return nil
}

func (e *Environment) defineOperator() error {
	if e.opts.WithoutOperator {
		return nil
	}
	s, err := e.operatorSpec("controller", ControllerAccount)
	if err != nil {
		return err
	}
	repositories, _ := e.repositoryArgs()
	s.args = slices.Concat(s.args, repositories, []string{
		"--sweep-interval=15s",
		"--leader-elect=false",
		"--doctor-port=" + e.doctorPort.String(),
		"--allow-git-schemes=http,https,ssh,file",
	}, e.opts.ControllerArgs)
	s.env = append(s.env, e.opts.ControllerEnv...)
	e.Controller = e.supervise(s)

	e.checkLayout()
	e.Worker, err = e.defineWorker(nil, nil)
	return err
}

// AddWorker starts one more worker, with args after the first one's flags, and
// waits until it is ready. The Nth is named worker-N, as is its work folder.
func (e *Environment) AddWorker(ctx context.Context, args ...string) (*Process, error) {
	return e.AddWorkerWithEnv(ctx, nil, args...)
}

// AddWorkerWithEnv is [Environment.AddWorker] with NAME=value pairs for that worker alone.
func (e *Environment) AddWorkerWithEnv(ctx context.Context, env []string, args ...string) (*Process, error) {
	worker, err := e.defineWorker(env, args)
	if err != nil {
		return nil, err
	}
	if err := worker.Start(ctx); err != nil {
		return nil, errors.Join(err, worker.retire())
	}
	return worker, nil
}

func (e *Environment) defineWorker(env, args []string) (*Process, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.stopped {
		return nil, errors.New("add a worker: the environment has stopped")
	}
	s, err := e.operatorSpec("worker", WorkerAccount)
	if err != nil {
		return nil, err
	}
	if n := len(e.workers); n > 0 {
		s.name = fmt.Sprintf("worker-%d", n+1)
	}
	tools, err := toolchain.CacheDir()
	if err != nil {
		return nil, err
	}
	engineEnv := e.engineEnv()
	_, repositories := e.repositoryArgs()
	s.args = slices.Concat(s.args, repositories, []string{
		"--work-dir=" + e.path(s.name),
		"--default-backend=file://" + e.StateDir("{namespace}"),
		"--drain-timeout=" + drainTimeout.String(),
		"--sandbox=" + strconv.FormatBool(e.sandboxed()),
		"--sandbox-hide=" + e.Dir,
		"--sandbox-read=" + e.providerDir(),
		"--sandbox-read=" + tools,
		"--allow-file-root=" + os.TempDir(),
		"--pass-env=" + strings.Join(namesOf(engineEnv), ","),
		"--namespaces-without-cloud-identity=*", // There is no kubelet to run a pod.
		"--plain-env=LOCALCLOUD_ENDPOINT",
	}, e.opts.WorkerArgs, args)
	s.env = slices.Concat(s.env, engineEnv, e.opts.WorkerEnv, env)
	s.grace = workerGrace
	if prefix := e.opts.WorkerPrefix; len(prefix) > 0 {
		s.path, s.args = prefix[0], slices.Concat(prefix[1:], []string{s.path}, s.args)
	}

	worker := e.supervise(s)
	e.workers = append(e.workers, worker)
	return worker, nil
}

// checkLayout warns if the worker cannot give runs the paths that they have in a cluster.
func (e *Environment) checkLayout() {
	check := []string{e.Path("worker"), "check-layout", "--sandbox=" + strconv.FormatBool(sandbox.Available() == nil)}
	command := slices.Concat(e.opts.WorkerPrefix, check, e.opts.WorkerArgs)
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env = e.baseEnv()
	if printed, err := cmd.CombinedOutput(); err != nil {
		e.progress.Printf("Warning: %s. Each object's runs get a folder named by its UID under %s, "+
			"in place of /share, /tmp and /home/pulumi. See docs/run-environment.md.",
			strings.TrimSpace(strings.TrimPrefix(string(printed), "worker:")), e.path("worker", "runs"))
	}
}

// sandboxed reports whether engines can be confined here, and warns if not.
func (e *Environment) sandboxed() bool {
	err := sandbox.Available()
	if err != nil && e.opts.Progress != nil {
		_, _ = fmt.Fprintf(e.opts.Progress, "Warning: programs run without a sandbox, and can read all that you can: %v\n", err)
	}
	return err == nil
}

// operatorSpec returns what the controller and the workers have in common.
func (e *Environment) operatorSpec(program, account string) (spec, error) {
	var health, metrics port
	if err := e.ports.reserve(&health, &metrics); err != nil {
		return spec{}, err
	}
	archive, err := e.archiveArgs()
	if err != nil {
		return spec{}, err
	}
	return spec{
		name: program,
		path: e.Path(program),
		args: append(archive, "--namespace="+Namespace, "--health-addr="+health.addr(), "--metrics-addr="+metrics.addr()),
		env: []string{
			"KUBECONFIG=" + e.Kubeconfig(account), "TEMPORAL_ADDRESS=" + e.TemporalAddress, "TEMPORAL_CONFIG_FILE=" + e.temporalConfig(),
		},
		ready:      httpProbe(loopback, health.url()+"/readyz"),
		quit:       syscall.SIGTERM,
		metricsURL: metrics.url() + "/metrics",
	}, nil
}
