package activities

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// metadataLabel is what the chart's cluster-wide policies select a run's pod by.
const metadataLabel = "holdfast.dev/cloud-metadata"

// metadataOff keeps an SDK that finds no credentials from asking the metadata service for the
// node's. It guards against a slip, not against a program that means to. Azure's have no such variable.
var metadataOff = map[string]string{
	"AWS_EC2_METADATA_DISABLED":           "true",
	"ALIBABA_CLOUD_ECS_METADATA_DISABLED": "true",
	"NO_GCE_CHECK":                        "true",
	// Google's SDK for Go, and so its providers, can only be sent elsewhere, which holds for Node's too. Their error quotes the name.
	"GCE_METADATA_HOST": "cloud-metadata-is-off.invalid",
}

// metadataSwitches returns the variables that the job's processes get over any others.
func (n needs) metadataSwitches() map[string]string {
	if n.metadata {
		return nil
	}
	return metadataOff
}

// closeMetadata covers every container, since init containers and sidecars sign in to clouds too.
func closeMetadata(pod *corev1.Pod) {
	metav1.SetMetaDataLabel(&pod.ObjectMeta, metadataLabel, "closed")
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			env := slices.DeleteFunc(containers[i].Env, func(variable corev1.EnvVar) bool { return metadataOff[variable.Name] != "" })
			for _, name := range slices.Sorted(maps.Keys(metadataOff)) {
				env = append(env, corev1.EnvVar{Name: name, Value: metadataOff[name]})
			}
			containers[i].Env = env
		}
	}
}
