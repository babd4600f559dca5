package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"k8s.io/apimachinery/pkg/util/wait"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/filetree"
	"holdfast.dev/holdfast/internal/layout"
	"holdfast.dev/holdfast/internal/runnerapi"
)

const (
	// podLock is locked by the runner for as long as it lives, and contains its pid.
	podLock = layout.Share + "/holdfast/runner.pid"
	// runnerWait is how long a pod waits for its runner to be started, by a worker that may have died.
	runnerWait  = 2 * time.Minute
	runnerCheck = 50 * time.Millisecond
)

// Install is runnerapi.InstallCommand. It copies the running binary into the pod's shared volume. The folders are open to
// all, as each container may run as a different user.
func Install() error {
	syscall.Umask(0)
	self, err := os.Executable()
	if err != nil {
		return err
	}
	uids := []int{os.Getuid()}
	if uid, err := strconv.Atoi(os.Getenv(runnerapi.PodUser)); err == nil {
		uids = append(uids, uid)
	}
	paths := layout.Paths{Share: layout.Share}
	return errors.Join(
		os.MkdirAll(paths.Own(), 0o777),
		os.MkdirAll(paths.Workspace(), 0o777),
		filetree.CopyFile(self, runnerapi.PodExecutable, 0o755),
		os.WriteFile(filepath.Join(paths.Share, runnerapi.PodPasswd), layout.Passwd(layout.TerraformHome, uids...), 0o644),
	)
}

// Idle is runnerapi.IdleCommand. It lasts as long as the pod's runner, so that the end of the container proves the end of
// the attempt. It passes an eviction on to the runner as an order to stop.
func Idle() error {
	evicted, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()
	var pid int
	_ = wait.PollUntilContextTimeout(evicted, runnerCheck, runnerWait, false, func(context.Context) (found bool, _ error) {
		text, _ := os.ReadFile(podLock) // The file is missing or empty until the runner has started.
		pid, _ = strconv.Atoi(string(text))
		return pid != 0, nil
	})
	if pid == 0 {
		return nil
	}
	context.AfterFunc(evicted, func() { _ = syscall.Kill(pid, syscall.SIGTERM) })
	if err := flock.New(podLock).Lock(); err != nil {
		return err
	}
	// The runner's last lines are still on their way out through the container.
	time.Sleep(time.Second)
	return nil
}

// MainInPod is runnerapi.PodCommand: Main, for a runner that Idle waits for.
func MainInPod(engines map[string]engine.Factory) error {
	_, _ = syscall.Setsid() // It fails if the container runtime has done it already.
	lock := flock.New(podLock)
	if err := errors.Join(lock.Lock(), os.WriteFile(podLock, []byte(strconv.Itoa(os.Getpid())), 0o600)); err != nil {
		return fmt.Errorf("announcing the runner: %w", err)
	}
	return errors.Join(Main(engines), lock.Unlock())
}
