package workflows

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/workflows/internal/backoff"
	"holdfast.dev/holdfast/workflows/internal/dispatch"
	"holdfast.dev/holdfast/workflows/internal/display"
)

const (
	// stallAfter is how many failures in a row make an object Stalled.
	stallAfter = 3
	// stallAfterInterruptions is how many interruptions in a row make an object Stalled: more than a few restarts explain.
	stallAfterInterruptions = 6

	firstRetry      = 10 * time.Second
	defaultMaxRetry = 15 * time.Minute

	// firstResume is the first wait after an interruption or a lock. It is short, as neither is the stack's fault.
	firstResume    = time.Second
	maxLockRecheck = 30 * time.Second

	// maxTransientRetry caps the wait after a failure that isTransient. A write that has been refused more than
	// quickRefusedTries times gets maxRefusedRetry instead.
	maxTransientRetry = 30 * time.Second
	maxRefusedRetry   = 5 * time.Minute
	quickRefusedTries = 20
)

// setback returns the last setback, if it concerns what is wanted now.
func (m *memory) setback() *contract.Setback {
	s := m.Record.Setback
	if s == nil || !s.Change.Equivalent(m.Desired.Change) || m.Desired.Deletion != nil && !m.concernsDeletion(s) {
		return nil
	}
	return s
}

// backingOff reports whether the wait after a setback goes on.
func (m *memory) backingOff(now time.Time) bool {
	s := m.setback()
	switch {
	case s == nil:
		return false
	case s.Outcome != contract.Cancelled && s.Change.Source != m.Desired.Change.Source:
		return false // New credentials for the source deserve a try at once.
	case m.exhausted(s):
		return true
	case s.Reason == contract.ReasonInterruptedCreates && !m.heldByInterruptedCreates(s.Operation):
		return false
	}
	return s.RetryAt.IsZero() || now.Before(m.retryTime(s))
}

// exhausted reports whether the spec allows no more attempts at this generation.
func (m *memory) exhausted(s *contract.Setback) bool {
	limit := m.Desired.Policy.MaxFailures
	return limit > 0 && s.Failures >= limit && s.Outcome == contract.Failed && !isTransient(s.Reason) &&
		m.Desired.Deletion == nil && s.Change.Generation == m.Desired.Change.Generation
}

// isTransient reports whether a failure's cause is outside the stack, and goes away with no signal to say so.
func isTransient(reason contract.Reason) bool {
	return reason == contract.ReasonSourceUnavailable || reason == contract.ReasonWriteRefused
}

// retryTime honours a cap that was lowered after the wait began.
func (m *memory) retryTime(s *contract.Setback) time.Time {
	if limit := s.At.Add(m.longestWaitAfter(s)); s.RetryAt.After(limit) {
		return limit
	}
	return s.RetryAt
}

// longestWaitAfter caps the wait after a setback. No spec shortens it for refused credentials, which a host may answer
// with a ban.
func (m *memory) longestWaitAfter(s *contract.Setback) time.Duration {
	if s.Detail == contract.DetailAuthenticationFailed {
		return max(m.maxBackoff(), defaultMaxRetry)
	}
	return m.maxBackoff()
}

func (m *memory) maxBackoff() time.Duration {
	if limit := m.Desired.Policy.MaxBackoff; limit > 0 {
		return limit
	}
	return defaultMaxRetry
}

// afterSetback is the wait that follows a setback.
func (m *memory) afterSetback() step {
	s := m.setback()
	if m.exhausted(s) {
		spent := waiting(contract.PhaseStalled, contract.ReasonRetryLimit, s.Message,
			fmt.Sprintf("It has had the %d attempts that the spec allows, and runs again on retry, or when its spec or source changes.",
				m.Desired.Policy.MaxFailures))
		spent.status.Detail = s.Detail
		return spent
	}
	blocked := waiting(phaseAfter(s), s.Reason, s.Message, m.nextAfter(s))
	blocked.status.Detail = s.Detail
	blocked.until = m.retryTime(s)
	return blocked
}

// nextAfter says what will end the wait after a setback.
func (m *memory) nextAfter(s *contract.Setback) string {
	next := "Tries again at " + display.Time(m.retryTime(s)) + "."
	switch {
	case s.Outcome == contract.Cancelled:
		next = "Runs again on retry, or when its inputs change."
	case s.Reason == contract.ReasonInterruptedCreates:
		object := m.Desired.Object
		next = fmt.Sprintf("Goes on when each is imported or discarded; `holdfast resolve -n %s %s/%s` shows how.",
			object.Namespace, strings.ToLower(object.Kind), object.Name)
	case s.Reason == contract.ReasonNoWorker:
		next = "Goes on as soon as one does."
	case s.Reason.AwaitsPod():
		next = dispatch.PodWaitNext(s.Reason)
	case s.Reason == contract.ReasonPlanChanged && s.Repeats >= stallAfter:
		next = "It keeps changing, so the program may have an input such as the time. " + next
	case s.Reason == contract.ReasonCredentialsChanged:
		next = "Tries the deployed credentials at " + display.Time(m.retryTime(s)) + "."
	case s.Reason == contract.ReasonPlanChanged, s.Reason == contract.ReasonNeedsApproval:
	case s.Outcome == contract.Blocked:
		next = "Keeps checking. If the holder is known to be dead, `holdfast unlock` overrides it."
	case s.Failures > 1 && s.Outcome == contract.Failed:
		next = fmt.Sprintf("It has failed %d times. %s", s.Failures, next)
	}
	return next
}

