package terraform

import (
	"cmp"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
	"holdfast.dev/holdfast/controller/internal/kind"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
)

const (
	runnerSpec     = "spec.runnerPodTemplate.spec"
	mainContainer  = "tf-runner"
	defaultAccount = "tf-runner"
)

// runnerPod is what runnerPodTemplate.spec may contain.
type runnerPod struct {
	Env     []corev1.EnvVar        `json:"env,omitempty"`
	EnvFrom []corev1.EnvFromSource `json:"envFrom,omitempty"`

	Image           string                      `json:"image,omitempty"`
	VolumeMounts    []corev1.VolumeMount        `json:"volumeMounts,omitempty"`
	SecurityContext *corev1.SecurityContext     `json:"securityContext,omitempty"`
	Resources       corev1.ResourceRequirements `json:"resources,omitzero"`

	NodeSelector      map[string]string   `json:"nodeSelector,omitempty"`
	Affinity          *corev1.Affinity    `json:"affinity,omitempty"`
	Tolerations       []corev1.Toleration `json:"tolerations,omitempty"`
	Volumes           []corev1.Volume     `json:"volumes,omitempty"`
	InitContainers    []corev1.Container  `json:"initContainers,omitempty"`
	HostAliases       []corev1.HostAlias  `json:"hostAliases,omitempty"`
	PriorityClassName string              `json:"priorityClassName,omitempty"`
}

// translateRunner gives a run a pod of its own as soon as any field describes one.
func (t *translator) translateRunner() {
	placement := &t.Inputs.Placement
	placement.ServiceAccount = cmp.Or(t.from.ServiceAccountName, defaultAccount)
	placement.AccountOptional = true
	placement.Container = mainContainer
	t.CheckEnv = checkVariable

	template := ptr.Deref(t.from.RunnerPodTemplate, terraformv1.RunnerPodTemplate{})
	var pod runnerPod
	if template.Spec != nil {
		kind.Decode(&t.Spec, runnerSpec, template.Spec.Raw, &pod)
	}
	t.AddEnvFrom(runnerSpec+".envFrom", pod.EnvFrom)
	// Only the variables that the controller cannot resolve stay in the pod.
	pod.EnvFrom = nil
	pod.Env = t.AddEnv(runnerSpec+".env", pod.Env)

	hasMetadata := len(template.Metadata.Labels)+len(template.Metadata.Annotations) > 0
	if placement.Pod || hasMetadata || !equality.Semantic.DeepEqual(pod, runnerPod{}) {
		patch, _ := json.Marshal(pod.template(template.Metadata)) // It was decoded from JSON.
		placement.Pod, placement.Patches = true, []json.RawMessage{patch}
	}
}

// template makes the pod template. It adds the two volumes of tofu-controller's pods, which init containers may mount.
func (pod runnerPod) template(metadata terraformv1.RunnerPodMetadata) corev1.PodTemplateSpec {
	for _, mount := range []corev1.VolumeMount{{Name: "home", MountPath: tofuopts.Home}, {Name: "temp", MountPath: "/tmp"}} {
		if !slices.ContainsFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name }) {
			emptyDir := corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}
			pod.Volumes = append(pod.Volumes, corev1.Volume{Name: mount.Name, VolumeSource: emptyDir})
		}
		if !slices.ContainsFunc(pod.VolumeMounts, func(m corev1.VolumeMount) bool { return m.MountPath == mount.MountPath }) {
			pod.VolumeMounts = append(pod.VolumeMounts, mount)
		}
	}
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: metadata.Labels, Annotations: metadata.Annotations},
		Spec: corev1.PodSpec{
			Containers: []corev1.Container{{
				Name: mainContainer, Image: pod.Image, VolumeMounts: pod.VolumeMounts, SecurityContext: pod.SecurityContext, Resources: pod.Resources,
				Env: append(pod.Env, corev1.EnvVar{Name: "HOME", Value: tofuopts.Home}),
			}},
			InitContainers: pod.InitContainers, Volumes: pod.Volumes, HostAliases: pod.HostAliases,
			NodeSelector: pod.NodeSelector, Affinity: pod.Affinity, Tolerations: pod.Tolerations, PriorityClassName: pod.PriorityClassName,
		},
	}
}

// checkVariable refuses the variables that would take a run out of the operator's hands.
func checkVariable(name string) error {
	switch {
	case strings.HasPrefix(name, "TF_CLI_ARGS"):
		return errors.New("would set flags of the commands, the destroy included. Use the spec's own fields, " +
			"or a StackOperation for -replace, -refresh-only or one update of some targets")
	case name == "TF_WORKSPACE":
		return errors.New("would choose another state. Use spec.workspace")
	case name == "TF_DATA_DIR":
		return errors.New("is set by the worker, to a folder of the run's own. Remove it")
	}
	return nil
}

var backendCredential = regexp.MustCompile(`token|password|credentials|certificate|username|^client_|(access|secret)_key|secret$`)

// isInput picks out the TF_VAR_ variables, and the backend settings that are not credentials.
func isInput(scope, name string) bool {
	return scope == "" && strings.HasPrefix(name, "TF_VAR_") || scope == tofuopts.BackendSetting && !backendCredential.MatchString(name)
}
