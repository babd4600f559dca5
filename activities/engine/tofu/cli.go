package tofu

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"holdfast.dev/holdfast/activities/engine"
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

	// general has the errors that belong to no part of the module. The others may quote another stack's lock.
	var diagnostics, general []string
	var last message
	stdout := &engine.Lines{Emit: func(line string) {
		var m message
		if json.Unmarshal([]byte(line), &m) != nil {
			m.Text = line
		}
		log, text := io.Writer(stdoutLog), m.Text
		switch {
		case m.Diagnostic.Severity == tfjson.DiagnosticSeverityError:
			log = cmp.Or(c.withheld, log)
			diagnostics = append(diagnostics, describe(m.Diagnostic))
			if m.Diagnostic.Address == "" && m.Diagnostic.Range == nil {
				general = append(general, describe(m.Diagnostic))
			}
		case m.Diagnostic.Severity == tfjson.DiagnosticSeverityWarning:
			log, text = cmp.Or(c.withheld, log), "Warning: "+describe(m.Diagnostic)
		case m.Type == "provision_progress" && last.Type == m.Type && last.Hook.Resource == m.Hook.Resource:
			// The address is left out: between the lines of a wrapped secret, it would keep the masker from finding that.
			text = "    " + m.Hook.Output
		}
		_, _ = fmt.Fprintln(log, text)
		last = m
		if onMessage != nil {
			onMessage(m)
		}
	}}
	var stderr engine.Tail
	cmd := exec.Command(c.path, args...) // Job.Command stops it.
	cmd.Dir, cmd.Env = c.job.Dir, engine.Environ(c.env, env)
	if c.answer != "" {
		cmd.Stdin = strings.NewReader(c.answer)
	}
	cmd.Stdout, cmd.Stderr = stdout, io.MultiWriter(stderrLog, &stderr)
	if args[0] == "import" {
		// An address or an id may contain a secret, so the arguments go in a variable and not on the command line.
		cmd.Args = cmd.Args[:2]
		cmd.Env = append(cmd.Env, "TF_CLI_ARGS_import="+shellWords(args[1:]))
	}
	err := c.job.Command(ctx, cmd, true)
	_ = stdout.Close()
	printed, ofBackend := fromFirstError(stderr.String()), stderr.String()
	if diagnostics != nil {
		printed, ofBackend = strings.Join(diagnostics, "\n"), strings.Join(general, "\n")
	}
	locked := parseLock(c.backend, args[0], ofBackend)
	if locked == nil && mayLeaveLock(ofBackend) && !slices.Contains(args, "-lock=false") {
		c.job.Observer.LockInDoubt()
	}
	return classify(err, printed, locked)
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
func (c *cli) withholdErrors() (flush func()) {
	var kept strings.Builder
	c.withheld = &kept
	return func() {
		c.withheld = nil
		c.job.Log(kept.String())
	}
}