// phaseAfter is the phase of the wait after a setback. A failure before the run itself began stalls at once, since a
// retry is then unlikely to help.
func phaseAfter(s *contract.Setback) contract.Phase {
	runFailed := s.Reason == contract.ReasonRunFailed || s.Reason == contract.ReasonPreviewFailed || s.Reason == contract.ReasonOutOfMemory
	recurs := s.Reason == contract.ReasonPlanChanged && s.Repeats >= stallAfter ||
		s.Outcome == contract.Interrupted && s.Repeats >= stallAfterInterruptions
	if s.RetryAt.IsZero() || recurs || s.Outcome == contract.Failed && (!runFailed || s.Failures >= stallAfter) {
		return contract.PhaseStalled
	}
	return contract.PhaseWaiting
}

// busyStatus is the status of work in progress. A retry keeps the last error in view,
// and a stalled object stays so until it succeeds.
func (m *memory) busyStatus(reason contract.Reason, message string) contract.Status {
	s := m.setback()
	switch {
	case s == nil || s.Outcome != contract.Failed:
		return contract.Status{Phase: contract.PhaseRunning, Reason: reason, Message: message}
	case phaseAfter(s) == contract.PhaseStalled:
		return contract.Status{Phase: contract.PhaseStalled, Reason: s.Reason, Detail: s.Detail, Message: s.Message, Next: "Trying again now."}
	}
	return contract.Status{Phase: contract.PhaseRunning, Reason: reason, Message: message + " The last attempt: " + s.Message}
}

// recordSetback records an attempt at the change that did not succeed, and when to try again.
func (m *memory) recordSetback(change contract.Change, operation contract.Operation, result contract.Result, now time.Time) {
	s := contract.Setback{
		Change: change, Operation: operation, At: now, Repeats: 1,
		Outcome: result.Outcome, Reason: result.Reason, Detail: result.Detail, Message: result.Message, Locks: result.Locks,
	}
	last := m.Record.Setback
	if last != nil && last.Change.Equivalent(change) && (last.Operation == contract.Destroy) == (operation == contract.Destroy) {
		// Refusals are counted only for their backoff, and use up no retries.
		lifted := last.Reason == contract.ReasonWriteRefused && s.Reason != contract.ReasonWriteRefused
		if !lifted && (m.Desired.Policy.MaxFailures == 0 || last.Change.Generation == change.Generation) {
			s.Failures = last.Failures
		}
		if s.Outcome != contract.Failed && operation == contract.Destroy {
			s.LastFailure = last.LastFailure
			if last.Outcome == contract.Failed {
				s.LastFailure = last.Message
			}
		}
		if last.Outcome == s.Outcome {
			s.Repeats = last.Repeats + 1
		}
	}

	seed := fmt.Sprint(m.Desired.Object.UID, m.Record.Sequence)
	switch {
	case s.Outcome == contract.Failed:
		s.Failures++
		limit := m.longestWaitAfter(&s)
		if s.Reason == contract.ReasonWriteRefused && s.Failures > quickRefusedTries {
			limit = min(limit, maxRefusedRetry) // Each try may be a whole run.
		} else if isTransient(s.Reason) && s.Detail != contract.DetailAuthenticationFailed {
			limit = min(limit, maxTransientRetry)
		}
		first := cmp.Or(m.Desired.Policy.FirstBackoff, firstRetry)
		if m.onTrial() && s.Failures < stallAfter {
			first = min(first, firstRetry) // A rollout waits until the stack stalls.
		}
		s.RetryAt = now.Add(backoff.Delay(first, limit, s.Failures, seed))
		m.Refetch = true
	case s.Outcome == contract.Interrupted, s.Reason == contract.ReasonPlanChanged:
		s.RetryAt = now.Add(backoff.Delay(firstResume, m.maxBackoff(), s.Repeats, seed))
	case s.Outcome == contract.Blocked && s.Reason != contract.ReasonInterruptedCreates:
		s.RetryAt = now.Add(backoff.Delay(firstResume, maxLockRecheck, s.Repeats, seed))
	}
	m.Record.Setback = &s
}

// retryAt ends the wait after a setback.
func (m *memory) retryAt(now time.Time) {
	s := *m.Record.Setback
	s.RetryAt = now
	if m.exhausted(&s) {
		s.Failures = 0
	}
	m.Record.Setback = &s
}
