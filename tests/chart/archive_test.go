package chart

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
)

const inS3 = "--set-string=archive.url=s3://runs/prod?region=eu-west-1"

// archiveOf returns a Deployment's flags for the archive, its volume, and where that is mounted.
func archiveOf(t *testing.T, manifests, deployment string) (args []string, volume corev1.Volume, path string) {
	pod := objects[appsv1.Deployment](t, manifests, "Deployment")[deployment].Spec.Template.Spec
	for _, arg := range pod.Containers[0].Args {
		if strings.HasPrefix(arg, "--archive") {
			args = append(args, arg)
		}
	}
	for _, v := range pod.Volumes {
		if v.Name == "holdfast-archive" {
			volume = v
		}
	}
	for _, mount := range pod.Containers[0].VolumeMounts {
		if mount.Name == "holdfast-archive" {
			path = mount.MountPath
		}
	}
	return args, volume, path
}

func TestEachSideOfTheArchiveHasItsOwnCredentialsAsFiles(t *testing.T) {
	manifests := render(t, trial, inS3, "--set=pools.cfn.namespaces={a},pools.cfn.awsIdentityNamespaces={a},archive.retentionDays=0",
		"--set=archive.controller.secretName=admin,archive.worker.secretName=writer,archive.worker.tokenAudience=archive",
		`--set-json=networkPolicy.workerEgress=[{"ports":[{"port":7233}]}]`, `--set-json=archive.egress=[{"ports":[{"port":9000}]}]`)
	shared := []string{"--archive=s3://runs/prod?region=eu-west-1", "--archive-credentials-dir=/var/run/holdfast/archive"}

	args, volume, path := archiveOf(t, manifests, "holdfast-controller")
	assert.Equal(t, append(shared, "--archive-retention=0h", "--archive-outbox-bytes=67108864"), args)
	assert.Equal(t, "/var/run/holdfast/archive", path)
	require.Len(t, volume.Projected.Sources, 1)
	assert.Equal(t, "admin", volume.Projected.Sources[0].Secret.Name)
	assert.True(t, *volume.Projected.Sources[0].Secret.Optional, "a missing Secret must stop no pod")

	for _, pool := range []string{"holdfast-worker", "holdfast-worker-cfn"} {
		args, volume, _ = archiveOf(t, manifests, pool)
		assert.Equal(t, shared, args)
		require.Len(t, volume.Projected.Sources, 2)
		assert.Equal(t, "writer", volume.Projected.Sources[0].Secret.Name)
		assert.Equal(t, "archive", volume.Projected.Sources[1].ServiceAccountToken.Audience)
	}
	destinations := []string{"pod 9000/TCP", "pod 22/TCP"}
	assert.Equal(t, destinations[:1], reached(t, manifests, "holdfast-worker", destinations))
	assert.Equal(t, destinations, reached(t, manifests, "holdfast-controller", destinations), "an open egress stays open")
}

func TestAFolderIsOneClaimThatAllMount(t *testing.T) {
	manifests := render(t, trial, "--set=archive.claimName=runs")
	for _, deployment := range []string{"holdfast-controller", "holdfast-worker"} {
		args, volume, path := archiveOf(t, manifests, deployment)
		assert.Equal(t, "--archive=file://"+path, args[0])
		assert.Equal(t, "runs", volume.PersistentVolumeClaim.ClaimName)
	}
}

func TestAnArchiveThatCannotWorkOrThatRunsCouldReachIsRefused(t *testing.T) {
	for values, reason := range map[string]string{
		"archive.claimName=runs":                  "not both",
		"archive.url=file:///archive":             "archive.claimName",
		"archive.url=s3://key:hunter2@runs":       "no credentials in it",
		"archive.url=s3://runs":                   "needs the bucket's region",
		"archive.worker.tokenAudience=a":          "needs archive.worker.secretName",
		"worker.awsIdentityNamespaces={a}":        "The pool default gives runs its cloud identity",
		"worker.passEnv={AWS_REGION,AWS_PROFILE}": "The pool default gives runs its cloud identity",
	} {
		output, err := helm(t, "template", "holdfast", trial, "--set=archive.url=s3://runs?region=r", "--set="+values)
		assert.Error(t, err, values)
		assert.Contains(t, output, reason, values)
		assert.NotContains(t, output, "hunter2")
	}
}
