package runnerapi

import (
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/runrecord"
	"holdfast.dev/holdfast/internal/snapshot"
)

// Update is a line from the worker that follows the job.
type Update struct {
	// Recorded answers Message.Spawned once that process is in the ledger. The runner then resumes the process.
	Recorded int `json:"recorded,omitempty"`
	// Token replaces that of the job's service account.
	Token string `json:"token,omitempty"`
	// Abort says, before the order to stop, that no attempt will follow to finish the run.
	Abort bool `json:"abort,omitempty"`
}

// Message is one line of a runner's output. The runner masks its text, except in the fields that programs read.
type Message struct {
	Stage *Stage `json:"stage,omitempty"`
	Step  *Step  `json:"step,omitempty"`
	// Log is one line of the log, of at most MaxLogLine bytes and its newline, so that a blank line is not empty.
	Log string `json:"log,omitempty"`
	// Version is that of the engine's tool or of a provider.
	Version *runrecord.Version `json:"version,omitempty"`
	// ReachedResource says that the engine has begun work on its first resource.
	ReachedResource bool `json:"touched,omitempty"`
	// Spawned is a process that may take a lock in the backend. It is paused until Update.Recorded names it.
	Spawned int `json:"spawned,omitempty"`
	// LockInDoubt says that such a process may have ended without unlocking.
	LockInDoubt bool `json:"lockInDoubt,omitempty"`
	// Journal replaces the stack's journal, and Advance amends one entry of the journal.
	Journal *[]contract.JournalEntry    `json:"journal,omitempty"`
	Advance *contract.InterruptedCreate `json:"advance,omitempty"`
	// Result is the last message.
	Result *Result `json:"result,omitempty"`
}

// MaxLogLine is the length at which a line of a log is split.
const MaxLogLine = 32 << 10

// Stage says what the runner is busy with from now on. It has its own time, as a Step has, because a message can wait
// for as long as the worker is out of reach.
type Stage struct {
	Description string    `json:"description"`
	At          time.Time `json:"at"`
}

// Step says that work on a resource has begun or ended.
type Step struct {
	Resource string    `json:"resource"`
	Action   string    `json:"action"`
	At       time.Time `json:"at"`
	Done     bool      `json:"done,omitempty"`
	Failed   bool      `json:"failed,omitempty"`
	// DryRun says that the step only shows progress, and has done nothing.
	DryRun bool `json:"dryRun,omitempty"`
}

// Result is how a job ended, with the documents for the worker to store.
type Result struct {
	contract.Result

	// WantedBackend, from a fetch, is a backend on this machine that the sandbox lacked. Such a backend may be named
	// only in the source, and a sandbox cannot be widened, so the worker repeats the job in a new one.
	WantedBackend string `json:"wantedBackend,omitempty"`
	// Findings are those of an inspection.
	Findings contract.RunnerFindings `json:"findings,omitzero"`

	// Drifted names all that a drift check has found, of which Drift names only some.
	Drifted []string `json:"drifted,omitempty"`

	Retained     *snapshot.Retained `json:"retainedDocument,omitempty"`
	OutputValues snapshot.Outputs   `json:"outputsDocument,omitzero"`
	Resources    snapshot.Inventory `json:"inventoryDocument,omitempty"`
	Managed      *snapshot.Managed  `json:"managedDocument,omitempty"`
	// UnsavedState is a state that this attempt could not write to the backend.
	UnsavedState []byte `json:"unsavedState,omitempty"`
	// StateSaved says that the backend now has Job.UnsavedState.
	StateSaved bool `json:"stateSaved,omitempty"`
	// StateBackup is the state that a StackOperation was planned from, gzipped.
	StateBackup []byte `json:"stateBackup,omitempty"`
	// StateCopy is Job.StateCopy as the attempt has left it.
	StateCopy  []byte              `json:"stateCopy,omitempty"`
	Plan       *snapshot.Plan      `json:"planDocument,omitempty"`
	SavedPlan  *snapshot.SavedPlan `json:"savedPlanDocument,omitempty"`
	KeptSource *snapshot.Source    `json:"sourceDocument,omitempty"`
}

// OutOfMemory is the failure of a run that was killed for want of memory. A zero limit says that its container has none.
// The runner reports the failure if it survives, and the next attempt's worker otherwise.
func OutOfMemory(limit *resource.Quantity, inPod bool) *contract.Problem {
	whose := "its worker"
	cure := "Give the object a pod of its own with a higher limit, or have the administrator raise worker.resources.limits.memory."
	if inPod {
		whose, cure = "its pod", "Raise the limit in the spec's resources."
	}
	if limit.IsZero() {
		return contract.Problemf(contract.ReasonOutOfMemory,
			"The run was killed as the node of %s ran out of memory. Request more memory for it.", whose)
	}
	return contract.Problemf(contract.ReasonOutOfMemory,
		"The run was killed as it ran out of memory: the limit of %s is %s. %s", whose, limit, cure)
}
