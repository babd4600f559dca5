package pulumi

import (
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

var (
	errorLine          = regexp.MustCompile(`(^|\s)error: `)
	diagnosticsHeading = regexp.MustCompile(`^Diagnostics:`)
)

// guardedLog passes one stream of a command on to the log, but withholds its errors. They may repeat
// a secret of the state, and to read those beforehand would cost every run a process.
type guardedLog struct {
	engine.Lines

	log      io.WriteCloser
	withheld engine.Tail
	// hasError says that an error has come, and inErrors that the rest of the stream is errors in full.
	hasError, inErrors bool
}

// guardedLog takes the line from which, after an error, the stream has whole errors and not only their first lines.
func (e *Engine) guardedLog(fullErrors *regexp.Regexp) *guardedLog {
	g := &guardedLog{log: e.job.Observer.Log()}
	g.Emit = func(line string) {
		isError := errorLine.MatchString(line) && !noStackPattern.MatchString(line) && !lockedPattern.MatchString(line)
		g.hasError = g.hasError || isError
		if g.inErrors = g.inErrors || g.hasError && fullErrors.MatchString(line); isError || g.inErrors {
			_, _ = fmt.Fprintln(&g.withheld, line)
		} else {
			_, _ = fmt.Fprintln(g.log, line)
		}
	}
	return g
}

// endLog closes a stream, and keeps what it has withheld.
func (e *Engine) endLog(g *guardedLog) {
	_, _ = g.Close(), g.log.Close()
	if g.hasError {
		e.withheld, e.hasUnreadSecrets = e.withheld+g.withheld.String(), true
	}
}

// logWithheld logs the errors, once the state's secrets are known.
func (e *Engine) logWithheld(ctx context.Context) {
	if e.hasUnreadSecrets {
		reading, cancel := engine.Lingering(ctx)
		defer cancel()
		_, _ = e.export(reading) // The run has an error of its own to report.
	}
	log := e.job.Observer.Log()
	defer log.Close()
	_, _ = io.WriteString(log, e.withheld)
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
