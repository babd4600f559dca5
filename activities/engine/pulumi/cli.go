package pulumi

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/blang/semver"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/pulumiopts"
)

var minVersion = semver.MustParse(pulumiopts.MinVersion)

// whichImage ends a message that blames the run's image.
const whichImage = "That is the image which spec.workspaceTemplate names, or else the pool's."

// cli is the auto.PulumiCommand through which every command goes. Unlike the Automation API's own, it has a clean
// environment, stops the CLI gently enough to leave no lock, and returns errors that give the cause rather than all
// that was printed.
type cli struct {
	job     *engine.Job
	path    string
	env     map[string]string
	version semver.Version
	// wasKilled says that a command has died of a signal.
	wasKilled bool
}

func newCLI(ctx context.Context, job *engine.Job, backendURL string) (*cli, error) {
	path, err := exec.LookPath("pulumi")
	if err != nil {
		return nil, contract.Problemf(contract.ReasonWorkspaceFailed, "The run's image has no pulumi on its PATH. "+whichImage)
	}
	fixed := map[string]string{
		"PULUMI_HOME":              filepath.Join(job.Env["HOME"], ".pulumi"),
		"PULUMI_BACKEND_URL":       backendURL,
		"PULUMI_SKIP_UPDATE_CHECK": "true",
		"PULUMI_AUTOMATION_API":    "true",
		// Without this, a workspace with no stack file gives the stack a new passphrase salt, and silently turns a KMS stack
		// into a passphrase stack.
		"PULUMI_FALLBACK_TO_STATE_SECRETS_MANAGER": "true",
	}
	env := map[string]string{}
	if job.Installed != "" {
		// Poetry names an environment by the project's path, which all objects of a namespace may share.
		env["POETRY_VIRTUALENVS_PATH"] = storeOf(job).Annex()
	}
	for _, layer := range []map[string]string{job.Environment(), fixed} {
		maps.Copy(env, layer)
	}
	// A spec cannot set these, but a Secret read again for a destroy, or an init container, could.
	maps.DeleteFunc(env, func(name, _ string) bool { return strings.HasPrefix(name, "PULUMI_OPTION_") })
	c := &cli{job: job, path: path, env: env}
	if err := c.checkVersion(ctx); err != nil {
		return nil, err
	}
	job.Observer.Version(pulumiopts.Engine, c.version.String())
	return c, nil
}

// checkVersion asks each build of the CLI once, and remembers its answer in the cache.
func (c *cli) checkVersion(ctx context.Context) error {
	info, err := os.Stat(c.path)
	if err != nil {
		return err
	}
	memo := filepath.Join(c.job.Cache, fmt.Sprintf("pulumi-version-%x-%x", info.Size(), info.ModTime().UnixNano()))
	remembered, _ := os.ReadFile(memo)
	if c.version, err = semver.ParseTolerant(string(remembered)); err != nil || c.version.LT(minVersion) {
		printed, err := c.run(ctx, nil, "version")
		if err != nil {
			return setupFailed("Cannot run pulumi", err)
		}
		if c.version, err = semver.ParseTolerant(printed); err != nil {
			return setupFailed("Cannot tell pulumi's version", err)
		}
		_ = os.WriteFile(memo, []byte(printed), 0o600) // The memo only saves time.
	}
	if c.version.LT(minVersion) {
		return contract.Problemf(contract.ReasonEngineTooOld,
			"The run's image has pulumi %s, and Holdfast needs %s or later. "+whichImage, c.version, minVersion)
	}
	return nil
}

// Version implements auto.PulumiCommand.
func (c *cli) Version() semver.Version { return c.version }

// unneeded has an empty answer for each command that the Automation API runs around an operation. Each would cost a
// process, and its failure would be taken for the operation's. None is needed: every command names its stack, and
// outputs come from the state.
var unneeded = map[string]string{"stack select": "", "stack history": "[]", "stack output": "{}"}

// Run implements auto.PulumiCommand.
func (c *cli) Run(
	ctx context.Context, _ string, stdin io.Reader, stdout, stderr []io.Writer, env []string, args ...string,
) (string, string, int, error) {
	command := strings.Join(args[:min(2, len(args))], " ")
	if answer, ok := unneeded[command]; ok {
		return answer, "", 0, nil
	}

	var out bytes.Buffer
	var errOut engine.Tail
	if len(stdout) == 0 {
		stdout = []io.Writer{&out}
	}
	args, options := offCommandLine(c.job.Observer.Masker(), args)
	cmd := exec.Command(c.path, append([]string{"--non-interactive", "--color=never"}, args...)...) // Job.Command stops it.
	cmd.Dir, cmd.Env, cmd.Stdin = c.job.Dir, slices.Concat(engine.Environ(c.env), env, options), stdin
	if command == "stack init" {
		// This command is small and starts no plugin, so less garbage collection saves time for a few more MiB.
		cmd.Env = append(cmd.Env, "GOGC=400")
	}
	cmd.Stdout, cmd.Stderr = io.MultiWriter(stdout...), io.MultiWriter(append(slices.Clone(stderr), &errOut)...)

	readOnly := command == "stack export" || args[0] == verbImport && slices.Contains(args, "--preview-only") ||
		slices.Contains([]string{"version", "config", "preview", "install", "org", "whoami"}, args[0])
	if err := c.job.Command(ctx, cmd, !readOnly); err != nil {
		c.wasKilled = c.wasKilled || errors.Is(err, engine.ErrCrashed)
		if err = classify(err, errOut.String()); !classified(err) && command != "stack init" {
			err = cmp.Or(unreadable(args, errOut.String()), err)
		}
		return "", "", cmd.ProcessState.ExitCode(), &commandError{err}
	}
	return out.String(), "", 0, nil
}

// run runs a command directly. It is for those that the Automation API lacks, or would pass a secret as an argument.
func (c *cli) run(ctx context.Context, stdin io.Reader, args ...string) (string, error) {
	stdout, _, _, err := c.Run(ctx, "", stdin, nil, nil, nil, args...)
	return stdout, cause(err)
}
