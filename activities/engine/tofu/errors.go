package tofu

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	tfjson "github.com/hashicorp/terraform-json"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
)

var (
	// lockedPattern is anchored, so that a provisioner which prints the same words does not match.
	lockedPattern = regexp.MustCompile(`(?m)^(Error: )?(Error acquiring the state lock|Error loading state: .*lock|.*failed to lock)`)
	// lockInDoubtPattern matches a backend that failed while locking, unlocking or reading under the lock. After a failed
	// read, the CLI does not say whether its unlock failed too.
	lockInDoubtPattern = regexp.MustCompile(`(?m)^(Error: )?(Error (acquiring|releasing) the state lock|error loading state: )`)
	lockField          = regexp.MustCompile(`(?m)^\s+(ID|Who|Created):\s+(.+?)\s*$`)
	// unreadablePattern matches a state that was fetched, and could not be unpacked, parsed or decrypted. It does not
	// match an outage, which says nothing of the state.
	unreadablePattern = regexp.MustCompile(`(Unsupported|Invalid)\s+state\s+file\s+format|Invalid\s+[\w ]+\s+in\s+state|` +
		`decryption\s+failed|encountered\s+unencrypted\s+payload|state: ((unexpected )?EOF|gzip: |flate: )`)
)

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

// classify turns a failed command into an error of the engine contract.
func classify(err error, printed string) error {
	if err == nil && strings.Contains(printed, "Error releasing the state lock") {
		// A command that only edits the state exits with 0 even if it cannot unlock.
		return errors.New("the backend did not take its lock back")
	}
	if _, exited := errors.AsType[*exec.ExitError](err); !exited || errors.Is(err, engine.ErrCrashed) {
		return err
	}
	if locked := parseLock(printed); locked != nil {
		return locked
	}
	if _, message, found := strings.Cut("\n"+printed, "\nError: "); found {
		printed = message
	}
	return errors.New(cmp.Or(strings.TrimSpace(strings.ReplaceAll(printed, "\n\n", "\n")), err.Error()))
}

// parseLock returns nil unless the text names a lock holder. A lock that could not be written, for lack of a permission
// or a table, is an ordinary failure.
func parseLock(printed string) *engine.LockedError {
	_, info, named := strings.Cut(printed, "Lock Info:")
	if !named || !lockedPattern.MatchString(printed) {
		return nil
	}
	fields := map[string]string{}
	for _, m := range slices.Backward(lockField.FindAllStringSubmatch(info, -1)) {
		fields[m[1]] = m[2]
	}
	since, err := time.Parse("2006-01-02 15:04:05.999999999 -0700 MST", fields["Created"])
	if err != nil || fields["ID"] == "" {
		return &engine.LockedError{}
	}
	at := strings.LastIndexByte(fields["Who"], '@')
	lock := engine.Lock{ID: fields["ID"], User: fields["Who"][:max(at, 0)], Host: fields["Who"][at+1:], Since: since}
	return &engine.LockedError{Locks: []engine.Lock{lock}}
}

// unreadable turns a failure to parse or decrypt the stack's state into StateUnreadable. It must not be given a plan's
// error, since a plan reads other stacks' states too.
func (e *tofuEngine) unreadable(err error) error {
	if p, is := errors.AsType[*contract.Problem](err); is && p.Reason == contract.ReasonRunFailed && unreadablePattern.MatchString(p.Message) {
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

// problem returns a Problem whose detail is the step that failed.
func problem(reason contract.Reason, step, format string, args ...any) error {
	p := contract.Problemf(reason, format, args...)
	p.Detail = step
	return p
}
