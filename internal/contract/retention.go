package contract

// Retention says how much of a source was kept for a destroy, a drift check and a Resolve. With less than all, those
// operations fetch the deployed revision again, and use what was kept only if that fetch fails.
//
// It is empty in what release 0.1.0 stored. That release kept only the settings of a Pulumi project, unless it had
// runProgram or plugins of its own, and all or nothing of any other source.
type Retention string

// The degrees of retention.
const (
	// RetainedAll is all that the engine can read.
	RetainedAll Retention = "all"
	// RetainedProject is the project's folder and what it is known to refer to, as the whole source is too large.
	RetainedProject Retention = "project"
	// RetainedSmallFiles is RetainedProject without its large files, as even the project is too large.
	RetainedSmallFiles Retention = "smallFiles"
	// RetainedNothing says that not even the small files fit, or that the source was already gone.
	RetainedNothing Retention = "nothing"
	// RetainedOverBudget says that nothing was kept, as the installation's snapshots have used up their budget.
	RetainedOverBudget Retention = "overBudget"
	// RetainedInPod says that nothing was kept, as the source is a folder of the run's own pod, where a destroy finds it.
	RetainedInPod Retention = "inPod"
)
