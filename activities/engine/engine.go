// Package engine is the contract between the runner and the tools that deploy, with the helpers that the engines share.
// Each subpackage is one engine, and tests/conformance checks that they all behave alike.
//
// An engine knows neither Temporal nor Kubernetes objects.
package engine

import (
	"context"
	"encoding/json"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/plandoc"
	"holdfast.dev/holdfast/internal/snapshot"
)

// Engine deploys one stack. It is made for one Job and used by one goroutine.
//
// Rules for every method:
//   - When its context ends, it must stop its tool as Job.Command does, and return only when none of its processes can
//     still write.
//   - Its error may be a *contract.Problem, a *LockedError, ErrCrashed or ErrBeyondPlan. Any other counts as a failed
//     run.
//   - A state that exists and cannot be read is StateUnreadable, and must never be written.
//
// Further rules for a method that would change the stack:
//   - It must not clear a lock unless Job.MayBreak allows that.
//   - It must not start afresh after a loss. It fails with StateMissing if Job.StateExpected is set and there is no
//     state, and with StateEmptied if Job.ResourcesExpected is set and the state has no resource.
//   - It must be safe to call in a new job after an attempt that was killed at any point.
//
// With Job.StackOperation, Plan plans that operation and Apply carries it out. Apply always follows a Plan on the same
// Engine, whose id the runner has compared with the reviewed one.
//   - Plan fails with UnknownAddress for an address that names nothing, and with Refused for what the engine cannot do.
//   - Plan returns the state in Outcome.StateBackup, if there is one.
//   - For an action that is StateOnly, the plan has no step that changes a resource, whatever the program would change. Plan
//     returns a digest of the state in Outcome.Config, so that the plan's id holds only for the state that was copied.
//     Such an action must work beside interrupted creates, and leave them listed.
//     It may be given an incomplete source, as Destroy is, and refuses that only if it needs what is missing.
//   - Apply reports a step before it first writes the state, and fills in State, Managed and Outputs as for any apply.
//   - An attempt that follows a killed one must not act twice: its Plan fails, differs, or says Rejoined.
type Engine interface {
	// Inspect describes the project in the job's folder. It must run none of the project's code, as the sandbox may not
	// yet admit the backend that the project names. It must add no file that may contain a secret, as the folder may be
	// retained.
	Inspect(ctx context.Context) (Project, error)
	// Probe checks that the backend answers. It must change no state.
	Probe(ctx context.Context) error
	// Plan says what Apply would change. It must change no resource. It may fail with ReasonPlanChanged if it is to
	// make Job.Reviewed ready for an apply, and that plan no longer holds.
	Plan(ctx context.Context) (Outcome, error)
	// Apply makes the cloud match the program. After a Plan on the same Engine, it must carry out that plan and no other.
	// Even with an error, the outcome is valid as far as it is filled in.
	Apply(ctx context.Context) (Outcome, error)
	// Destroy deletes every resource in the state. It is given the source that was deployed, or as much of that as is
	// left. It must succeed if the stack has no state and none is expected.
	Destroy(ctx context.Context) (Outcome, error)
	// Drift names the resources that differ from the state, and is given the same files as Destroy. It must change neither
	// the resources nor the state. It fails with contract.ReasonOutOfSync if it finds that the stack no longer matches its
	// program, which only another apply can mend. If it can read only some resources, it returns an *UncheckedError
	// beside the drift that it found.
	Drift(ctx context.Context) ([]string, error)
	// ReadState summarizes the state in Outcome.State. It must change nothing.
	ReadState(ctx context.Context) (Outcome, error)
	// Recover settles the given interrupted creates, going on past any that it cannot settle, and lists those that remain
	// in Outcome.State. Given no resolutions, it settles those that need no person's decision, and may leave Outcome.State
	// nil if it had no need to read the state.
	Recover(ctx context.Context, resolutions []contract.Resolution) (Outcome, error)
}

// Closer is an Engine with work to do when its job ends, such as removing what it made outside its scratch folder.
type Closer interface {
	Close(ctx context.Context)
}

// Factory makes an engine for a job.
type Factory func(job *Job) (Engine, error)

// Project is what Inspect finds.
type Project struct {
	Identity contract.Identity
	// Backend is the full address, which may contain credentials.
	Backend string
	Runtime string
	// Needs are the files and folders that the project is known to read, as absolute paths within Root. They need not
	// exist. If the source is too large to retain whole, only these are retained.
	Needs []string
	// ReadsOnlyNeeds says that the project can read nothing of the source but Needs.
	ReadsOnlyNeeds bool
	// DestroyRunsProgram says that a destroy runs the program, as an update does.
	DestroyRunsProgram bool
}

// Outcome is what an operation did.
type Outcome struct {
	// Verb is the engine's own word for the operation.
	Verb      string
	Changes   contract.Counts
	Permalink string
	// Outputs and State are set if the state could be read afterwards.
	Outputs snapshot.Outputs
	State   *contract.StateSummary
	// Managed identifies the state's resources. It is set with State, by engines whose states can be copied.
	Managed *snapshot.Managed
	// ImportsInterrupted, from Recover, says that the program itself imports all the interrupted creates.
	ImportsInterrupted bool
	// StateBackup, from the Plan of a StackOperation, is the whole state that was planned, as the tool exports it.
	StateBackup []byte
	// Tool names the CLI and its version, where an engine has several.
	Tool string
	// Memo, from Apply, comes back as Job.Memo if the apply succeeds. It is stored in the object's status as it is, so it
	// must be short and contain no secret.
	Memo string
	// Inventory is set with the outputs, if the options ask for it.
	Inventory snapshot.Inventory
	// MayHaveNoState says that, whatever steps were taken, no state is known to exist.
	MayHaveNoState bool
	// Rejoined, from Plan, says that an earlier attempt at the run has already carried the plan out.
	Rejoined bool
	// Leftovers, if set, is a message that names what a destroy has left in the state on purpose.
	Leftovers string
	// Events are reported on the object, beside the result.
	Events []contract.Event

	// Document is the plan, from plandoc.New. Plan must set it, and Changes must then be its counts. The engine conceals
	// what its tool calls secret, and the runner masks the rest.
	Document *plandoc.Document
	// Config is whatever else decides what the plan does, and is neither in the document nor in the inputs. A plan's id
	// covers it. It may reveal secrets, so the runner only passes on a keyed digest of it.
	Config []byte
	// ApprovalCause, from Plan, says why the plan needs approval whatever the spec says.
	ApprovalCause string
	// Credentials names the inputs' config values that cannot change what is deployed. A plan's id leaves them out.
	Credentials []ConfigName
	// Saved is what the engine needs to carry this very plan out in another job. It is set only for Job.SavePlan.
	Saved *snapshot.SavedPlan
	// LikeReviewed says that the plan is Job.Reviewed, or differs from that only in values that differ in every plan.
	LikeReviewed bool
	// JSON is the plan in the tool's own format, if the options ask for that. The engine must mask it.
	JSON json.RawMessage
}

// ConfigName names one value of the inputs' config.
type ConfigName struct{ Scope, Name string }
