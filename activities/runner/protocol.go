// Package runner is the process in which everything that acts on a tenant's input
// takes place: fetching, unpacking and the engine itself.
//
// A worker starts it with a bare environment and a session of its own. One Job
// goes in on stdin and Messages come out on stdout, as JSON lines. The end of
// stdin is the order to stop, so a worker that dies gives that order too.
package runner

import (
	"slices"
	"time"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/layout"
	"holdfast.dev/holdfast/internal/sandbox"
	"holdfast.dev/holdfast/internal/snapshot"
)

// Job is one piece of work. Exactly one of Fetch, Run and Health is set.
type Job struct {
	Fetch  *contract.FetchRequest `json:"fetch,omitempty"`
	Run    *contract.RunRequest   `json:"run,omitempty"`
	Health *HealthJob             `json:"health,omitempty"`
	// PlanKey makes the ids of this object's plans, at this count of approvals.
	PlanKey snapshot.Key `json:"planKey,omitempty"`

	Inputs   *snapshot.Inputs   `json:"inputs"`
	Source   *snapshot.Source   `json:"source,omitempty"`
	Retained *snapshot.Retained `json:"retained,omitempty"`
	// Dead lists the earlier attempts that have provably ended.
	Dead []DeadAttempt `json:"dead,omitempty"`
	// Journal holds the creates that the stack's state may lack.
	Journal []contract.JournalEntry `json:"journal,omitempty"`
	// StateCopy, if set, is the state to use in place of the backend's, gzipped.
	StateCopy []byte `json:"stateCopy,omitempty"`
	// Expected is the request's.
	Expected *snapshot.Managed `json:"expected,omitempty"`
	// UnsavedState, if set, is one that the backend has yet to take, gzipped.
	UnsavedState []byte `json:"unsavedState,omitempty"`

	Settings Settings `json:"settings"`
	// Paths are the run's folders, as it sees them.
	Paths layout.Paths `json:"paths"`
	// Cached says that the cache and the installed dependencies among them outlast the run.
	Cached bool `json:"cached,omitempty"`
	// ImageHome, if set, is a folder to fill the home from.
	ImageHome string `json:"imageHome,omitempty"`
	// Sandbox is set on a worker, and InPod in a pod of the run's own.
	Sandbox *Sandbox `json:"sandbox,omitempty"`
	InPod   bool     `json:"inPod,omitempty"`
	// Env holds variables for the runner to add to its own, where those lack them.
	Env map[string]string `json:"env,omitempty"`
	// SecretEnv names the pod's variables that come from Secrets. BulkSecretEnv says
	// that it also has a whole Secret's with no copies, whose names are thus not known.
	SecretEnv     []string  `json:"secretEnv,omitempty"`
	BulkSecretEnv bool      `json:"bulkSecretEnv,omitempty"`
	Identity      *Identity `json:"identity,omitempty"`
	// OwnIdentity says that the job may use the cloud identity of the worker itself.
	OwnIdentity bool `json:"ownIdentity,omitempty"`
}

// Object is the one that the job is for. A health check does not say.
func (j *Job) Object() contract.ObjectRef {
	switch {
	case j.Fetch != nil:
		return j.Fetch.Object
	case j.Run != nil:
		return j.Run.Object
	}
	return contract.ObjectRef{}
}

func (j *Job) change() contract.Change {
	switch {
	case j.Fetch != nil:
		return j.Fetch.Change
	case j.Run != nil:
		return j.Run.Target.Change
	}
	return contract.Change{}
}

// Sandbox is how a runner on a worker confines itself.
type Sandbox struct {
	Mode layout.Mode `json:"mode"`
	// Root is set for layout.Namespaces. Policy is unset where the administrator has turned Landlock off.
	Root   *sandbox.Root   `json:"root,omitempty"`
	Policy *sandbox.Policy `json:"policy,omitempty"`
	// BesideSandbox says that the job shares a container, and so its loopback ports, with another object's sandboxed run.
	BesideSandbox bool `json:"besideSandbox,omitempty"`
	// Backend is the address of the one backend on this machine that the job can reach, if any.
	Backend string `json:"backend,omitempty"`
}

