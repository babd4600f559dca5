package contract

// Workflow types.
const (
	LifecycleWorkflow     = "StackLifecycle"
	OrphanDestroyWorkflow = "OrphanDestroy"
	RolloutWorkflow       = "StackRollout"
)

// Version is this release's version. It equals the chart's appVersion.
const Version = "0.2.0-dev"

// ReplacesMemo is the memo that has the Temporal run id of the workflow execution that this one replaced.
const ReplacesMemo = "replaces"

// IdleStateMemo is the memo that has an IdleState.
const IdleStateMemo = "seen"

// Signals and queries of a StackLifecycle. The controller sends desired; the
// others are for people.
const (
	DesiredSignal       = "desired"
	CancelSignal        = "cancel"
	ForceFinalizeSignal = "force-finalize"
	RetrySignal         = "retry"
	ApproveSignal       = "approve"
	StatusQuery         = "status"
)

// RolloutKind is the kind of a rollout. Its workflow has CancelSignal and StatusQuery too.
const RolloutKind = "StackRollout"

// StrategyKind is the kind of the strategies that rollouts follow.
const StrategyKind = "RolloutStrategy"

// OperationKind is the kind of a StackOperation.
const OperationKind = "StackOperation"

// WakeSignal tells a StackRollout that something has changed. It has no input.
const WakeSignal = "look"

// Activities that the controller serves. Workflow histories store these values, so some keep an older word.
const (
	ReportActivity         = "Report"
	BeginActivity          = "Begin"
	AdmitPlanActivity      = "AdmitPlan"
	FinalizeActivity       = "Release"
	RequestRunActivity     = "RequestRun"
	AdmitOrphanActivity    = "AdmitOrphan"
	ConcludeOrphanActivity = "ConcludeOrphan"
	LoadRolloutActivity    = "LoadRollout"
	SurveyTargetsActivity  = "SurveyTargets"
	StopRolloutActivity    = "StopRollout"
	PinTargetsActivity     = "FreezeTargets"
	AdvanceRolloutActivity = "AdvanceRollout"
)

// Activities that workers serve, beside one for each Operation.
const (
	FetchActivity  = "Fetch"
	HealthActivity = "CheckHealth"
)

// Search attributes of a StackLifecycle and a StackRollout. All are keywords but the last, a time.
const (
	KindAttribute      = "HoldfastKind"
	NamespaceAttribute = "HoldfastNamespace"
	NameAttribute      = "HoldfastName"
	PhaseAttribute     = "HoldfastPhase"
	ReasonAttribute    = "HoldfastReason"
	SinceAttribute     = "HoldfastSince"
)

// OperationAttribute is a keyword that only a StackLifecycle has: DeleteKeyword once its object is being deleted, and
// UpdateKeyword until then.
const (
	OperationAttribute = "HoldfastOperation"
	UpdateKeyword      = "Update"
	DeleteKeyword      = "Delete"
)
