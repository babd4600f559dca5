package engine

import (
	"io"
	"syscall"
	"time"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
	"holdfast.dev/holdfast/internal/snapshot"
)

// Job is all that an engine is given for one fetch or one attempt.
type Job struct {
	Inputs *snapshot.Inputs
	// Root is the source's folder, and Dir the project's folder within it.
	Root, Dir string
	// Local says that the source is a folder of the run's pod, so that the project may use what lies above Root.
	Local bool
	// Scratch is the run's own folder. Cache outlasts the run, and is shared with
	// the other runs of its namespace, which may be using it at the same time.
	Scratch, Cache string
	// Uncached says that Cache ends with the run after all, as it does in a pod with no cache volume.
	Uncached bool
	// Tmp is the run's folder for temporary files. For an engine that saves plans, Root lies within it.
	Tmp string
	// Installed is the object's own folder for its installed dependencies, on the same mount as Root. It may contain what
	// the object's last run on this worker left there. The path is empty where nothing outlasts the run.
	Installed string
	// HighestListableDir is the highest folder above Root that the sandbox lets the run list. It is empty if there is no
	// limit.
	HighestListableDir string
	// Env is the environment that the administrator gives every engine. The usual caches
	// under its HOME, Pulumi's plugins among them, are already the namespace's.
	Env map[string]string
	// Kubeconfig is a file with the credentials of the run's service account. It is empty if they are at a pod's usual
	// path.
	Kubeconfig string
	// DialControl, if set, vets each connection that the engine itself makes to an address that the object names.
	DialControl DialControl
	// DefaultBackend is used if neither the object nor its project names a backend.
	DefaultBackend string
	// DefaultCLI, if set, runs a Terraform whose spec names no CLI.
	DefaultCLI tofuopts.CLI

	// Backend, if set, is the address at which the stack was found before. It overrides the inputs' address, unless both
	// name the same place.
	Backend string
	// Account, if set, is the organization in which the stack was found before. It overrides any default organization.
	Account string
	// Stub, if set, asks for a project with no program to be written into Dir.
	Stub *Stub
	// SourceIncomplete says that Root has only a part of the source, as the rest could not be fetched.
	SourceIncomplete bool
	// StateExpected says that the stack has been deployed, so its state must exist.
	StateExpected bool
	// ResourcesExpected says that the state had a resource, and that no run since may have removed the last one.
	ResourcesExpected bool
	// InDoubt says that any resource in the state may be someone else's. A destroy that finds one must fail with
	// ErrInDoubt.
	InDoubt bool
	// Inherited says that another object deployed the stack, and has handed it over.
	Inherited bool
	// Cause says why the run takes place.
	Cause string
	// Run is the run's name, which all its attempts share.
	Run string
	// UseWorkerCredentials says that the administrator lets this job use the worker's own cloud credentials.
	UseWorkerCredentials bool
	// Refresh makes a plan or an apply read the cloud first, whatever the options say.
	Refresh bool
	// ApplyInterrupted says that an earlier apply may have changed resources without recording that.
	ApplyInterrupted bool
	// HoldOnInterruptedCreate says that the change will be held if any interrupted create remains after Recover.
	HoldOnInterruptedCreate bool
	// Approved says that a person has approved the plan that the apply carries out.
	Approved bool
	// Renewed says that the credentials have changed and may be another account's. A destroy must then fail with
	// CredentialsChanged unless it finds every resource.
	Renewed bool
	// InputsChanged says that a destroy's inputs are not those that were deployed.
	InputsChanged bool
	// Tool is the Outcome.Tool of the run that last wrote the state, if that is known.
	Tool string
	// Memo is the Outcome.Memo of the last successful apply, if that is known. A drift check is given none.
	Memo string
	// PlanToApply says that the plan is one to approve or to apply, or is to show what such a plan would be: its id must come
	// out the same each time.
	PlanToApply bool
	// ReadOnly says that the job only plans, and holds no claim on the stack. The engine must then take and clear no lock,
	// create no stack or workspace, and leave nothing behind. If it cannot plan like that, it fails and says why.
	ReadOnly bool
	// SavePlan asks Plan for Outcome.Saved, with an archive of at most MaxSavedBytes, if the engine can save a plan.
	SavePlan      bool
	MaxSavedBytes int64
	// Reviewed is an earlier job's Outcome.Saved. With SavePlan, it is a waiting plan to compare the new one with, and
	// whose providers and modules the new one keeps unless Reselect is set. Otherwise it is the plan to carry out.
	Reviewed *snapshot.SavedPlan
	Reselect bool

	// StackOperation, if set, is what Plan plans and Apply does, in the place of the program's changes.
	StackOperation *contract.StackOperation

	// MayBreak reports whether a lock's holder is known to be dead.
	MayBreak func(Lock) bool
	// Journal is what an earlier attempt last passed to Observer.Journal.
	Journal []contract.JournalEntry
	// StateCopy, if set, is a state file to use in place of the backend.
	StateCopy string
	// UnsavedState is the path at which the engine keeps a state that the backend did not accept. If the file exists when
	// the job begins, it is newer than the backend's state: the engine must save it before it plans or changes anything,
	// and then remove it. The path is empty for a job that may not save a state.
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

// DialControl is a net.Dialer's Control.
type DialControl func(network, address string, conn syscall.RawConn) error

// ReadOptions decodes the job's options. It refuses an unknown option, since a run that ignored it would not do what
// was asked.
func ReadOptions[T any](job *Job, into *T) error {
	return snapshot.DecodeStrictly(job.Inputs.Options, into, "The object's spec")
}

// Log writes text to the run's log.
func (j *Job) Log(text string) {
	log := j.Observer.Log()
	defer log.Close()
	_, _ = io.WriteString(log, text)
}
