package activities

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"holdfast.dev/holdfast/activities/runner"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/layout"
	"holdfast.dev/holdfast/internal/ledger"
	"holdfast.dev/holdfast/internal/mask"
)

const (
	// podStartLimit allows for the pull of a large image.
	podStartLimit = 10 * time.Minute
	// scheduleLimit is long enough for an autoscaler to notice. The retry finds its node.
	scheduleLimit = 30 * time.Second
	podPoll       = 250 * time.Millisecond
)

// hopeless are the reasons for which a container waits until someone steps in.
var hopeless = []string{"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "CreateContainerConfigError", "CreateContainerError"}

// podSite is a runner in a pod of its own, which the worker talks to through the
// API server. The pod has no owner, or a foreground deletion would take the destroy's with it.
type podSite struct {
	launcher *Launcher
	pod      *corev1.Pod
	hangUp   context.CancelFunc
}

func (l *Launcher) startPod(ctx context.Context, object contract.ObjectRef, job needs, account *corev1.ServiceAccount, stage func(string)) (*Child, error) {
	if l.Pods.Image == "" {
		return nil, contract.Problemf(contract.ReasonWorkspaceFailed,
			"The run needs a pod of its own, for its isolation, pod template or service account, and this worker has no --runner-image to make one.")
	}
	pod, err := l.podFor(object, job, account)
	if err != nil {
		return nil, err
	}
	if err := l.Cluster.Create(ctx, pod); err != nil {
		return nil, refusal("create the run's pod", err)
	}
	s, container := &podSite{launcher: l, pod: pod, hangUp: func() {}}, containerName(job.Placement)
	stage("Starting the pod " + pod.Name)
	child := &Child{site: s, stopTime: l.StopTime()}
	if err = s.awaitRunning(ctx, container); err == nil {
		err = s.exec(ctx, container, child)
	}
	if err != nil {
		s.vacate(answered)
		return nil, err
	}
	child.Holder = ledger.Holder{
		Node: pod.Spec.NodeName, Namespace: pod.Namespace, Pod: pod.Name, PodUID: string(pod.UID), Container: container, Host: hostnameOf(pod),
	}
	return child, nil
}

func hostnameOf(pod *corev1.Pod) string {
	if pod.Spec.HostNetwork {
		return pod.Spec.NodeName
	}
	return cmp.Or(pod.Spec.Hostname, pod.Name)
}

func (s *podSite) awaitRunning(ctx context.Context, container string) error {
	err := wait.PollUntilContextTimeout(ctx, podPoll, podStartLimit, false, func(ctx context.Context) (bool, error) {
		if err := s.launcher.Cluster.Get(ctx, client.ObjectKeyFromObject(s.pod), s.pod); err != nil {
			return false, err
		}
		if cause := cannotStart(s.pod); cause != "" {
			return false, contract.Problemf(contract.ReasonWorkspaceFailed, "The run's pod cannot start: %s", contract.Clip(mask.Plain(cause), 2048))
		}
		return slices.ContainsFunc(s.pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.Name == container && c.State.Running != nil }), nil
	})
	if wait.Interrupted(err) && ctx.Err() == nil {
		return contract.Problemf(contract.ReasonWorkspaceFailed,
			"The run's pod did not start within %s. Its events say why: kubectl events -n %s --for pod/%s", podStartLimit, s.pod.Namespace, s.pod.Name)
	}
	return err
}

// cannotStart says why a pod will not run, or nothing if it still may.
func cannotStart(pod *corev1.Pod) string {
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if w := c.State.Waiting; w != nil && slices.Contains(hopeless, w.Reason) {
			return fmt.Sprintf("container %s: %s: %s", c.Name, w.Reason, w.Message)
		}
		if t := c.State.Terminated; t != nil && t.ExitCode != 0 {
			return strings.TrimSpace(fmt.Sprintf("container %s exited with %d (%s) %s", c.Name, t.ExitCode, t.Reason, t.Message))
		}
	}
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable && time.Since(c.LastTransitionTime.Time) > scheduleLimit {
			return "it is unschedulable: " + c.Message
		}
	}
	if pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded {
		return strings.TrimSpace("it has ended. " + pod.Status.Reason + " " + pod.Status.Message)
	}
	return ""
}

