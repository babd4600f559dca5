package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/kind"
	"holdfast.dev/holdfast/internal/conditions"
	"holdfast.dev/holdfast/internal/contract"
)

// maxMessage bounds what the status says of each target.
const maxMessage = 200

// Ref names a rollout.
func Ref(sr *holdfastv1.StackRollout) contract.ObjectRef {
	return contract.ObjectRef{Kind: Kind, Namespace: sr.Namespace, Name: sr.Name, UID: string(sr.UID)}
}

// Ended reports whether the rollout will promote nothing more.
func Ended(sr *holdfastv1.StackRollout) bool {
	return sr.DeletionTimestamp != nil || contract.RolloutPhase(sr.Status.Phase).Ended()
}

// Targets returns the targets of all stages, by position.
func Targets(status *holdfastv1.StackRolloutStatus) (targets []*holdfastv1.TargetStatus) {
	for _, stage := range status.Stages {
		for i := range stage.Targets {
			targets = append(targets, &stage.Targets[i])
		}
	}
	return targets
}

// OpenApproval returns the gate that waits for a decision, and its stage, or nil.
func OpenApproval(status *holdfastv1.StackRolloutStatus) (gate *holdfastv1.GateStatus, stage string) {
	for _, stage := range status.Stages {
		for i, gate := range stage.Gates {
			if gate.Type == holdfastv1.ApprovalTask && gate.OpenedAt != nil && gate.PassedAt == nil && stage.EndTime == nil {
				return &stage.Gates[i], stage.Name
			}
		}
	}
	return nil, ""
}

func timeOf(t *metav1.Time) time.Time { return ptr.Deref(t, metav1.Time{}).UTC() }

// Read is the rollout as its workflow knows it.
func Read(sr *holdfastv1.StackRollout) contract.Rollout {
	status := sr.Status
	r := contract.Rollout{
		Object: Ref(sr), Step: status.Step,
		RolloutStatus: contract.RolloutStatus{Phase: contract.RolloutPhase(status.Phase), Message: status.Message, Failure: status.Failure},
	}
	for _, s := range status.Stages {
		stage := contract.Stage{
			Name: s.Name, First: len(r.Targets), Count: len(s.Targets),
			Concurrency: s.MaxConcurrency, Tolerated: s.ToleratedFailures, StuckAfter: s.StuckAfter.Duration,
			StageState: contract.StageState{Phase: contract.StagePhase(s.Phase), StartedAt: timeOf(s.StartTime), EndedAt: timeOf(s.EndTime)},
		}
		for _, g := range s.Gates {
			stage.Gates = append(stage.Gates, contract.Gate{
				After: g.When == holdfastv1.AfterStage, Wait: g.WaitTime.Duration, OpenedAt: timeOf(g.OpenedAt), PassedAt: timeOf(g.PassedAt),
			})
		}
		for _, t := range s.Targets {
			r.Targets = append(r.Targets, contract.Target{
				Object: contract.ObjectRef(t.ObjectReference), Needs: t.Needs, Phase: contract.TargetPhase(t.Phase), StartedAt: timeOf(t.StartTime),
			})
		}
		r.Stages = append(r.Stages, stage)
	}
	return r
}

// warningPhases are those in which a target ends with a Warning event.
var warningPhases = []contract.TargetPhase{
	contract.TargetFailed, contract.TargetRollbackFailed, contract.TargetLeftInPlace, contract.TargetSkipped,
}

