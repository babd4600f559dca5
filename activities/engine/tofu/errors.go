package tofu

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/activities/engine/tofu/internal/locktext"
	"holdfast.dev/holdfast/internal/contract"
)

// unreadablePattern matches a state that was fetched, and could not be unpacked, parsed or decrypted. It does not match
// an outage, which says nothing of the state. From 1.12, OpenTofu puts the cause on a line after "refreshing state".
// The CLIs wrap their errors at any space.
var unreadablePattern = regexp.MustCompile(strings.ReplaceAll(`(Unsupported|Invalid) state file format|Invalid [\w\x20]+ in state|`+
	`decryption failed|encountered unencrypted payload|state:? ((unexpected )?EOF|gzip: |flate: )`, " ", `\s+`))

// describe puts a diagnostic on as few lines as it can. It leaves out the snippet, which would show values.
func describe(d tfjson.Diagnostic) string {
	text := d.Summary
	if d.Address != "" {
		text = d.Address + ": " + text
	}
	if d.Range != nil {
		text += fmt.Sprintf(" (%s:%d)", d.Range.Filename, d.Range.Start.Line)
	}
	if d.Detail != "" {
		text += ": " + d.Detail
	}
	return text
}

// fromFirstError drops what a command printed to stderr before its first error.
func fromFirstError(stderr string) string {
	if _, message, found := strings.Cut("\n"+stderr, "\nError: "); found {
		return message
	}
	return stderr
}

// classify turns a failed command into an error of the engine contract. locked is the lock that it has met, if any.
func classify(err error, printed string, locked *engine.LockedError) error {
	if err == nil && strings.Contains(printed, "Error releasing the state lock") {
		// A command that only edits the state exits with 0 even if it cannot unlock.
		return errors.New("the backend did not take its lock back")
	}
	if _, exited := errors.AsType[*exec.ExitError](err); !exited || errors.Is(err, engine.ErrCrashed) {
		return err
	}
	if locked != nil {
		return locked
	}
	// This lock is the command's own, with a new id each time.
	printed = locktext.WithoutInfo(printed)
	return errors.New(cmp.Or(strings.TrimSpace(strings.ReplaceAll(printed, "\n\n", "\n")), err.Error()))
}

// unreadable turns a failure to parse or decrypt the stack's state into StateUnreadable. It must not be given a plan's
// error, since a plan reads other stacks' states too.
func (e *tofuEngine) unreadable(err error) error {
	if p, _ := errors.AsType[*contract.Problem](err); isPlainFailure(err) && unreadablePattern.MatchString(p.Message) {
		return engine.StateUnreadable(e.describeStack(), p.Message)
	}
	return err
}

// failed turns an error that is not yet classified into a failure of the step. what, if set, begins its message.
func failed(step, what string, err error) error {
	if err == nil || engine.Classified(err) {
		return err
	}
	return engine.Failed(step, "%s", strings.TrimPrefix(what+": "+err.Error(), ": "))
}

// isPlainFailure is true of a step that has failed by itself, with no lock in its way.
func isPlainFailure(err error) bool {
	p, is := errors.AsType[*contract.Problem](err)
	return is && p.Reason == contract.ReasonRunFailed
}

// problem returns a Problem whose detail is the step that failed.
func problem(reason contract.Reason, step, format string, args ...any) error {
	p := contract.Problemf(reason, format, args...)
	p.Detail = step
	return p
}
