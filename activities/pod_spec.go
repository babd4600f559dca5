package activities

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"holdfast.dev/holdfast/activities/runner"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/layout"
	"holdfast.dev/holdfast/internal/snapshot"
)

const (
	// runnerLabel marks a run's pod, and holds the operator's namespace.
	runnerLabel   = "holdfast.dev/runner-of"
	bootstrapName = "bootstrap"
	sharedVolume  = "share"
)

// podFor lays the placement's patches over the default pod, and then puts back
// what a run cannot do without.
func (l *Launcher) podFor(object contract.ObjectRef, job needs, account *corev1.ServiceAccount) (*corev1.Pod, error) {
	placement := job.Placement
	template := l.defaultPod(placement, account)
	for _, patch := range placement.Patches {
		merged, err := json.Marshal(template)
		if err == nil {
			merged, err = strategicpatch.StrategicMergePatch(merged, patch, corev1.PodTemplateSpec{})
		}
		if err == nil {
			template = corev1.PodTemplateSpec{}
			err = json.Unmarshal(merged, &template)
		}
		if err != nil {
			return nil, contract.Problemf(contract.ReasonSpecInvalid, "The pod template cannot be applied: %v.", err)
		}
	}

	const maxPrefix = 50 // The name is also the pod's host name, which ends at 63.
	pod := &corev1.Pod{Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
		Namespace: object.Namespace, GenerateName: contract.Shorten(strings.ReplaceAll(object.Name, ".", "-"), maxPrefix) + "-run-",
		Labels: template.Labels, Annotations: template.Annotations,
	}}
	metav1.SetMetaDataLabel(&pod.ObjectMeta, runnerLabel, l.Self.Namespace)
	metav1.SetMetaDataLabel(&pod.ObjectMeta, snapshot.OwnerLabel, object.UID)
	// A restart would be a container that no ledger knows.
	pod.Spec.RestartPolicy = corev1.RestartPolicyNever

	main := slices.IndexFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == containerName(placement) })
	if main < 0 {
		return nil, contract.Problemf(contract.ReasonSpecInvalid, "The pod template removes the container %q, in which the run takes place.", containerName(placement))
	}
	pod.Spec.Containers[main].Command, pod.Spec.Containers[main].Args = []string{runner.PodExecutable, runner.IdleCommand}, nil
	if i := slices.IndexFunc(pod.Spec.InitContainers, func(c corev1.Container) bool { return c.Name == bootstrapName }); i > 0 {
		inits := pod.Spec.InitContainers
		pod.Spec.InitContainers = slices.Concat(inits[i:i+1], inits[:i], inits[i+1:])
	}
	if home := layout.Fixed(job.engine).Home; home != layout.PulumiHome {
		giveHome(&pod.Spec, &pod.Spec.Containers[main], home)
	}
	for i := range pod.Spec.InitContainers {
		container := &pod.Spec.InitContainers[i]
		if container.Name == bootstrapName && len(container.Resources.Limits) == 0 {
			container.Resources = pod.Spec.Containers[main].Resources // A quota on limits covers it too.
		}
		container.Env = append([]corev1.EnvVar{{Name: "PULUMI_ENV", Value: runner.PodEnvFile}}, container.Env...)
	}
	copySecretVariables(&pod.Spec.Containers[main])
	if !job.metadata {
		closeMetadata(pod)
	}
	return pod, nil
}

// copySecretVariables has the kubelet set the variables of each whole Secret again, under a prefix. That
// tells the runner which they are, and which the image's own, though the worker may not read the Secret.
func copySecretVariables(main *corev1.Container) {
	for _, from := range main.EnvFrom {
		if from.SecretRef != nil {
			from.Prefix = runner.PodSecretPrefix + from.Prefix
			main.EnvFrom = append(main.EnvFrom, from)
		}
	}
}

// lacksSecretCopies reports whether a container has a whole Secret's variables with no copy, as when an admission webhook added them.
func lacksSecretCopies(container corev1.Container) bool {
	uncopied := 0
	for _, from := range container.EnvFrom {
		if from.SecretRef != nil && strings.HasPrefix(from.Prefix, runner.PodSecretPrefix) {
			uncopied--
		} else if from.SecretRef != nil {
			uncopied++
		}
	}
	return uncopied > 0
}

// giveHome gives the run's container a home that its image's passwd file may not know, and a passwd file that does.
func giveHome(pod *corev1.PodSpec, main *corev1.Container, home string) {
	mount := func(m corev1.VolumeMount) {
		if !slices.ContainsFunc(main.VolumeMounts, func(other corev1.VolumeMount) bool { return other.MountPath == m.MountPath }) {
			main.VolumeMounts = append(main.VolumeMounts, m)
		}
	}
	mount(corev1.VolumeMount{Name: sharedVolume, SubPath: "holdfast/home", MountPath: home})
	mount(corev1.VolumeMount{Name: sharedVolume, SubPath: runner.PodPasswd, MountPath: "/etc/passwd", ReadOnly: true})
	if !slices.ContainsFunc(main.Env, func(variable corev1.EnvVar) bool { return variable.Name == "HOME" }) {
		main.Env = append(main.Env, corev1.EnvVar{Name: "HOME", Value: home})
	}
	if context := main.SecurityContext; context != nil && context.RunAsUser != nil && len(pod.InitContainers) > 0 {
		bootstrap := &pod.InitContainers[0]
		bootstrap.Env = append(bootstrap.Env, corev1.EnvVar{Name: runner.PodUser, Value: strconv.FormatInt(*context.RunAsUser, 10)})
	}
}

func containerName(placement snapshot.Placement) string { return cmp.Or(placement.Container, "runner") }

func (l *Launcher) defaultPod(placement snapshot.Placement, account *corev1.ServiceAccount) corev1.PodTemplateSpec {
	container := corev1.Container{
		Name: containerName(placement), Image: l.Pods.Image, ImagePullPolicy: l.Pods.PullPolicy,
		VolumeMounts: []corev1.VolumeMount{{Name: sharedVolume, MountPath: layout.Share}},
		Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
			corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("64Mi"),
		}},
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
	}
	template := corev1.PodTemplateSpec{Spec: corev1.PodSpec{
		ServiceAccountName:            account.Name,
		TerminationGracePeriodSeconds: new(int64(l.StopTime() / time.Second)),
		EnableServiceLinks:            new(false),
		Volumes:                       []corev1.Volume{{Name: sharedVolume, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}},
	}}
	if !placement.Baseline {
		id := new(int64(layout.UID))
		template.Spec.SecurityContext = &corev1.PodSecurityContext{
			RunAsNonRoot: new(true), RunAsUser: id, RunAsGroup: id, FSGroup: id, SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		}
		container.SecurityContext = &corev1.SecurityContext{AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}}}
	}
	if account.Annotations["azure.workload.identity/client-id"] != "" {
		template.Labels = map[string]string{"azure.workload.identity/use": "true"}
	}

	bootstrap := container
	bootstrap.Name, bootstrap.Command = bootstrapName, []string{l.Executable, runner.InstallCommand}
	template.Spec.InitContainers, template.Spec.Containers = []corev1.Container{bootstrap}, []corev1.Container{container}
	return template
}
