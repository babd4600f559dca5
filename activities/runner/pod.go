package runner

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"github.com/joho/godotenv"
	"golang.org/x/sys/unix"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/filetree"
	"holdfast.dev/holdfast/internal/layout"
	"holdfast.dev/holdfast/internal/sandbox"
	"holdfast.dev/holdfast/internal/snapshot"
)

// A run's own pod has the worker's binary copied into a shared volume by
// InstallCommand, and is kept alive by IdleCommand while the worker runs PodCommand
// in it. Were the runner the container's own process, its results would be in the pod's log.
const (
	InstallCommand = "runner-install"
	IdleCommand    = "runner-idle"
	PodCommand     = "runner-in-pod"

	// The volume is at layout.Share. The files that init containers may write have the
	// paths that they have under the Pulumi Kubernetes Operator.
	PodExecutable = layout.Share + "/holdfast/worker"
	PodEnvFile    = layout.Share + "/.env"
	// PodPasswd is a passwd file, by its path in the volume, that gives the home of tofu-controller's
	// pods to the pod's user, and to the one that the variable PodUser may name.
	PodPasswd = "holdfast/passwd"
	PodUser   = "HOLDFAST_USER"
	// PodSecretPrefix starts the name of the copy that a pod has of each variable from a whole Secret.
	PodSecretPrefix = "HOLDFAST_FROM_SECRET_"
	// podLock is held by the runner for as long as it lives, and holds its pid.
	podLock = layout.Share + "/holdfast/runner.pid"

	// podPatience is how long a pod waits for a worker that may have died.
	podPatience = 2 * time.Minute
)

// Install copies the running binary into the shared volume. The folders are open
// to all, as each container may run as a different user.
func Install() error {
	syscall.Umask(0)
	self, err := os.Executable()
	if err != nil {
		return err
	}
	uids := []int{os.Getuid()}
	if uid, err := strconv.Atoi(os.Getenv(PodUser)); err == nil {
		uids = append(uids, uid)
	}
	paths := layout.Paths{Share: layout.Share}
	return errors.Join(os.MkdirAll(paths.Own(), 0o777), os.MkdirAll(paths.Workspace(), 0o777), filetree.CopyFile(self, PodExecutable, 0o755),
		os.WriteFile(filepath.Join(paths.Share, PodPasswd), layout.Passwd(layout.TerraformHome, uids...), 0o644))
}

// Idle lasts as long as the pod's runner, so that the end of the container proves
// the end of the attempt. It passes an eviction on as an order to stop.
func Idle() error {
	evicted, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()
	var pid int
	for deadline := time.Now().Add(podPatience); pid == 0; time.Sleep(50 * time.Millisecond) {
		if evicted.Err() != nil || time.Now().After(deadline) {
			return nil
		}
		text, _ := os.ReadFile(podLock)
		pid, _ = strconv.Atoi(string(text))
	}
	context.AfterFunc(evicted, func() { _ = syscall.Kill(pid, syscall.SIGTERM) })
	if err := flock.New(podLock).Lock(); err != nil {
		return err
	}
	// The runner's last words are still on their way out through the container.
	time.Sleep(time.Second)
	return nil
}

// MainInPod is Main, for a runner that Idle waits for.
func MainInPod(engines map[string]engine.Factory) error {
	_, _ = syscall.Setsid() // It fails if the container runtime has done it already.
	lock := flock.New(podLock)
	if err := errors.Join(lock.Lock(), os.WriteFile(podLock, []byte(strconv.Itoa(os.Getpid())), 0o600)); err != nil {
		return fmt.Errorf("announcing the runner: %w", err)
	}
	return errors.Join(Main(engines), lock.Unlock())
}

// takeInPod adds to the inputs what only the pod has.
func (t *task) takeInPod() error {
	if !t.InPod {
		return nil
	}
	err := errors.Join(t.readEnvFile(), t.readConfigFiles())
	t.takeOverlay()
	t.concealInputs(t.reporter.masker)
	return err
}

// takeOverlay frees the workspace's path. The folder is moved aside and not removed, as a volume may be
// mounted within it. It stays if it is itself a volume, or holds a local source.
func (t *task) takeOverlay() {
	t.overlay = t.Paths.Workspace()
	aside := filepath.Join(t.Paths.Own(), "overlay")
	if (t.Source == nil || !sandbox.Within(t.Source.Local, t.overlay)) && os.Rename(t.overlay, aside) == nil {
		t.overlay = aside
	}
}

// readEnvFile adds what init containers exported, which beats all other variables.
func (t *task) readEnvFile() error {
	exported, err := godotenv.Read(PodEnvFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		// Its error would quote the file.
		return contract.Problemf(contract.ReasonWorkspaceFailed, "An init container wrote %s, but not as lines of NAME=value.", PodEnvFile)
	}
	t.Inputs.Env = append(t.Inputs.Env, snapshot.Binding{Values: exported, Secret: true})
	return nil
}

// readConfigFiles replaces the paths in config values with the pod's files.
func (t *task) readConfigFiles() error {
	for _, binding := range t.Inputs.Config {
		for name, path := range binding.Values {
			if !binding.FromFile {
				continue
			}
			content, err := os.ReadFile(path)
			if err != nil {
				return contract.Problemf(contract.ReasonWorkspaceFailed, "Cannot read the config key %q from the pod: %v.", name, err)
			}
			binding.Values[name] = string(content)
		}
	}
	return nil
}

// findPodFolders keeps the home that the pod gives its user, since the image may have put tools there.
// A pod with a read-only root, and no volume for its home or /tmp, gets them in the shared one.
func (t *task) findPodFolders() {
	spare := layout.Beneath(t.Paths.Own())
	if t.Paths.Home = os.Getenv("HOME"); t.Paths.Home == "" || t.Paths.Home == "/" {
		t.Paths.Home = spare.Home
	} else if _ = os.MkdirAll(t.Paths.Home, 0o700); !writable(t.Paths.Home) {
		t.Paths.Home, t.ImageHome = spare.Home, t.Paths.Home
	}
	if t.ImageHome == t.Paths.Home || unix.Access(t.ImageHome, unix.R_OK|unix.X_OK) != nil {
		t.ImageHome = ""
	}
	if !writable(t.Paths.Tmp) {
		t.Paths.Tmp = spare.Tmp
	}
}
