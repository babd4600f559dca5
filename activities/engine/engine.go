// Package engine is the contract between the runner and the tools that deploy.
// An engine knows neither Temporal nor Kubernetes objects.
package engine

import (
	"context"
	"io"
	"syscall"
	"time"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/mask"
	"holdfast.dev/holdfast/internal/snapshot"
)

// Engine deploys one stack. It is made for one Job and used by one goroutine.
//
// When a method's context ends, it must stop as Command does, and return only
// when nothing of its own can still write. Errors are a *contract.Problem, a
// *LockedError or ErrCrashed; any other counts as a failed run. A method that
// would change a stack clears a lock only if Job.MayBreak allows it, and fails
// with StateMissing, rather than start afresh, if Job.StateExpected is set and
// there is no state, or Job.ResourcesExpected is set and the state holds no resource.
// A state that is there and cannot be read is StateUnreadable, and is never written.
type Engine interface {
	// Inspect describes the project in the job's folder. It runs nothing of the
	// project's, as the sandbox may yet lack the backend that it names, and adds no
	// file that may hold a secret, as the folder may be retained.
	Inspect(ctx context.Context) (Project, error)
	// Probe checks that the backend answers. It changes no state.
	Probe(ctx context.Context) error
	// Plan says what Apply would change. It changes no resource.
	Plan(ctx context.Context) (Outcome, error)
	// Apply makes the cloud match the program. After a Plan, it carries out that
	// plan and no other. The outcome is valid, as far as it goes, beside an error.
	Apply(ctx context.Context) (Outcome, error)
	// Destroy deletes all that is in the state, with the source that was deployed, or as much
	// of it as is left. Destroying a stack that has no state, where none is expected, succeeds.
	Destroy(ctx context.Context) (Outcome, error)
	// Drift names the resources that differ from the state, with the same files as
	// Destroy. It changes neither, and fails with OutOfSync if it finds that only another
	// apply would make the stack that of its program.
	Drift(ctx context.Context) ([]string, error)
	// ReadState reads the state, and changes nothing.
	ReadState(ctx context.Context) (Outcome, error)
	// Recover settles the given interrupted creates, going on past any that it cannot, and surveys those that remain. Given
	// none, it settles those that need nobody's word, and leaves the survey out if it has had no need to read the state.
	Recover(ctx context.Context, resolutions []contract.Resolution) (Outcome, error)
}

// Closer is an Engine that has something left to do when its job ends, such as to remove what it made outside its scratch folder.
type Closer interface {
	Close(ctx context.Context)
}

// Factory makes an engine for a job.
type Factory func(job *Job) (Engine, error)

// Job is what an engine has to work with.
type Job struct {
	Inputs *snapshot.Inputs
	// Root holds the source, and Dir the project within it.
	Root, Dir string
	// Local says that the source is a folder of the run's pod, so that the project may use what lies above Root.
	Local bool
	// Scratch is the run's own folder. Cache outlasts the run, and is shared with
	// the other runs of its namespace, which may be using it at the same time.
	Scratch, Cache string
	// Installed is this object's own folder for its installed dependencies. It may hold what its last run on
	// this worker left there, and it is on the same mount as Root. It is empty where nothing outlasts the run.
	Installed string
	// HighestListableDir is the highest folder above Root that the sandbox lets the run list. It is empty where there is no limit.
	HighestListableDir string
	// Env is the environment that the administrator gives every engine. The usual caches
	// under its HOME, Pulumi's plugins among them, are already the namespace's.
	Env map[string]string
	// Kubeconfig is a file with the run's service account, where that is not at a pod's usual path.
	Kubeconfig string
	// DialControl, if set, vets each connection that the engine itself makes to an address that the object names.
	DialControl DialControl
	// DefaultBackend applies where nothing else names one.
	DefaultBackend string

	// Backend, if set, is the address at which the stack was found before. It wins
	// over the inputs unless they name the same place.
	Backend string
	// Stub, if set, asks for a project with no program to be written into Dir.
	Stub *Stub
	// SourceIncomplete says that Root has only a part of the source, as the rest could not be had.
	SourceIncomplete bool
	// StateExpected says that the stack has been deployed.
	StateExpected bool
	// ResourcesExpected says that its state held a resource, and that no run since may have removed the last.
	ResourcesExpected bool
	// InDoubt says that any resource in the state may be someone else's, so a destroy must fail with ErrUnproven if there is one.
	InDoubt bool
	// Inherited says that it was another object that deployed it, and has handed it over.
	Inherited bool
	// Cause says why the run takes place.
	Cause string
	// Run is the same for every attempt at one run.
	Run string
	// UseWorkerCredentials says that the administrator lets this job act as the worker itself.
	UseWorkerCredentials bool
	// Refresh has a plan or an apply read the cloud first, whatever the options say.
	Refresh bool
	// ApplyInterrupted says that an earlier apply may have changed resources without recording that.
	ApplyInterrupted bool
	// HoldOnInterruptedCreate says that the run will stop at any interrupted create.
	HoldOnInterruptedCreate bool
	// Approved says that a person has approved the plan that an apply is of.
	Approved bool
	// Renewed says that the credentials may be another account's, so a destroy must fail with OtherAccount unless it finds every resource.
	Renewed bool
	// InputsChanged says that a destroy's inputs are not those that were deployed.
	InputsChanged bool
	// Tool is the Outcome.Tool of the run that last wrote the state, if that is known.
	Tool string
	// DescribePlan asks for the fingerprint and text of a plan.
	DescribePlan bool

	// MayBreak reports whether a lock's holder is known to be dead.
	MayBreak func(Lock) bool
	// Journal is what earlier attempts last gave to Observer.Journal.
	Journal []contract.JournalEntry
	// StateCopy, if set, is a file that holds the state and takes the backend's place.
	StateCopy string
	// UnsavedState is a file for a state that the backend did not take. One that is there when the job begins is newer than the
	// backend's. The engine saves it before it plans or changes anything, and then removes it. It is empty for a job that may not.
	UnsavedState string

	// StopTimeout is how long resource operations get to finish after an interrupt.
	StopTimeout time.Duration
	Observer    Observer
}

