package pulumi

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"holdfast.dev/holdfast/activities/engine"
)

var (
	errorLine = regexp.MustCompile(`(^|\s)error: `)
	// stepLine matches the CLI's line for a step. The resource's latest message may follow on the same line.
	stepLine = regexp.MustCompile(`^[-+~=<> ]{4}\S+:\S+ \S+` +
		`(?: (?:\*\*)?(?:creat|updat|delet|replac|refresh|read|import|discard|run|retain)[a-z]*(?: replacement| original| failed)*(?:\*\*)?)?` +
		`(?: \([\d.]+s\))?(?: \[diff: [-+~\w,.]*\])?(?: +|$)`)
	// frameLine matches the CLI's other lines that have no text of a program's or a provider's.
	frameLine = regexp.MustCompile(`^(?:(?:Updating|Destroying|Refreshing|Previewing \w+) \(\S+\):?|` +
		`View (?:Live|in Browser).*|@ [a-z ]+\.*|Resources:|Duration: \w+|` +
		`\^C received; cancelling\.(?: If you would like to terminate immediately, press \^C again\.)?|` +
		`[-+~=\s]*\d+ (?:changes?\. \d+ )?(?:unchanged|changes?|created|updated|deleted|replaced|imported|to [a-z]+))?\s*$`)
)

// guardedLog logs the steps in one stream of a command, and withholds what programs and providers print. Their text may
// repeat a secret that they have just made, which cannot be masked until the state has been read.
type guardedLog struct {
	engine.Lines

	log      io.WriteCloser
	lastStep string
	withheld *engine.Withheld
	// inMessages says that the CLI's display of steps is over, so all further lines are withheld.
	inMessages, hasError bool
}

// newGuardedLog starts a log for one stream. showsSteps says that the stream begins with the CLI's display of steps.
func (e *pulumiEngine) newGuardedLog(showsSteps bool) *guardedLog {
	g := &guardedLog{log: e.job.Observer.Log(), withheld: &engine.Withheld{Dir: e.job.Scratch}, inMessages: !showsSteps}
	g.Emit = g.route
	return g
}

// route logs or withholds one line.
func (g *guardedLog) route(line string) {
	g.hasError = g.hasError || errorLine.MatchString(line)
	g.inMessages = g.inMessages || strings.HasPrefix(line, "Diagnostics:")
	if g.inMessages {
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

// withhold leaves out the blank lines before the first text, which alone are no reason to read the state.
func (g *guardedLog) withhold(line string) {
	if !g.withheld.Empty() || strings.TrimSpace(line) != "" {
		g.withheld.Add(line)
	}
}

// endLogs closes a command's logs, and keeps what they have withheld for Close. It has Close read the state first only
// if the state may have a secret. The events show every secret, unless the command left resources out or did not
// finish.
func (e *pulumiEngine) endLogs(ctx context.Context, s *stream, err error, logs ...*guardedLog) {
	_, isLocked := errors.AsType[*engine.LockedError](err)
	interrupted := ctx.Err() != nil || errors.Is(err, engine.ErrCrashed)
	mayHaveSecret := s.sawSecret || e.peeked.containsSecret() || interrupted || e.peeked == nil && len(e.options.Targets) > 0
	s.preview.MayQuoteSecret = mayHaveSecret
	for _, g := range logs {
		_ = g.Close()
		_ = g.log.Close()
		switch {
		case g.withheld.Empty():
		case !s.began && (isLocked || errors.Is(err, errNoStack)):
			e.release(g.withheld) // Nothing ran, so there is no new secret, and the error should precede the retry's output.
		default:
			e.withheld.streams = append(e.withheld.streams, g.withheld)
			e.withheld.hasUnreadSecrets = e.withheld.hasUnreadSecrets || mayHaveSecret || g.hasError
		}
	}
}
