package main

import (
	"cmp"
	"os"
	"path/filepath"
	"time"

	"github.com/fluxcd/pkg/runtime/logger"
	"github.com/spf13/pflag"

	"holdfast.dev/holdfast/activities"
	"holdfast.dev/holdfast/activities/runner"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
)

const autoLayout = "auto"

type options struct {
	layout, accountDir       string
	namespace, pool, workDir string
	healthAddr, metricsAddr  string
	concurrency              int
	awsNamespaces            []string
	drainTimeout, podGrace   time.Duration
	maxCacheBytes            int64
	maxSnapshotBytes         int64
	runner                   runner.Settings
	tokenRefresh             time.Duration
	confinement              activities.Confinement
	pods                     activities.PodSettings
	log                      logger.Options
}

func parseFlags(args []string) options {
	var o options
	f := pflag.NewFlagSet("worker", pflag.ExitOnError)
	f.StringVar(&o.namespace, "namespace", cmp.Or(os.Getenv("POD_NAMESPACE"), "holdfast-system"), "The operator's namespace.")
	f.StringVar(&o.pool, "pool", contract.DefaultPool, "The pool whose runs this worker takes.")
	f.IntVar(&o.concurrency, "concurrency", 8, "How many runs that need no sandbox go on at once, and, outside a container, how many in sandboxes.")
	f.StringVar(&o.layout, "layout", autoLayout, "How runs get their fixed folders: container, namespaces or folder. auto takes namespaces where the system allows them.")
	f.StringVar(&o.confinement.ImageHome, "image-home", "", "A folder to fill each run's home from. In a container, the default is the image's home.")
	f.StringVar(&o.accountDir, "service-account-dir", "", "The folder with this worker's own token and ca.crt, where they are not at a pod's usual path.")
	f.StringVar(&o.workDir, "work-dir", filepath.Join(os.TempDir(), "holdfast-worker"), "A folder of this worker's own, for scratch space and caches.")
	f.StringVar(&o.healthAddr, "health-addr", ":8081", "Where to serve /healthz and /readyz.")
	f.StringVar(&o.metricsAddr, "metrics-addr", ":8080", "Where to serve /metrics.")
	f.StringSliceVar(&o.runner.PassEnv, "pass-env", nil, "Names of this process's variables that every engine gets.")
	f.StringSliceVar(&o.runner.PlainEnv, "plain-env", nil, "Names of variables that hold no secret, and so are not masked; * stands for any text.")
	f.StringSliceVar(&o.confinement.MetadataNamespaces, "cloud-metadata-namespaces", nil, "The namespaces whose runs may get credentials from a cloud's metadata service; * is all.")
	f.StringSliceVar(&o.awsNamespaces, "aws-identity-namespaces", nil, "The namespaces whose CloudFormation stacks may use this worker's own AWS identity; * is all.")
	f.StringVar(&o.runner.DefaultBackend, "default-backend", "", "The Pulumi backend of stacks that name none. {namespace} stands for the object's.")
	f.DurationVar(&o.drainTimeout, "drain-timeout", 10*time.Minute, "How long runs may go on after SIGTERM, before they are stopped.")
	f.DurationVar(&o.runner.StopTimeout, "stop-timeout", 90*time.Second, "How long resource operations in flight may go on once a run is told to stop.")
	f.DurationVar(&o.podGrace, "pod-grace", time.Minute, "How long a vanished worker pod on a Ready node is taken to be possibly still running.")
	f.Int64Var(&o.runner.MaxSourceBytes, "max-source-bytes", 500<<20, "The largest source, downloaded or unpacked.")
	f.Int64Var(&o.maxSnapshotBytes, "max-snapshot-bytes", snapshot.DefaultMaxBytes, "The largest snapshot, compressed.")
	f.Int64Var(&o.maxCacheBytes, "max-cache-bytes", 10<<30, "The size to which caches of plugins and dependencies are trimmed.")
	f.BoolVar(&o.confinement.Landlock, "sandbox", true, "Confine engines with Landlock. Without it, a program can read all that the worker can.")
	f.StringSliceVar(&o.confinement.Read, "sandbox-read", nil, "More paths that engines may read, beside the system's and those on the PATH.")
	f.StringSliceVar(&o.confinement.Hide, "sandbox-hide", nil, "More paths to cut out of all that engines may reach, beside the worker's credentials and folder.")
	f.StringSliceVar(&o.confinement.FileRoots, "allow-file-root", nil, "Folders within which file:// backends and repositories may be. {namespace} stands for the object's.")
	f.DurationVar(&o.tokenRefresh, "token-refresh", 3*time.Minute, "How often a sandboxed run's service account token, which lasts ten minutes, is replaced.")
	f.BoolVar(&o.pods.Required, "require-pod-isolation", false, "Give every run a pod of its own.")
	f.StringVar(&o.pods.Image, "runner-image", "", "This worker's own image, from which runs' pods are made.")
	f.StringVar((*string)(&o.pods.PullPolicy), "runner-image-pull-policy", "", "The pull policy of that image.")
	f.StringSliceVar(&o.pods.Namespaces, "watch-namespaces", nil, "The namespaces in which to look for runs' leftover pods. The default is all.")
	o.log.BindFlags(f)
	_ = f.Parse(args) // It exits on error.

	// An archive grows a little on its way through JSON and a second compression.
	o.runner.MaxRetainedBytes = o.maxSnapshotBytes * 95 / 100
	return o
}