// Apply records an update in the status, and returns the events that tell of it.
func Apply(status *holdfastv1.StackRolloutStatus, update contract.RolloutUpdate, now time.Time) (events []contract.Event) {
	tell := func(warning bool, reason, message string) {
		events = append(events, contract.Event{Warning: warning, Reason: contract.Reason(reason), Message: message})
	}
	targets := Targets(status)
	for _, u := range update.Targets {
		t := targets[u.Index]
		t.Phase = string(u.Phase)
		t.Revision = cmp.Or(u.Revision, t.Revision)
		t.Message = Clip(u.Message)
		t.StartTime = kind.Time(u.StartedAt)
		if slices.Contains(warningPhases, u.Phase) {
			tell(true, "Target"+t.Phase, fmt.Sprintf("%s: %s", contract.ObjectRef(t.ObjectReference), u.Message))
		}
	}
	if u := update.Stage; u != nil {
		stage := &status.Stages[u.Index]
		if stage.Phase != string(u.Phase) {
			tell(u.Phase == contract.StageFailed, "Stage"+string(u.Phase), fmt.Sprintf("The stage %s is now %s.", stage.Name, u.Phase))
		}
		stage.Phase, stage.StartTime, stage.EndTime = string(u.Phase), kind.Time(u.StartedAt), kind.Time(u.EndedAt)
		for i, gate := range u.Gates {
			stage.Gates[i].OpenedAt, stage.Gates[i].PassedAt = kind.Time(gate.OpenedAt), kind.Time(gate.PassedAt)
		}
	}

	s := update.Status
	if status.Phase != string(s.Phase) {
		status.Since = kind.Time(now)
		tell(s.Failure != "" || s.Phase == contract.RolloutStuck, progressReasons[s.Phase], s.Message)
	}
	status.Step, status.Phase, status.Message, status.Failure = update.Step, string(s.Phase), s.Message, s.Failure
	return events
}

// Clip cuts a message about a target to what the status has room for.
func Clip(message string) string { return contract.Clip(message, maxMessage) }

// progressReasons are KubeFleet's, where it has one.
var progressReasons = map[contract.RolloutPhase]string{
	contract.RolloutInitializing:         "UpdateRunInitializing",
	contract.RolloutInitialized:          "UpdateRunInitializedSuccessfully",
	contract.RolloutInitializationFailed: "UpdateRunInitializedFailed",
	contract.RolloutProgressing:          "UpdateRunProgressing",
	contract.RolloutWaiting:              "UpdateRunWaiting",
	contract.RolloutStuck:                "UpdateRunStuck",
	contract.RolloutStopping:             "UpdateRunStopping",
	contract.RolloutStopped:              "UpdateRunStopped",
	contract.RolloutRollingBack:          "UpdateRunRollingBack",
	contract.RolloutSucceeded:            "UpdateRunSucceeded",
	contract.RolloutFailed:               "UpdateRunFailed",
}

// ShowConditions sets the conditions from the phase. trouble, if set, is why the workflow is not making progress.
func ShowConditions(sr *holdfastv1.StackRollout, trouble *contract.Status) {
	status := &sr.Status
	status.ObservedGeneration = sr.Generation
	set := func(name string, value metav1.ConditionStatus, reason, message string) {
		meta.SetStatusCondition(&status.Conditions, metav1.Condition{
			Type: name, Status: value, Reason: reason, Message: message, ObservedGeneration: sr.Generation,
		})
	}
	phase := cmp.Or(contract.RolloutPhase(status.Phase), contract.RolloutInitializing)
	initialized, progressing := metav1.ConditionTrue, metav1.ConditionFalse
	switch phase {
	case contract.RolloutInitializing:
		initialized = metav1.ConditionUnknown
	case contract.RolloutInitializationFailed:
		initialized = metav1.ConditionFalse
	case contract.RolloutProgressing, contract.RolloutRollingBack:
		progressing = metav1.ConditionTrue
	case contract.RolloutStopping:
		progressing = metav1.ConditionUnknown
	default:
	}

	if initialized == metav1.ConditionTrue {
		set(holdfastv1.InitializedCondition, initialized, progressReasons[contract.RolloutInitialized],
			"The strategy, the targets and their changes are pinned.")
	} else {
		set(holdfastv1.InitializedCondition, initialized, progressReasons[phase], status.Message)
	}
	if trouble != nil {
		set(holdfastv1.ProgressingCondition, metav1.ConditionFalse, string(trouble.Reason), conditions.Describe(*trouble))
	} else {
		set(holdfastv1.ProgressingCondition, progressing, progressReasons[phase], status.Message)
	}
	if phase == contract.RolloutSucceeded {
		set(holdfastv1.SucceededCondition, metav1.ConditionTrue, progressReasons[phase], status.Message)
	} else if phase.Ended() {
		set(holdfastv1.SucceededCondition, metav1.ConditionFalse, progressReasons[contract.RolloutFailed], status.Message)
	}
}