// Stub is the least that is known of a project whose source is gone.
type Stub struct {
	Project string `json:"project"`
	Runtime string `json:"runtime,omitempty"`
}

// Project is what Inspect finds.
type Project struct {
	Identity contract.Identity
	// Backend is the full address, which may hold credentials.
	Backend string
	Runtime string
	// Needs are the files and folders that the project is known to read, as absolute paths within Root. Those
	// that do not exist are passed over. They are what is retained of a source that is too large to keep whole.
	Needs []string
	// ReadsOnlyNeeds says that the project can read nothing else of the source.
	ReadsOnlyNeeds bool
	// DestroyRunsProgram says that a destroy runs all that an update does.
	DestroyRunsProgram bool
}

// Outcome is what an operation did.
type Outcome struct {
	// Verb is the engine's own word for the operation.
	Verb      string
	Changes   contract.Counts
	Permalink string
	// Outputs and Survey are set if the state could be read afterwards.
	Outputs snapshot.Outputs
	State   *contract.StateSummary
	// Managed is set with the survey, where the state was read and the engine's states can be copied.
	Managed *snapshot.Managed
	// ImportsInterrupted, from Recover, says that the program itself imports all the interrupted creates.
	ImportsInterrupted bool
	// Tool names the CLI and its version, where an engine has several.
	Tool string
	// Inventory is set with the outputs, if the options ask for it.
	Inventory snapshot.Inventory
	// MayHaveNoState says that, whatever steps were taken, no state is known to exist.
	MayHaveNoState bool
	// Rejoined, from a plan, says that an earlier attempt at the run has already carried its plan out.
	Rejoined bool
	// Leftovers, if set, tells of what a destroy has left in the state on purpose.
	Leftovers string
	// Events tell of what is worth knowing beside the result.
	Events []contract.Event

	// Text is a plan as it is shown. The engine masks its JSON, which it makes only if the options ask for it.
	Text snapshot.PlanText
	// Fingerprint is equal for two plans just when they would make the same changes.
	// It may reveal secrets, so the runner only passes on a keyed digest of it.
	Fingerprint []byte
}

// Observer hears of progress. It is safe for concurrent use, and drops progress
// and output rather than block. The runner masks all that it is told.
type Observer interface {
	// Stage says what the engine is busy with.
	Stage(description string)
	// Step says that work on a resource has begun or ended. An engine must report
	// a step before it can have changed anything.
	Step(step Step)
	// Spawned names a process that may take a lock in the backend.
	Spawned(pid int)
	// LockInDoubt says that such a process has ended, and that its backend may have kept it from giving the lock back.
	LockInDoubt()
	// Log returns a writer for one stream of the tool's output. Closing it ends its last line.
	Log() io.WriteCloser
	// Masker is the run's. The engine tells it of each value that it finds to be secret.
	Masker() *mask.Masker
	// Journal replaces the creates that the state may lack, for an engine whose state
	// does not tell. They are on record before any later process that takes a lock runs.
	Journal(entries []contract.JournalEntry)
	// Advance says that an unchecked entry of the journal has got further.
	Advance(create contract.InterruptedCreate)
}

// Step is work on one resource.
type Step struct {
	Resource string
	Action   string
	Done     bool
}

// DialControl is a net.Dialer's Control.
type DialControl func(network, address string, conn syscall.RawConn) error
