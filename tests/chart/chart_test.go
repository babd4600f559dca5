// Package chart tests what is in deploy/, as far as that needs no kubelet.
package chart

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"holdfast.dev/holdfast/internal/devenv"
	"holdfast.dev/holdfast/internal/toolchain"
)

const (
	chartDir   = "../../deploy/helm"
	trial      = "--set=temporal.trial=true"
	everything = "--values=testdata/values.yaml"
)

func helm(t *testing.T, args ...string) (string, error) {
	t.Helper()
	tools, err := toolchain.Ensure(t.Context(), os.Stderr, toolchain.Helm)
	require.NoError(t, err)
	cmd := exec.Command(tools.Path(toolchain.Helm), append(args, chartDir, "--namespace="+devenv.Namespace)...)
	home := t.TempDir()
	cmd.Env = []string{"HOME=" + home, "KUBECONFIG=" + filepath.Join(home, "absent")}
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func render(t *testing.T, args ...string) string {
	t.Helper()
	manifests, err := helm(t, append([]string{"template", "holdfast"}, args...)...)
	require.NoError(t, err, manifests)
	return manifests
}

// objects decodes the manifests of one kind, by name.
func objects[T any](t *testing.T, manifests, kind string) map[string]T {
	t.Helper()
	found := map[string]T{}
	for document := range strings.SplitSeq(manifests, "\n---\n") {
		var header metav1.PartialObjectMetadata
		require.NoError(t, yaml.Unmarshal([]byte(document), &header))
		if header.Kind == kind {
			var object T
			require.NoError(t, yaml.Unmarshal([]byte(document), &object))
			found[header.Name] = object
		}
	}
	return found
}

func TestLint(t *testing.T) {
	output, err := helm(t, "lint", "--strict", everything, "--set=monitoring.alerts=true,monitoring.serviceMonitor=true")
	assert.NoError(t, err, output)
}

func TestRefusals(t *testing.T) {
	for values, reason := range map[string]string{
		"temporal.address=a:1":                                                    "unauthenticated Temporal",
		"temporal.address=a:1,temporal.tls.caSecretName=ca":                       "unauthenticated Temporal",
		"temporal.tls.secretName=client":                                          "Set temporal.address",
		"temporal.trial=true,temporal.address=https://a:1":                        "/temporal/address",
		"temporal.trial=true,worker.replica=3":                                    "'replica' not allowed",
		"temporal.trial=true,worker.concurrency=0":                                "/worker/concurrency",
		"temporal.trial=true,worker.heartbeatSeconds=null,flux=null,archive=null": "--reset-then-reuse-values",
		"temporal.trial=true,pools.open.replicas=1":                               "missing property 'namespaces'",
		"temporal.trial=true,pools.default.namespaces={a}":                        "'default'",
	} {
		output, err := helm(t, "template", "holdfast", "--set="+values)
		assert.Error(t, err, values)
		assert.Contains(t, output, reason, values)
	}
}

// The parts share an API server, which takes longer to start than most of them take to run.
func TestAgainstKubernetes(t *testing.T) {
	env, err := devenv.Start(t.Context(), devenv.Options{Dir: t.TempDir(), WithoutOperator: true, Offline: true})
	require.NoError(t, err)
	defer func() { assert.NoError(t, env.Stop()) }()
	t.Run("the pods are restricted", func(t *testing.T) { testRestricted(t, env) })
	t.Run("the policies for Flux fit Flux's own", func(t *testing.T) { testFluxPoliciesFitTheCluster(t, env) })
	t.Run("the CRDs outlive their earlier owners, and upgrade", func(t *testing.T) { testCRDOwners(t, env) })
}

func testRestricted(t *testing.T, env *devenv.Environment) {
	kubectl := func(stdin, args string) (string, error) {
		cmd := exec.Command(env.Path(toolchain.Kubectl), strings.Fields(args)...)
		cmd.Env, cmd.Stdin = env.Environ(), strings.NewReader(stdin)
		output, err := cmd.CombinedOutput()
		return string(output), err
	}
	output, err := kubectl("", "label namespace "+devenv.Namespace+" pod-security.kubernetes.io/warn=restricted")
	require.NoError(t, err, output)

	const apply = "apply --server-side --force-conflicts --dry-run=server --warnings-as-errors -f -"
	for _, args := range [][]string{{trial}, {everything, "--set=watchNamespaces={default}"}} {
		output, err := kubectl(render(t, args...), apply)
		assert.NoError(t, err, output)
	}
	output, _ = kubectl(render(t, trial, `--set-json=worker.volumes=[{"name":"host","hostPath":{"path":"/"}}]`), apply)
	assert.Contains(t, output, "would violate PodSecurity", "the level is not being checked")
}

func TestPoolInheritsSizeAndNoIdentity(t *testing.T) {
	manifests := render(t, everything)
	deployments := objects[appsv1.Deployment](t, manifests, "Deployment")
	shared, pool := deployments["holdfast-worker"].Spec.Template.Spec, deployments["holdfast-worker-production"].Spec

	assert.Subset(t, deployments["holdfast-controller"].Spec.Template.Spec.Containers[0].Args, []string{"--pool=default=*", "--pool=production=default,kube-public", "--snapshot-budget-bytes=536870912", "--state-backup-retention=720h"})
	assert.Subset(t, shared.Containers[0].Args, []string{"--pass-env=TOKEN", "--sandbox-read=/token", "--allow-file-root=/state/{namespace}"})
	assert.EqualValues(t, 0, *pool.Replicas)
	assert.EqualValues(t, 3600+90+30, *pool.Template.Spec.TerminationGracePeriodSeconds)
	assert.Equal(t, shared.NodeSelector, pool.Template.Spec.NodeSelector)

	container := pool.Template.Spec.Containers[0]
	assert.Equal(t, shared.Containers[0].Resources, container.Resources)
	assert.Equal(t, []string{
		"--log-level=info", "--pool=production", "--concurrency=8", "--drain-timeout=3600s", "--stop-timeout=90s", "--heartbeat-interval=2s", "--sandbox=true",
		"--runner-image=example/worker:0.2.0-dev", "--runner-image-pull-policy=IfNotPresent",
		"--layout=container", "--work-dir=/var/lib/holdfast", "--service-account-dir=/var/run/holdfast/kubernetes", "--pod-grace=3720s",
	}, container.Args)
	assert.NotContains(t, container.Env, corev1.EnvVar{Name: "TOKEN", Value: "shared"})
	accounts := objects[corev1.ServiceAccount](t, manifests, "ServiceAccount")
	assert.NotEmpty(t, accounts[shared.ServiceAccountName].Annotations)
	assert.Empty(t, accounts[pool.Template.Spec.ServiceAccountName].Annotations)
}

func TestWorkersWriteTheLogsOfOrphanRecordsUnderWatchNamespaces(t *testing.T) {
	own := objects[rbacv1.Role](t, render(t, trial, "--set=watchNamespaces={a}"), "Role")["holdfast-worker"]
	assert.Equal(t, []string{"create", "delete"}, verbs(rbacv1.ClusterRole{Rules: own.Rules})["runlogs"])
}

func TestWatchNamespacesGrantsOnlyStacksAndClusterScopedKindsEverywhere(t *testing.T) {
	manifests := render(t, trial, "--set=watchNamespaces={a,b}")
	roles := objects[rbacv1.ClusterRole](t, manifests, "ClusterRole")
	var granted []string
	for _, binding := range objects[rbacv1.ClusterRoleBinding](t, manifests, "ClusterRoleBinding") {
		for _, rule := range roles[binding.RoleRef.Name].Rules {
			granted = append(granted, rule.Resources...)
		}
	}
	slices.Sort(granted)
	assert.Equal(t, []string{
		"cloudformationstacks", "cloudformationstacks/status", "customresourcedefinitions", "namespaces", "nodes", "stacks", "stacks/status", "terraforms", "terraforms/status",
	}, slices.Compact(granted))
}

func TestMountWithinTheHomeIsInBothHomes(t *testing.T) {
	manifests := render(t, trial, `--set-json=worker.volumeMounts=[{"name": "aws", "mountPath": "/home/pulumi/.aws/config", "subPath": "config"},
		{"name": "ssh", "mountPath": "/home/runner/.ssh/"}, {"name": "ca", "mountPath": "/etc/ca"}]`)
	pod := objects[appsv1.Deployment](t, manifests, "Deployment")["holdfast-worker"].Spec.Template.Spec
	assert.Subset(t, pod.Containers[0].VolumeMounts, []corev1.VolumeMount{
		{Name: "aws", MountPath: "/home/pulumi/.aws/config", SubPath: "config"}, {Name: "aws", MountPath: "/home/runner/.aws/config", SubPath: "config"},
		{Name: "ssh", MountPath: "/home/pulumi/.ssh"}, {Name: "ssh", MountPath: "/home/runner/.ssh"}, {Name: "ca", MountPath: "/etc/ca"},
	})
	assert.Equal(t, []string{"save-image", "/var/lib/holdfast", "/home/pulumi/.aws/config", "/home/pulumi/.ssh", "/etc/ca"}, pod.InitContainers[0].Args)
}