// Update is a line that follows the job.
type Update struct {
	// Recorded answers Message.Spawned, once that process is in the ledger.
	Recorded int `json:"recorded,omitempty"`
	// Token replaces that of the job's identity.
	Token string `json:"token,omitempty"`
	// Abort says, before the order to stop, that no attempt will follow to finish the run.
	Abort bool `json:"abort,omitempty"`
}

// HealthJob is checks, and the outputs that they are templated over.
type HealthJob struct {
	Checks  snapshot.HealthChecks `json:"checks"`
	Outputs snapshot.Outputs      `json:"outputs,omitempty"`
}

// Settings are the administrator's.
type Settings struct {
	DefaultBackend   string        `json:"defaultBackend,omitempty"`
	MaxSourceBytes   int64         `json:"maxSourceBytes"`
	MaxRetainedBytes int64         `json:"maxRetainedBytes"`
	StopTimeout      time.Duration `json:"stopTimeout"`
	// PassEnv names the worker's variables that engines get, and PlainEnv the variables that hold no secret.
	PassEnv  []string `json:"passEnv,omitempty"`
	PlainEnv []string `json:"plainEnv,omitempty"`
}

// DeadAttempt is what a lock must match to be known as ours, and dead.
type DeadAttempt struct {
	Host    string    `json:"host"`
	PIDs    []int     `json:"pids"`
	From    time.Time `json:"from"`
	To      time.Time `json:"to"`
	Orderly bool      `json:"orderly,omitempty"`
}

// clockSlack allows for locks that give whole seconds, and for an end that was
// noted by another machine's clock.
const clockSlack = 2 * time.Second

// held goes by host and time alone where a lock has no pid, and then only for an attempt that may have left one.
func (a DeadAttempt) held(lock engine.Lock) bool {
	return lock.Host == a.Host && (lock.PID == 0 && !a.Orderly || slices.Contains(a.PIDs, lock.PID)) &&
		lock.Since.After(a.From.Add(-clockSlack)) && lock.Since.Before(a.To.Add(clockSlack))
}

// Message is one line of a runner's output. Its text is masked, but for the fields in verbatim.
type Message struct {
	Progress *contract.Progress `json:"progress,omitempty"`
	Log      string             `json:"log,omitempty"`
	// Touched says that the first resource has been reached.
	Touched bool `json:"touched,omitempty"`
	// Spawned is a process that may take a lock in the backend.
	Spawned int `json:"spawned,omitempty"`
	// LockInDoubt says that such a process may have ended without giving the lock back.
	LockInDoubt bool `json:"lockInDoubt,omitempty"`
	// Journal replaces the stack's journal, and Advance amends one entry of it.
	Journal *[]contract.JournalEntry    `json:"journal,omitempty"`
	Advance *contract.InterruptedCreate `json:"advance,omitempty"`
	// Result is the last message.
	Result *Result `json:"result,omitempty"`
}

// Result is how a job ended, with the documents for the worker to store.
type Result struct {
	contract.Result

	// WantedBackend, from a fetch, is a backend on this machine that its sandbox lacked. Only the
	// source may tell of one, and by then nothing can be added, so the job must be done again.
	WantedBackend string `json:"wantedBackend,omitempty"`

	Retained     *snapshot.Retained `json:"retainedDocument,omitempty"`
	OutputValues snapshot.Outputs   `json:"outputsDocument,omitzero"`
	Resources    snapshot.Inventory `json:"inventoryDocument,omitempty"`
	Managed      *snapshot.Managed  `json:"managedDocument,omitempty"`
	// UnsavedState is one that the backend did not take in this run, and StateSaved says that it has taken the job's.
	UnsavedState []byte `json:"unsavedState,omitempty"`
	StateSaved   bool   `json:"stateSaved,omitempty"`
	// StateCopy is the job's as the run has left it.
	StateCopy  []byte             `json:"stateCopy,omitempty"`
	PlanText   *snapshot.PlanText `json:"planDocument,omitempty"`
	KeptSource *snapshot.Source   `json:"sourceDocument,omitempty"`
}
