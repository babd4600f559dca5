package pulumi

import (
	"bytes"
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/mask"
)

// replaceSecrets returns a value of the state with each secret as the function makes it of its plaintext.
func replaceSecrets(value any, replace func(at mask.Path, plaintext any) any) (_ any, err error) {
	value = mask.Walk(value, func(at mask.Path, node any) (any, bool) {
		secret, _ := node.(map[string]any)
		if secret[sig.Key] != sig.Secret {
			return node, true
		}
		text, _ := secret["plaintext"].(string)
		inner, decodeErr := engine.DecodeJSON([]byte(text))
		if decodeErr == nil {
			inner, decodeErr = replaceSecrets(inner, func(_ mask.Path, plaintext any) any { return plaintext })
		}
		if decodeErr != nil {
			err = errors.New("the CLI did not decrypt a secret")
		}
		return replace(at, inner), false
	})
	return value, err
}

// conceal masks the state's secrets. The CLI blanks them in a diff, but not in what a provider or a program says.
func (s state) conceal(masker *mask.Masker) {
	for _, r := range s.Resources {
		for _, properties := range []map[string]json.RawMessage{r.Inputs, r.Outputs} {
			for name, stored := range properties {
				value, _ := engine.DecodeJSON(stored) // It was decoded from JSON.
				// A secret that stayed encrypted cannot have been printed.
				_, _ = replaceSecrets(value, func(at mask.Path, plaintext any) any {
					masker.AddMarked(append(mask.Path{name}, at...).Name(), plaintext)
					return nil
				})
			}
		}
	}
}

// hasSecret reports whether properties, of the state or of an event, have a secret within them.
func hasSecret(properties ...any) bool {
	encoded, _ := json.Marshal(properties) // They were decoded from JSON.
	return bytes.Contains(encoded, []byte(sig.Secret))
}

// holdsSecret needs none to be decrypted.
func (s *state) holdsSecret() bool { return s != nil && hasSecret(s) }

const (
	// maxWithheld is how much of the end of a stream is kept.
	maxWithheld = 4 << 20
	leftOut     = "(what the program and its providers said is left out, as it may repeat a secret of the state that could not be read)\n"
)

var (
	errorLine = regexp.MustCompile(`(^|\s)error: `)
	// stepLine matches what the CLI says of a step. The resource's latest message may follow it.
	stepLine = regexp.MustCompile(`^[-+~=<> ]{4}\S+:\S+ \S+(?: (?:\*\*)?(?:creat|updat|delet|replac|refresh|read|import|discard|run|retain)[a-z]*(?: replacement| original| failed)*(?:\*\*)?)?` +
		`(?: \([\d.]+s\))?(?: \[diff: [-+~\w,.]*\])?(?: +|$)`)
	// frameLine matches the rest of what it says in its own words.
	frameLine = regexp.MustCompile(`^(?:(?:Updating|Destroying|Refreshing|Previewing \w+) \(\S+\):?|View (?:Live|in Browser).*|@ [a-z ]+\.*|Resources:|Duration: \w+|` +
		`\^C received; cancelling\.(?: If you would like to terminate immediately, press \^C again\.)?|` +
		`[-+~=\s]*\d+ (?:changes?\. \d+ )?(?:unchanged|changes?|created|updated|deleted|replaced|imported|to [a-z]+))?\s*$`)
)

// guardedLog passes the steps in one stream of a command on to the log, and withholds what programs and
// providers say. That may repeat a secret which they have just made, and which only the state will tell of.
type guardedLog struct {
	engine.Lines

	log      io.WriteCloser
	lastStep string
	withheld []string
	size     int
	// inMessages says that the CLI's own lines are over.
	inMessages, hasError bool
}

// guardedLog takes whether the stream begins with the CLI's display of its steps.
func (e *Engine) guardedLog(showsSteps bool) *guardedLog {
	g := &guardedLog{log: e.job.Observer.Log(), inMessages: !showsSteps}
	g.Emit = g.sort
	return g
}

func (g *guardedLog) sort(line string) {
	g.hasError = g.hasError || errorLine.MatchString(line)
	if g.inMessages = g.inMessages || strings.HasPrefix(line, "Diagnostics:"); g.inMessages {
		g.withhold(line)
		return
	}
	step := stepLine.FindString(line)
	if shown := strings.TrimRight(step, " "); shown != "" && shown != g.lastStep {
		g.lastStep = shown
		_, _ = fmt.Fprintln(g.log, shown)
	}
	if frameLine.MatchString(line) {
		_, _ = fmt.Fprintln(g.log, line)
	} else if step != line {
		g.withhold(line)
	}
}

func (g *guardedLog) withhold(line string) {
	if strings.TrimSpace(line) == "" {
		return
	}
	g.withheld, g.size = append(g.withheld, line+"\n"), g.size+len(line)+1
	for g.size > maxWithheld {
		g.withheld, g.size = g.withheld[1:], g.size-len(g.withheld[0])
	}
}

// endLogs closes a command's streams, and keeps what they have withheld. The state is read for that
// only if it may hold a secret: the events show each, unless the command left resources out or did not finish.
func (e *Engine) endLogs(ctx context.Context, s *stream, err error, logs ...*guardedLog) {
	_, isLocked := errors.AsType[*engine.LockedError](err)
	cutShort := ctx.Err() != nil || errors.Is(err, engine.ErrCrashed)
	mayHoldSecret := s.sawSecret || e.peeked.holdsSecret() || cutShort || e.peeked == nil && len(e.options.Targets) > 0
	for _, g := range logs {
		_, _ = g.Close(), g.log.Close()
		switch text := strings.Join(g.withheld, ""); {
		case text == "":
		case !s.began && (isLocked || errors.Is(err, errNoStack)):
			e.log(text) // Nothing ran, and the refusal belongs before the next try.
		default:
			e.withheld += text
			e.hasUnreadSecrets = e.hasUnreadSecrets || mayHoldSecret || g.hasError
		}
	}
}

// readOldSecrets masks those that an operation may be about to replace, and reports whether there were any. It
// starts no process unless it knows of one.
func (e *Engine) readOldSecrets(ctx context.Context) bool {
	before := e.peeked
	if before == nil {
		stored, _ := e.readFolder()
		before = &stored
	}
	if !before.holdsSecret() {
		return false
	}
	_, err := e.export(ctx)
	return err == nil
}

// logWithheld logs what was withheld, once the state's secrets are known.
func (e *Engine) logWithheld(ctx context.Context) {
	if e.hasUnreadSecrets {
		reading, cancel := engine.WithStopGrace(ctx)
		defer cancel()
		if _, err := e.export(reading); err != nil && !errors.Is(err, errNoStack) {
			e.withheld = leftOut
		}
	}
	e.log(e.withheld)
}

// offCommandLine moves the pending creates to settle into the variable that stands for their flag, if one has a secret in its address.
func offCommandLine(masker *mask.Masker, args []string) (rest, env []string) {
	var pending []string
	for _, arg := range args {
		if value, is := strings.CutPrefix(arg, "--import-pending-creates="); is {
			pending = append(pending, value)
		} else {
			rest = append(rest, arg)
		}
	}
	if !slices.ContainsFunc(pending, func(value string) bool { return masker.Hide(value) != value }) {
		return args, nil
	}
	var list strings.Builder
	_ = csv.NewWriter(&list).WriteAll([][]string{pending}) // Writing to memory never fails.
	return rest, []string{"PULUMI_OPTION_IMPORT_PENDING_CREATES=" + list.String()}
}
