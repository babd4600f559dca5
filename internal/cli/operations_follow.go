package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/mask"
	"holdfast.dev/holdfast/internal/view"
	"holdfast.dev/holdfast/internal/view/operationview"
)

// shownOperation is the JSON of the commands that create a StackOperation.
type shownOperation struct {
	Name      string                 `json:"name"`
	Object    contract.ObjectRef     `json:"object"`
	Succeeded metav1.ConditionStatus `json:"succeeded"`
	Reason    string                 `json:"reason"`
	Message   string                 `json:"message,omitempty"`

	PlanID      string     `json:"planID,omitempty"`
	PlanRun     string     `json:"planRun,omitempty"`
	Run         string     `json:"run,omitempty"`
	StateBackup string     `json:"stateBackup,omitempty"`
	Plan        *shownPlan `json:"plan,omitempty"`
}

// operationLog prints what changes as an operation goes on.
type operationLog struct {
	*app

	object contract.ObjectRef
	shown  shownOperation
	// progress is the last that was printed.
	progress string
}

// followOperation follows an operation that has been created, for at most wait, and reports how it stands then.
func (a *app) followOperation(ctx context.Context, state operationview.State, wait time.Duration) error {
	log := &operationLog{app: a, object: state.Object.Ref, shown: shownOperation{
		Name: state.Operation.Name, Object: state.Object.Ref, Succeeded: metav1.ConditionUnknown, Reason: holdfastv1.OperationPending,
	}}
	if wait <= 0 {
		return a.show(log.shown, func() { a.out.linef("%s is created; see `%s`.", log.name(), log.kubectl("describe")) })
	}
	a.err.linef("%s is created.", log.name())
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	err := operationview.Follow(ctx, a.reader, state, func(state operationview.State) (bool, error) {
		log.update(ctx, state)
		return state.Operation.Ended(), nil
	})
	return cmp.Or(a.show(log.shown, func() {}), log.conclude(err))
}

func (l *operationLog) name() string { return "stackoperation/" + l.shown.Name }

func (l *operationLog) kubectl(verb string) string {
	return l.commandLine("kubectl", verb, l.name(), "-n", l.object.Namespace)
}

func (l *operationLog) update(ctx context.Context, state operationview.State) {
	last, shown, status := l.shown, &l.shown, state.Operation.Status
	shown.PlanID, shown.PlanRun, shown.Run, shown.StateBackup = status.PlanID, status.PlanRun, status.Run, status.StateBackup
	if succeeded := state.Operation.Succeeded(); succeeded != nil {
		shown.Succeeded, shown.Reason, shown.Message = succeeded.Status, succeeded.Reason, succeeded.Message
	}
	newPlan := shown.PlanID != last.PlanID
	if newPlan {
		l.readPlan(ctx, state)
	}
	if !state.Operation.Ended() && (shown.Reason != last.Reason || shown.Message != last.Message) {
		l.remark("%s: %s", shown.Reason, oneLine(shown.Message))
	}
	if shown.Reason == holdfastv1.OperationAwaitingApproval && (newPlan || shown.Reason != last.Reason) {
		l.remark("  Approve it with `%s`.", l.command(view.Action{Verb: view.Approve, Object: l.object, PlanID: shown.PlanID}))
	}
	if shown.Reason == string(contract.ReasonSuspended) && shown.Reason != last.Reason {
		l.remark("  Resume the object with `%s`.", l.command(view.Action{Verb: view.Resume, Object: l.object}))
	}
	if progress := describeProgress(state.Progress()); progress != "" && progress != l.progress {
		l.progress = progress
		l.remark("  %s", progress)
	}
}

func (l *operationLog) remark(format string, args ...any) {
	l.err.linef("%s  %s", l.now().Format(time.TimeOnly), fmt.Sprintf(format, args...))
}

// readPlan reads and prints a new plan. It goes on without one that cannot be read, as the operation does.
func (l *operationLog) readPlan(ctx context.Context, state operationview.State) {
	if l.shown.Plan = nil; l.shown.PlanID == "" {
		return
	}
	read, err := operationview.Plan(ctx, l.reader, state)
	if err != nil {
		l.remark("The plan %s cannot be shown: %s", l.shown.PlanID, oneLine(mask.Plain(err.Error())))
		return
	}
	plan := l.newShownPlan(l.object, read, nil)
	l.shown.Plan = &plan
	if l.format != formatJSON {
		plan.Pending = "" // The operation's status tells whether it waits.
		l.out.linef("")
		l.printPlan(l.object, plan)
		l.out.linef("")
	}
}

// conclude says how the operation stands, given the error that ended the following.
func (l *operationLog) conclude(err error) error {
	shown := l.shown
	stands := fmt.Sprintf("%s stands. See `%s`, or withdraw it with `%s`", l.name(), l.kubectl("describe"), l.kubectl("delete"))
	if shown.Reason == holdfastv1.OperationRunning {
		stands = fmt.Sprintf("%s goes on. See `%s`, or stop it with `%s`", l.name(), l.kubectl("describe"), l.objectCommand(l.object, "cancel"))
	}
	switch {
	case errors.Is(err, view.ErrGaveUp):
		l.err.linef("%s.", stands)
		return exitUnfinished
	case errors.Is(err, view.ErrGone):
		return fmt.Errorf("%s was deleted before it was seen to end; `%s` shows what has run",
			l.name(), l.command(view.Action{Verb: view.ShowHistory, Object: l.object}))
	case err != nil:
		l.err.linef("%s.", stands)
		return fmt.Errorf("cannot follow it: %w", err)
	case shown.Succeeded == metav1.ConditionFalse:
		lines := []string{fmt.Sprintf("%s: %s: %s", l.name(), shown.Reason, strings.TrimSpace(shown.Message))}
		if run := cmp.Or(shown.Run, shown.PlanRun); run != "" && shown.Reason != holdfastv1.OperationRefused {
			lines = append(lines, fmt.Sprintf("See `%s`.", l.objectCommand(l.object, "logs", "--run", run)))
		}
		if shown.Run != "" && shown.StateBackup != "" {
			lines = append(lines, l.describeBackup())
		}
		return errors.New(strings.Join(lines, "\n"))
	case l.format != formatJSON:
		l.out.linef("%s: %s", l.name(), oneLine(shown.Message))
		if shown.StateBackup != "" {
			l.out.linef("%s", l.describeBackup())
		}
	}
	return nil
}

func (l *operationLog) describeBackup() string {
	return fmt.Sprintf("An administrator can put back the state from before it, which is kept as %s.", l.shown.StateBackup)
}
