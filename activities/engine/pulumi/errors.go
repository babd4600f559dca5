package pulumi

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
)

// errNoStack says that the backend answered, and has no such stack.
var errNoStack = errors.New("no such stack")

// errUnexplained says that the CLI failed without printing an error, as it does when its events gave the cause.
var errUnexplained = errors.New("pulumi ended")

// beyondPlanError names the steps at which an update has stopped, as its plan lacked them.
type beyondPlanError struct{ steps []string }

func (e *beyondPlanError) Error() string {
	return "The update stopped at a step that its plan did not have: " + contract.List(e.steps) +
		". A preview cannot see what a program does inside an apply() whose value is not yet known."
}

func (e *beyondPlanError) Unwrap() error { return engine.ErrBeyondPlan }

// commandError marks an error of cli.Run, so that cause can find it inside the Automation API's wrappers.
type commandError struct{ error }

func (e *commandError) Unwrap() error { return e.error }

// cause strips the Automation API's wrappers, whose text is noise.
func cause(err error) error {
	if ours, ok := errors.AsType[*commandError](err); ok {
		return ours.error
	}
	return err
}

// Each pattern is anchored to the CLI's own error line, so that a program which
// prints the same words, about some other stack, does not match.
var (
	noStackPattern  = regexp.MustCompile(`(?m)^error: no stack named '[^']*' found`)
	lockedPattern   = regexp.MustCompile(`(?m)^error: .*the stack is currently locked by (\d+) lock`)
	holderPattern   = regexp.MustCompile(`(?m)^\s+(.+): created by (.*)@(.*) \(pid (\d+)\) at (\S+)$`)
	conflictPattern = regexp.MustCompile(`(?m)^error: .*\[409\] Conflict: Another update is currently in progress`)
)

var (
	// unreadablePattern captures why the CLI could not parse, verify or decrypt a state.
	unreadablePattern = regexp.MustCompile(`(?m)^error: .*?((?:failed to load checkpoint|could not deserialize deployment|` +
		`constructing secrets manager|incorrect passphrase|decrypting secret value|` +
		`the stack '[^']*' (?:is newer than|is too old|uses features)).*)$|(snapshot integrity failure; refusing to use it.*)`)
	// outagePattern matches a failure to reach the state or its key, which says nothing of the state.
	outagePattern = regexp.MustCompile(`(?i)blob \(key|dial tcp|connection re|timeout|deadline exceeded|throttl|` +
		`StatusCode: (0|429|5\d\d)\b|code=(ResourceExhausted|Internal)`)
)

// unreadable returns StateUnreadable if a command could not parse or decrypt the state of its --stack, and otherwise
// nil.
func unreadable(args []string, stderr string) error {
	named := slices.Index(args, "--stack") + 1
	found := unreadablePattern.FindStringSubmatch(stderr)
	if named == 0 || found == nil || outagePattern.MatchString(found[0]) {
		return nil
	}
	return engine.StateUnreadable(args[named], cmp.Or(found[1], found[2]))
}

// refusalPattern matches Pulumi's error for a step that the plan lacks.
var refusalPattern = regexp.MustCompile(`^(\S+) is not allowed by the plan: `)

// classify turns a failed command into an error of the engine contract.
func classify(err error, stderr string) error {
	if _, exited := errors.AsType[*exec.ExitError](err); !exited || errors.Is(err, engine.ErrCrashed) {
		return err
	}
	switch {
	case noStackPattern.MatchString(stderr):
		return errNoStack
	case lockedPattern.MatchString(stderr):
		return parseLocks(stderr)
	case conflictPattern.MatchString(stderr):
		return &engine.LockedError{}
	}
	if _, message, found := strings.Cut("\n"+stderr, "\nerror: "); found {
		return errors.New(strings.TrimSpace(message))
	}
	return fmt.Errorf("%w with %w %s", errUnexplained, err, strings.TrimSpace(stderr))
}

// parseLocks lists the lock holders. It lists none unless it can parse them all, since locks are only cleared together.
func parseLocks(stderr string) *engine.LockedError {
	var locks []engine.Lock
	for _, m := range holderPattern.FindAllStringSubmatch(stderr, -1) {
		address, _, _ := strings.Cut(m[1], "?")
		pid, pidErr := strconv.Atoi(m[4])
		since, timeErr := time.Parse(time.RFC3339, m[5])
		if pidErr == nil && timeErr == nil {
			id := fmt.Sprintf("%s/%d/%d", path.Base(address), pid, since.Unix())
			locks = append(locks, engine.Lock{ID: id, User: m[2], Host: m[3], PID: pid, Since: since})
		}
	}
	if strconv.Itoa(len(locks)) != lockedPattern.FindStringSubmatch(stderr)[1] {
		return &engine.LockedError{}
	}
	return &engine.LockedError{Locks: locks}
}

// setupFailed turns an unclassified error of a step before the operation itself into a Problem. what begins its
// message.
func setupFailed(what string, err error) error {
	if err = cause(err); err == nil || classified(err) {
		return err
	}
	return contract.Problemf(contract.ReasonWorkspaceFailed, "%s: %v", what, err)
}

// classified is engine.Classified, and is also true of errNoStack.
func classified(err error) bool { return engine.Classified(err) || errors.Is(err, errNoStack) }
