// Package harness runs end-to-end tests on the local environment: real etcd,
// Kubernetes, Temporal and engines, with only the cloud standing in.
package harness

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	temporalclient "go.temporal.io/sdk/client"
	temporallog "go.temporal.io/sdk/log"
	k8sruntime "k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	cfnv1 "holdfast.dev/holdfast/api/cloudformation/v1alpha1"
	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
	"holdfast.dev/holdfast/internal/devenv"
	"holdfast.dev/holdfast/internal/toolchain"
)

// TemporalConfigVariable may name a Temporal client configuration file, whose server the
// shared environment then uses.
const TemporalConfigVariable = "HOLDFAST_TEST_TEMPORAL_CONFIG"

var (
	// workDir holds the binaries and the shared environment.
	workDir string
	shared  struct {
		once sync.Once
		env  *Env
		err  error
	}
)

// Root is the checkout's top folder.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// Main is a package's TestMain. It builds the binaries, runs the tests, and stops
// the shared environment.
func Main(m *testing.M) {
	ctrllog.SetLogger(logr.Discard())
	// The tests mostly wait, so more of them fit than there are cores. A flag still wins.
	_ = flag.Set("test.parallel", fmt.Sprint(runtime.NumCPU()+2))

	code, err := run(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

func run(m *testing.M) (code int, err error) {
	if workDir, err = os.MkdirTemp("", "holdfast-"); err != nil {
		return 0, err
	}
	if err := buildBinaries(); err != nil {
		return 0, errors.Join(fmt.Errorf("building the binaries: %w", err), os.RemoveAll(workDir))
	}

	code = m.Run()
	if sharedKey.stop != nil {
		sharedKey.stop()
	}
	if shared.env != nil {
		err = shared.env.stop()
	}
	if code != 0 && shared.env != nil {
		fmt.Fprintln(os.Stderr, "The shared environment's logs are kept in", filepath.Join(shared.env.Dir, "logs"))
		return code, errors.Join(err, os.RemoveAll(BinDir()), os.RemoveAll(filepath.Join(shared.env.Dir, "etcd")))
	}
	return code, errors.Join(err, os.RemoveAll(workDir))
}

// Env is a running environment, with an administrator's clients.
type Env struct {
	*devenv.Environment

	Client    client.WithWatch
	Workflows temporalclient.Client

	fluxOnce sync.Once
}

// Shared gives a parallel test a namespace in the environment that all share. The
// test must leave the environment's processes, and all outside its namespace, alone.
func Shared(t *testing.T) *World {
	t.Helper()
	t.Parallel()
	shared.once.Do(func() {
		// Many tests at once hold an engine at a gate.
		shared.env, shared.err = start(devenv.Options{
			Dir: filepath.Join(workDir, "shared"), WorkerArgs: []string{"--concurrency=32"}, TemporalConfig: os.Getenv(TemporalConfigVariable),
		})
	})
	require.NoError(t, shared.err)
	return shared.env.World(t)
}

// Isolated gives a parallel test an environment of its own, to break as it likes.
func Isolated(t *testing.T, options devenv.Options) *World {
	t.Helper()
	t.Parallel()
	return Start(t, options).World(t)
}

// Start starts an environment that lasts as long as the test.
func Start(tb testing.TB, options devenv.Options) *Env {
	tb.Helper()
	var err error
	// Not tb.TempDir, whose name is the test's and can be too long or odd for a URL.
	options.Dir, err = os.MkdirTemp(workDir, "env-")
	require.NoError(tb, err)
	env, err := start(options)
	require.NoError(tb, err)
	tb.Cleanup(func() { require.NoError(tb, errors.Join(env.stop(), os.RemoveAll(options.Dir))) })
	return env
}

func start(options devenv.Options) (*Env, error) {
	options.BinDir, options.Offline = BinDir(), true
	if options.Progress == nil && testing.Verbose() {
		options.Progress = os.Stderr
	}
	options.Programs = append(options.Programs, toolchain.Node, toolchain.NPM, toolchain.NPX, toolchain.PulumiDynamicNode)
	// Engines' output is logged too, so that tests of masking see it.
	options.WorkerArgs = append([]string{"--log-level=debug", "--log-runs"}, options.WorkerArgs...)
	if raced {
		// Otherwise every runner would sleep for a second as it exits.
		options.EngineEnv = append(options.EngineEnv, "GORACE=atexit_sleep_ms=0")
	}
	running, err := devenv.Start(context.Background(), options)
	if err != nil {
		return nil, err
	}
	env := &Env{Environment: running}
	if err := env.connect(); err != nil {
		return nil, errors.Join(err, running.Stop())
	}
	return env, nil
}

// Scheme knows Kubernetes' kinds and Holdfast's.
func Scheme() (*k8sruntime.Scheme, error) {
	scheme := k8sruntime.NewScheme()
	builder := k8sruntime.NewSchemeBuilder(
		clientgoscheme.AddToScheme, holdfastv1.AddToScheme, pulumiv1.AddToScheme, terraformv1.AddToScheme, cfnv1.AddToScheme,
	)
	return scheme, builder.AddToScheme(scheme)
}

func (e *Env) connect() error {
	scheme, err := Scheme()
	if err != nil {
		return err
	}
	config := rest.CopyConfig(e.Config)
	config.QPS, config.WarningHandlerWithContext = -1, rest.NoWarnings{}
	if e.Client, err = client.NewWithWatch(config, client.Options{Scheme: scheme}); err != nil {
		return err
	}
	options, err := e.TemporalOptions()
	if err != nil {
		return err
	}
	options.Logger = quiet
	e.Workflows, err = temporalclient.NewLazyClient(options)
	return err
}

var quiet = temporallog.NewStructuredLogger(slog.New(slog.DiscardHandler))

func (e *Env) stop() error {
	e.Workflows.Close()
	err := e.Stop()
	if raced {
		err = errors.Join(err, racesIn(filepath.Join(e.Dir, "logs")))
	}
	return err
}
