package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/fluxcd/pkg/runtime/logger"
	"github.com/go-logr/logr"
	"github.com/spf13/pflag"

	"holdfast.dev/holdfast/controller"
	"holdfast.dev/holdfast/controller/cloudformation"
	"holdfast.dev/holdfast/internal/archive/address"
	"holdfast.dev/holdfast/internal/archive/buckets"
	"holdfast.dev/holdfast/internal/diagnosis"
	"holdfast.dev/holdfast/internal/snapshot"
)

type options struct {
	controller.Options

	healthAddr, metricsAddr string

	leaderElect bool
	archive     address.Flags
	aws         cloudformation.Defaults
	log         logger.Options
}

func parseFlags() options {
	var o options
	f := pflag.NewFlagSet("controller", pflag.ExitOnError)
	f.StringVar(&o.Namespace, "namespace", cmp.Or(os.Getenv("POD_NAMESPACE"), "holdfast-system"),
		"The operator's namespace, for snapshots and orphan records.")
	f.StringVar(&o.healthAddr, "health-addr", ":8081", "Where to serve /healthz and /readyz.")
	f.StringVar(&o.metricsAddr, "metrics-addr", ":8080", "Where to serve /metrics.")
	f.IntVar(&o.DoctorPort, "doctor-port", 0, "The port of 127.0.0.1 at which to answer the doctor. 0 is none; the chart gives 8082.")
	f.BoolVar(&o.leaderElect, "leader-elect", true, "Let only one replica act at a time. Turn it off only where there is never a second.")
	f.IntVar(&o.Concurrency, "concurrency", 25, "How many objects are reconciled, and how many reports stored, at once.")
	f.DurationVar(&o.SweepInterval, "sweep-interval", 5*time.Minute,
		"How often idle objects' workflows are checked on, and unused snapshots collected.")
	f.DurationVar(&o.SnapshotGrace, "snapshot-grace", time.Hour, "How old an unused snapshot must be for a sweep to collect it.")
	f.Int64Var(&o.MaxSnapshotBytes, "max-snapshot-bytes", snapshot.DefaultMaxBytes, "The largest snapshot, compressed.")
	f.Int64Var(&o.SnapshotBudgetBytes, "snapshot-budget-bytes", snapshot.DefaultBudgetBytes,
		"The size of all snapshots past which no more sources are retained.")
	f.Int64Var(&o.LogBudgetBytes, "log-budget-bytes", controller.DefaultLogBudgetBytes,
		"The size in etcd of all runs' logs past which the oldest are deleted.")
	f.DurationVar(&o.StateBackupRetention, "state-backup-retention", 30*24*time.Hour,
		"How long the copy of a state from before a StackOperation is kept.")
	o.archive.Bind(f)
	f.DurationVar(&o.ArchiveRetention, "archive-retention", controller.DefaultArchiveRetention,
		"How long the archive keeps a run, rounded up to the end of a day in UTC. 0 is for ever.")
	f.Int64Var(&o.OutboxBudgetBytes, "archive-outbox-bytes", controller.DefaultOutboxBudgetBytes,
		"The size of the records and plans that may wait in etcd while the archive is down.")
	f.StringSliceVar(&o.GitSchemes, "allow-git-schemes", diagnosis.DefaultSettings().GitSchemes,
		"The schemes that a repository's URL may have.")
	o.GitMirrors = map[string]string{}
	f.Func("git-mirror", "The beginning of repositories' URLs and what to reach in its place, as PREFIX=MIRROR. It may be repeated.",
		o.addGitMirror)
	f.StringVar(&o.KnownHostsFile, "known-hosts-file", "", "SSH host keys for repositories whose credentials bring none.")
	f.StringVar(&o.ArtifactHost, "artifact-host", os.Getenv("SOURCE_CONTROLLER_LOCALHOST"),
		"A host and port that replaces that of every Flux artifact.")
	f.StringVar(&o.EventsAddr, "events-addr", "", "The address of Flux's notification controller.")
	f.StringSliceVar(&o.WatchNamespaces, "watch-namespaces", nil, "The namespaces whose objects are served. The default is all.")
	f.BoolVar(&o.AllowCrossNamespaceRefs, "allow-cross-namespace-refs", false,
		"Let sourceRef, dependsOn and cliConfigSecretRef name other namespaces.")
	f.BoolVar(&o.RequirePods, "require-pod-isolation", false, "Set it where workers have the same flag.")
	f.StringVar(&o.aws.Region, "aws-region", os.Getenv("AWS_REGION"), "The region of CloudFormation stacks that name none.")
	f.StringVar(&o.aws.Bucket, "template-bucket", os.Getenv("TEMPLATE_BUCKET"), "The bucket for large CloudFormation templates.")
	f.StringToStringVar(&o.aws.Tags, "stack-tags", nil, "Tags for every CloudFormation stack, as k=v,k=v.")
	o.Pools = map[string][]string{}
	f.Func("pool", "A pool of workers and the namespaces that may use it, as NAME=ns1,ns2 or NAME=*. It may be repeated.", o.addPool)
	o.log.BindFlags(f)
	_ = f.Parse(os.Args[1:]) // With ExitOnError, Parse returns no error.
	return o
}

func (o *options) openArchive(log logr.Logger) error {
	switch {
	case o.ArchiveRetention < 0:
		return fmt.Errorf("--archive-retention is %s, and must not be negative", o.ArchiveRetention)
	case o.OutboxBudgetBytes < 1<<20:
		return fmt.Errorf("--archive-outbox-bytes is %d, and must have room for one plan, which takes up to 1 MiB", o.OutboxBudgetBytes)
	}
	at, err := o.archive.Parse()
	o.Archive = buckets.Open(at, log)
	return err
}

func (o *options) addPool(value string) error {
	name, namespaces, found := strings.Cut(value, "=")
	if !found || name == "" {
		return errors.New("write it as NAME=ns1,ns2")
	}
	o.Pools[name] = append(o.Pools[name], strings.Split(namespaces, ",")...)
	return nil
}

func (o *options) addGitMirror(value string) error {
	prefix, mirror, _ := strings.Cut(value, "=")
	if prefix == "" || mirror == "" {
		return errors.New("write it as https://host/=https://mirror/")
	}
	o.GitMirrors[prefix] = mirror
	return nil
}