// exec starts the runner in the pod. When the stream breaks, as with the worker's
// death, the runner's stdin ends and it stops as it would on a worker.
func (s *podSite) exec(ctx context.Context, container string, child *Child) error {
	config := rest.CopyConfig(s.launcher.Config)
	config.Timeout = 0
	config.WrapTransport = nil // The worker's wrapper repeats a refused request, and a stream's transport serves only one.
	address, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return err
	}
	address = address.JoinPath("api/v1/namespaces", s.pod.Namespace, "pods", s.pod.Name, "exec")
	address.RawQuery = url.Values{"container": {container}, "command": {runner.PodExecutable, runner.PodCommand}, "stdin": {"true"}, "stdout": {"true"}}.Encode()
	executor, err := remotecommand.NewSPDYExecutor(config, "POST", address)
	if err != nil {
		return err
	}

	stdin, toRunner := io.Pipe()
	fromRunner, stdout := io.Pipe()
	streaming, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	child.stdin, child.stdout = toRunner, fromRunner
	s.hangUp = func() {
		hangUp()
		_ = fromRunner.Close()
	}
	go func() {
		err := executor.StreamWithContext(streaming, remotecommand.StreamOptions{Stdin: stdin, Stdout: stdout})
		if err != nil && !errors.Is(err, context.Canceled) {
			s.launcher.Log.Error(err, "Lost the runner in a pod", "namespace", s.pod.Namespace, "pod", s.pod.Name)
		}
		_, _ = toRunner.Close(), stdout.Close() // Closing the end that is read would be logged as an error.
	}()
	return nil
}

func (s *podSite) furnish(job *runner.Job) error {
	job.Settings, job.Paths, job.InPod = s.launcher.Settings, layout.Fixed(job.Inputs.Engine), true
	if job.Paths.Home != layout.PulumiHome {
		job.ImageHome = layout.PulumiHome // The worker's image has its home there, if that is what the pod runs.
	}
	job.Env = podEnvironment(s.launcher.PassEnv)
	for _, container := range s.pod.Spec.Containers {
		for _, variable := range container.Env {
			if variable.ValueFrom != nil && variable.ValueFrom.SecretKeyRef != nil {
				job.SecretEnv = append(job.SecretEnv, variable.Name)
			}
		}
		job.BulkSecretEnv = job.BulkSecretEnv || container.Name == containerName(job.Inputs.Placement) && lacksSecretCopies(container)
	}
	// A folder of the worker's would here be one of the pod's, and vanish with it.
	if job.Settings.DefaultBackend = forNamespace(job.Settings.DefaultBackend, contract.ObjectRef{Namespace: s.pod.Namespace}); strings.HasPrefix(job.Settings.DefaultBackend, "file:") {
		job.Settings.DefaultBackend = ""
	}
	return nil
}

func (*podSite) explain(string) string { return "" }

func (s *podSite) kill() {
	s.delete()
	s.hangUp()
}

// vacate leaves the pod of a runner that fell silent: it may still be stopping, and
// the next attempt will want to see that it has.
func (s *podSite) vacate(how ending) (ended bool) {
	s.hangUp()
	if how != silent {
		s.delete()
	}
	return how != silent
}

func (s *podSite) delete() {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	if err := s.launcher.Cluster.Delete(ctx, s.pod, client.GracePeriodSeconds(1)); client.IgnoreNotFound(err) != nil {
		s.launcher.Log.Error(err, "Cannot delete a run's pod; the sweep will", "namespace", s.pod.Namespace, "pod", s.pod.Name)
	}
}
