package tofu

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
)

// cli runs the tofu or terraform executable in the module's folder.
type cli struct {
	job  *engine.Job
	path string
	env  map[string]string
	// providers is the namespace's cache of them, if the CLI uses it.
	providers string
	// withheld, if set, takes the errors that would go to the log.
	withheld io.Writer
}

func newCLI(job *engine.Job, wanted tofuopts.CLI, env map[string]string) (*cli, error) {
	path, err := findCLI(wanted)
	if err != nil {
		return nil, err
	}
	// Only OpenTofu locks the cache, which runs share.
	var providers string
	if cache := filepath.Join(job.Cache, "tofu-providers"); filepath.Base(path) == "tofu" && env["TF_PLUGIN_CACHE_DIR"] == "" && os.MkdirAll(cache, 0o700) == nil {
		env["TF_PLUGIN_CACHE_DIR"], env["TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE"] = cache, "true"
		providers = cache
	}
	// A spec cannot set these, but a Secret read again for a destroy, or an init container, could.
	maps.DeleteFunc(env, func(name, _ string) bool {
		return strings.HasPrefix(name, "TF_CLI_ARGS") || name == "TF_WORKSPACE" || name == "TF_DATA_DIR"
	})
	env["TF_IN_AUTOMATION"], env["CHECKPOINT_DISABLE"] = "1", "1"

	return &cli{job: job, path: path, env: env, providers: providers}, nil
}

// read runs a command that takes no lock and writes nothing, and returns its output without logging it.
func (c *cli) read(ctx context.Context, args ...string) ([]byte, error) {
	// The CLI's debug log has secrets, and would go to stderr and from there into the error.
	noDebugLog := map[string]string{"TF_LOG": "", "TF_LOG_CORE": "", "TF_LOG_PATH": "", "TF_LOG_PROVIDER": ""}
	cmd := exec.Command(c.path, args...) // Output stops it.
	cmd.Dir, cmd.Env = c.job.Dir, engine.Environ(c.env, noDebugLog)
	return engine.Output(ctx, cmd)
}

// showPlan decodes a saved plan, keeping every digit of its numbers.
func (c *cli) showPlan(ctx context.Context, file string) (*tfjson.Plan, error) {
	printed, err := c.read(ctx, "show", "-json", "-no-color", file)
	if err != nil {
		return nil, err
	}
	var p tfjson.Plan
	p.UseJSONNumber(true)
	// A wrapper around the CLI may print more after the plan, which a decoder ignores.
	if err := json.NewDecoder(bytes.NewReader(printed)).Decode(&p); err != nil {
		return nil, err
	}
	return &p, p.Validate()
}

// message is one line of what a command prints under -json.
type message struct {
	Text       string            `json:"@message"`
	Type       string            `json:"type"`
	Diagnostic tfjson.Diagnostic `json:"diagnostic"`
	Hook       struct {
		Resource struct {
			Address string `json:"addr"`
		} `json:"resource"`
		Action string `json:"action"`
		ID     string `json:"id_value"`
		// Output is a line that a provisioner has printed.
		Output string `json:"output"`
	} `json:"hook"`
}

// run runs a command that may take the lock, and passes its messages to hear, if that is set.
func (c *cli) run(ctx context.Context, hear func(message), args ...string) error {
	stdoutLog, stderrLog := c.job.Observer.Log(), c.job.Observer.Log()
	defer stdoutLog.Close()
	defer stderrLog.Close()

	var diagnostics []string
	var last message
	stdout := &engine.Lines{Emit: func(line string) {
		var m message
		if json.Unmarshal([]byte(line), &m) != nil {
			m.Text = line
		}
		log, text := io.Writer(stdoutLog), m.Text
		switch {
		case m.Diagnostic.Severity == tfjson.DiagnosticSeverityError:
			log, diagnostics = cmp.Or(c.withheld, log), append(diagnostics, describe(m.Diagnostic))
		case m.Type == "provision_progress" && last.Type == m.Type && last.Hook.Resource == m.Hook.Resource:
			text = "    " + m.Hook.Output // With the address before each line, a wrapped secret would not be found.
		}
		_, _ = fmt.Fprintln(log, text)
		last = m
		if hear != nil {
			hear(m)
		}
	}}
	var stderr engine.Tail
	cmd := exec.Command(c.path, args...) // Job.Command stops it.
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = c.job.Dir, engine.Environ(c.env), stdout, io.MultiWriter(stderrLog, &stderr)
	if args[0] == "import" { // An address or an id may hold a secret.
		cmd.Args, cmd.Env = cmd.Args[:2], append(cmd.Env, "TF_CLI_ARGS_import="+shellWords(args[1:]))
	}
	err := c.job.Command(ctx, cmd, true)
	_ = stdout.Close()
	printed := cmp.Or(strings.Join(diagnostics, "\n"), stderr.String())
	if lockInDoubtPattern.MatchString(printed) && parseLock(printed) == nil && !slices.Contains(args, "-lock=false") {
		c.job.Observer.LockInDoubt()
	}
	return classify(err, printed)
}

func shellWords(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return strings.Join(quoted, " ")
}

// withholdErrors keeps errors from the log until its result is called. They may repeat
// a sensitive value that an apply has made, which only the state will tell of.
func (c *cli) withholdErrors() (release func()) {
	var kept strings.Builder
	c.withheld = &kept
	return func() {
		c.withheld = nil
		log := c.job.Observer.Log()
		defer log.Close()
		_, _ = io.WriteString(log, kept.String())
	}
}

// locking runs a command, and again after releasing a lock that is known to be dead.
func (e *Engine) locking(ctx context.Context, hear func(message), args ...string) error {
	err := e.cli.run(ctx, hear, args...)
	locked, isLocked := errors.AsType[*engine.LockedError](err)
	if !isLocked || len(locked.Locks) == 0 || !locked.Breakable(e.job) && locked.Locks[0].ID != e.options.BreakLock {
		return err
	}
	// It releases the lock only if that still has this id.
	e.job.Observer.Stage("Releasing the lock " + locked.Locks[0].ID)
	if err := e.cli.run(ctx, nil, "force-unlock", "-no-color", "-force", "--", locked.Locks[0].ID); err != nil {
		return fmt.Errorf("cannot release the lock %s: %s", locked.Locks[0].ID, err.Error())
	}
	return e.cli.run(ctx, hear, args...)
}

// clearDeadLock takes the lock of a blank state and gives it back, so that a killed first apply leaves none for the next object.
// Of the commands that lock, untaint needs no provider, and writes nothing if it finds no resource.
func (e *Engine) clearDeadLock(ctx context.Context) error {
	if !e.selected {
		return nil
	}
	e.job.Observer.Stage("Checking that no lock is left")
	err := e.locking(ctx, nil, "untaint", "-no-color", "-allow-missing", "-ignore-remote-version", e.lockTimeout(), "terraform_data.none")
	if _, anothers := errors.AsType[*engine.LockedError](err); anothers {
		return nil // With nothing to destroy, there is nothing to wait for.
	}
	return failed(tofuopts.PlanFailed, "", err)
}

func (e *Engine) lockTimeout() string { return "-lock-timeout=" + e.options.LockTimeout.String() }
