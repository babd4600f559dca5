package main

import (
	"cmp"
	"os"
	"path/filepath"
	"time"

	"github.com/fluxcd/pkg/runtime/logger"
	"github.com/spf13/pflag"

	"holdfast.dev/holdfast/activities"
	"holdfast.dev/holdfast/internal/archive/address"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/layout"
	"holdfast.dev/holdfast/internal/snapshot"
)

type options struct {
	activities.Options

	accountDir, caFile      string
	healthAddr, metricsAddr string
	archive                 address.Flags
	log                     logger.Options
}

func parseFlags(args []string) options {
	var o options
	f := pflag.NewFlagSet("worker", pflag.ExitOnError)
	f.StringVar(&o.Namespace, "namespace", cmp.Or(os.Getenv("POD_NAMESPACE"), "holdfast-system"), "The operator's namespace.")
	f.StringVar(&o.Pool, "pool", contract.DefaultPool, "The pool whose runs this worker takes.")
	f.IntVar(&o.Concurrency, "concurrency", 8,
		"How many runs that need no sandbox go on at once, and, outside a container, how many in sandboxes.")
	f.StringVar((*string)(&o.Confinement.Layout), "layout", layout.Auto,
		"How runs get their fixed folders: container, namespaces or folder. auto takes namespaces where the system allows them.")
	f.StringVar(&o.Confinement.ImageHome, "image-home", "",
		"A folder to fill each run's home from. In a container, the default is the image's home.")
	f.StringVar(&o.accountDir, "service-account-dir", "",
		"The folder with this worker's own token and ca.crt, where they are not at a pod's usual path.")
	f.StringVar(&o.WorkDir, "work-dir", filepath.Join(os.TempDir(), "holdfast-worker"),
		"A folder of this worker's own, for scratch space and caches.")
	f.StringVar(&o.healthAddr, "health-addr", ":8081", "Where to serve /healthz and /readyz.")
	f.StringVar(&o.metricsAddr, "metrics-addr", ":8080", "Where to serve /metrics.")
	f.StringSliceVar(&o.Runner.PassEnv, "pass-env", nil, "Names of this process's variables that every engine gets.")
	f.StringSliceVar(&o.Runner.PlainEnv, "plain-env", nil,
		"Names of variables that contain no secret, and so are not masked; * stands for any text.")
	f.StringSliceVar(&o.Policy.MetadataNamespaces, "cloud-metadata-namespaces", nil,
		"The namespaces whose runs may get credentials from a cloud's metadata service; * is all.")
	f.StringSliceVar(&o.Policy.WorkerCredentialNamespaces, "aws-identity-namespaces", nil,
		"The namespaces whose CloudFormation stacks may use this worker's own AWS credentials; * is all.")
	f.StringVar(&o.Runner.DefaultBackend, "default-backend", "",
		"The Pulumi backend of stacks that name none. {namespace} stands for the object's.")
	f.StringVar((*string)(&o.Runner.TerraformCLI), "terraform-cli", "",
		"The CLI of Terraforms that name none: OpenTofu or Terraform. The default is OpenTofu, unless the run's image has only Terraform.")
	f.DurationVar(&o.DrainTimeout, "drain-timeout", 10*time.Minute, "How long runs may go on after SIGTERM, before they are stopped.")
	f.DurationVar(&o.Runner.StopTimeout, "stop-timeout", 90*time.Second,
		"How long resource operations in flight may go on once a run is told to stop.")
	f.DurationVar(&o.PodGrace, "pod-grace", 12*time.Minute,
		"The termination grace period of this worker's pod. After a forced deletion, its runs count as running for that long.")
	f.DurationVar(&o.HeartbeatInterval, "heartbeat-interval", 2*time.Second,
		"How often a run tells Temporal its progress, and learns of a cancel: from 1s to 10s. Temporal Cloud bills each heartbeat.")
	f.Int64Var(&o.Runner.MaxSourceBytes, "max-source-bytes", 500<<20, "The largest source, downloaded or unpacked.")
	f.Int64Var(&o.MaxSnapshotBytes, "max-snapshot-bytes", snapshot.DefaultMaxBytes, "The largest snapshot, compressed.")
	f.Int64Var(&o.MaxCacheBytes, "max-cache-bytes", 10<<30, "The size to which caches of plugins and dependencies are trimmed.")
	f.BoolVar(&o.Confinement.Landlock, "sandbox", true,
		"Confine engines with Landlock. Without it, a program can read all that the worker can.")
	f.StringSliceVar(&o.Confinement.Read, "sandbox-read", nil, "More paths that engines may read, beside the system's and those on the PATH.")
	f.StringSliceVar(&o.Confinement.Hide, "sandbox-hide", nil,
		"More paths to cut out of all that engines may reach, beside the worker's credentials and folder.")
	f.StringSliceVar(&o.Confinement.FileRoots, "allow-file-root", nil,
		"Folders within which file:// backends and repositories may be. {namespace} stands for the object's.")
	f.DurationVar(&o.Policy.TokenRefresh, "token-refresh", 3*time.Minute,
		"How often a sandboxed run's service account token, which lasts ten minutes, is replaced.")
	f.BoolVar(&o.Policy.RequirePod, "require-pod-isolation", false, "Give every run a pod of its own.")
	f.StringSliceVar(&o.Policy.NoCloudIdentityNamespaces, "namespaces-without-cloud-identity", nil,
		"The namespaces whose service accounts have no cloud identity, so that a run which names one needs no pod; * is all.")
	f.StringVar(&o.Pods.Image, "runner-image", "", "This worker's own image, from which runs' pods are made.")
	f.StringVar((*string)(&o.Pods.PullPolicy), "runner-image-pull-policy", "", "The pull policy of that image.")
	f.StringSliceVar(&o.Pods.PullSecrets, "runner-image-pull-secrets", nil,
		"The names of Secrets, in each object's own namespace, with which runs' pods pull their images.")
	f.Var(&o.Pods.Cache.Size, "pod-cache-size", "The size of the cache volume to claim in each namespace that has none. 0 claims none.")
	f.StringVar(&o.Pods.Cache.StorageClass, "pod-cache-storage-class", "", "The storage class of that claim. The default is the cluster's.")
	f.BoolVar(&o.Pods.Cache.ManyNodes, "pod-cache-read-write-many", false, "Make that claim ReadWriteMany, and not ReadWriteOnce.")
	f.StringVar(&o.caFile, "trusted-ca-file", "", "A PEM file of certificate authorities that all runs trust, beside the public roots.")
	f.StringSliceVar(&o.Pods.Namespaces, "watch-namespaces", nil,
		"The namespaces in which to look for runs' leftover pods. The default is all.")
	o.archive.Bind(f)
	f.BoolVar(&o.LogRuns, "log-runs", false, "Print each line of each run's masked log on stdout, as JSON that names its object and its run.")
	o.log.BindFlags(f)
	_ = f.Parse(args) // It exits on error.

	// A tarball grows a little on its way through JSON and a second compression.
	o.Runner.MaxRetainedBytes = o.MaxSnapshotBytes * 95 / 100
	o.Confinement.Hide = append(o.Confinement.Hide, o.accountDir)
	return o
}
