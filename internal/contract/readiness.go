package contract

// Readiness is what other objects and rollouts may rely on an object for. Code asks this, and never Status, which says
// the same to people in words that may change.
type Readiness string

// The values of Readiness.
const (
	// Working means that the object is new, fetching or running.
	Working Readiness = ""
	// Waiting means that the object waits for something outside the workflow, or for a retry.
	Waiting Readiness = "waiting"
	// Stuck means that the object is not expected to succeed with its present change.
	Stuck Readiness = "stuck"
	// Idle means that the stack is healthy, and has run every change that it is allowed to.
	Idle Readiness = "resting"
	// HandingOver means that the object is being deleted, and destroys nothing while it waits for another object to take
	// its stack.
	HandingOver Readiness = "yielding"
)

// IsIdle reports whether the stack is healthy, and has run every change that it is allowed to.
func (r Record) IsIdle() bool { return r.Reconciled != nil && r.Readiness == Idle }

// IsStuck reports whether the present change has failed, as far as a rollout is concerned.
func (r Record) IsStuck() bool { return r.Readiness == Stuck }

// IsHandingOver reports whether the object is waiting to hand its stack over.
func (r Record) IsHandingOver() bool { return r.Readiness == HandingOver }
