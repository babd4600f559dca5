package tofu

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"maps"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/activities/engine/tofu/internal/failure"
	"holdfast.dev/holdfast/activities/engine/tofu/internal/locktext"
	"holdfast.dev/holdfast/activities/engine/tofu/internal/providercache"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
)

// cli runs the tofu or terraform executable in the module's folder.
type cli struct {
	job    *engine.Job
	chosen choice
	path   string
	env    map[string]string
	// backend is the backend's type, which decides what its errors say of a lock.
	backend string
	// withheld, if set, receives the errors that would otherwise go to the log.
	withheld io.Writer
	// hide, if set, is applied to a command's log and to its error.
	hide func(string) string
	// answer is what a command reads if it asks a question.
	answer string
}

func newCLI(job *engine.Job, inSpec tofuopts.CLI, env map[string]string) (*cli, error) {
	chosen := choose(job, inSpec)
	path, err := chosen.find()
	if err != nil {
		return nil, err
	}
	// A spec cannot set these, but a Secret read again for a destroy, or an init container, could.
	maps.DeleteFunc(env, func(name, _ string) bool {
		return strings.HasPrefix(name, "TF_CLI_ARGS") || name == "TF_WORKSPACE" || name == "TF_DATA_DIR"
	})
	env["TF_IN_AUTOMATION"], env["CHECKPOINT_DISABLE"] = "1", "1"

	return &cli{job: job, chosen: chosen, path: path, env: env}, nil
}

// read runs a command that takes no lock and writes nothing, and returns its output without logging it.
func (c *cli) read(ctx context.Context, args ...string) ([]byte, error) {
	return c.readWith(ctx, nil, nil, args...)
}

// readWith is read with more variables, and with an input. The command may write a file that nothing else needs.
func (c *cli) readWith(ctx context.Context, env map[string]string, input []byte, args ...string) ([]byte, error) {
	// The CLI's debug log has secrets, and would go to stderr and from there into the error.
	noDebugLog := map[string]string{"TF_LOG": "", "TF_LOG_CORE": "", "TF_LOG_PATH": "", "TF_LOG_PROVIDER": ""}
	cmd := exec.Command(c.path, args...) // Output stops it.
	cmd.Dir, cmd.Env, cmd.Stdin = c.job.Dir, engine.Environ(c.env, env, noDebugLog), bytes.NewReader(input)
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

// run runs a command that may take the lock. It logs the command's messages, and passes them to onMessage if that is
// set. An init uses the namespace's providers, unless the object has a plugin cache of its own.
func (c *cli) run(ctx context.Context, onMessage func(message), args ...string) error {
	if args[0] != "init" || c.job.Uncached || c.env["TF_PLUGIN_CACHE_DIR"] != "" {
		return c.runWith(ctx, nil, onMessage, args)
	}
	cache := providercache.Cache(filepath.Join(c.job.Cache, "providers"))
	origin := providercache.OriginOf(c.job.Root, c.job.Dir, c.env)
	return cache.Init(c.job.Dir, origin, func(env map[string]string) error { return c.runWith(ctx, env, onMessage, args) })
}

// runWith is run with more variables, and with no regard for the cache.
func (c *cli) runWith(ctx context.Context, env map[string]string, onMessage func(message), args []string) error {
	stdoutLog, stderrLog := c.job.Observer.Log(), c.job.Observer.Log()
	defer stdoutLog.Close()
	defer stderrLog.Close()

	out := &output{log: stdoutLog, withheld: c.withheld, hide: c.hide, onMessage: onMessage, provisioners: failure.Provisioners{}}
	stdout := &engine.Lines{Emit: out.add}
	var stderr engine.Tail
	cmd := exec.Command(c.path, args...) // Job.Command stops it.
	cmd.Dir, cmd.Env = c.job.Dir, engine.Environ(c.env, env)
	if c.answer != "" {
		cmd.Stdin = strings.NewReader(c.answer)
	}
	cmd.Stdout, cmd.Stderr = stdout, io.MultiWriter(stderrLog, &stderr)
	if c.hide != nil {
		cmd.Stderr = &stderr // The CLI wraps its errors, so they are logged once they are whole.
	}
	if command := c.takingAddresses(args); command != nil {
		// An address or an id may contain a secret, so the arguments go in a variable and not on the command line.
		cmd.Args = cmd.Args[:1+len(command)]
		cmd.Env = append(cmd.Env, "TF_CLI_ARGS_"+strings.Join(command, "_")+"="+shellWords(args[len(command):]))
	}
	err := c.job.Command(ctx, cmd, true)
	_ = stdout.Close()
	printed, ofBackend := fromFirstError(stderr.String()), stderr.String()
	if out.errors.Len() > 0 {
		printed, ofBackend = out.errors.String(), out.general.String()
	}
	if c.hide != nil {
		printed = c.hide(printed)
		_, _ = io.WriteString(cmp.Or[io.Writer](c.withheld, stderrLog), c.hide(stderr.String()))
	}
	locked := locktext.Parse(c.backend, args[0], ofBackend)
	if locked == nil && locktext.MayLeaveLock(ofBackend) && !slices.Contains(args, "-lock=false") {
		c.job.Observer.LockInDoubt()
	}
	return classify(err, printed, locked)
}

// takingAddresses returns the words that name the command, if its arguments have addresses that are not the spec's.
func (c *cli) takingAddresses(args []string) []string {
	switch {
	case args[0] == "import", args[0] == "plan" && c.job.StackOperation != nil:
		return args[:1]
	case args[0] == "state" && (args[1] == "rm" || args[1] == "mv"):
		return args[:2]
	}
	return nil
}

// shellWords quotes words for a TF_CLI_ARGS variable, which the CLI splits as a shell would.
func shellWords(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return strings.Join(quoted, " ")
}

// withholdErrors keeps errors out of the log until flush is called. An error may repeat a sensitive value that the
// apply has just made, which cannot be masked until the state has been read.
func (c *cli) withholdErrors() (flush func(), err error) {
	kept, err := os.CreateTemp(c.job.Scratch, "errors")
	if err != nil {
		return nil, err
	}
	c.withheld = kept
	return func() {
		c.withheld = nil
		log := c.job.Observer.Log()
		_, _ = io.Copy(log, io.NewSectionReader(kept, 0, math.MaxInt64)) // The log is not worth a failure.
		_, _, _ = log.Close(), kept.Close(), os.Remove(kept.Name())
	}, nil
}
