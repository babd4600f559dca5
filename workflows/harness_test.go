package workflows

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/workflows/internal/display"
)

const (
	day = 24 * time.Hour
	// moment is long enough for signals and the controller, and too short for any worker.
	moment = 200 * time.Millisecond
	// aRun is long enough for a fetch and one run that the script does not slow down.
	aRun = fetchTime + runTime + time.Second
)

var (
	epoch = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

	self  = contract.ObjectRef{Kind: "Stack", Namespace: "team", Name: "app", UID: "uid-1"}
	other = contract.ObjectRef{Kind: "Stack", Namespace: "team", Name: "other"}
)

// harness is one object with all that surrounds its workflow. A test changes the
// object, scripts the worker, lets time pass and looks at what the controller has stored.
// The fakes check the invariants as they go, in every test.
type harness struct {
	*server
	*fakeController
	*fakeWorker
	*fakeRollouts
	*fakeOperations

	t testingT
	// object is the live object. Its Record is unused: the status is the controller's record.
	object contract.Desired
	// digest is that of the desired state that the controller last resolved.
	digest string
	// restoreEtcd is set once a property test has made a backup.
	restoreEtcd func()
	// deletionSeen says that the workflow has been told of the object's deletion.
	deletionSeen bool
	// forceSent says that force-finalize has been signalled.
	forceSent bool
}

// newHarness returns an object that its workflow has not yet been told of.
func newHarness(t testingT) *harness {
	h := &harness{t: t, server: newServer(t, self.WorkflowID()), object: newObject(self), fakeRollouts: newFakeRollouts()}
	h.fakeOperations = newFakeOperations()
	h.fakeController, h.fakeWorker = newFakeController(h), newFakeWorker(h)
	h.onSignal = func(s signal) {
		if d, ok := s.payload.(contract.Desired); ok && d.Object == h.object.Object {
			h.deletionSeen = d.Deletion != nil
			h.noteSignal(d, h.now())
		}
		h.forceSent = h.forceSent || s.name == contract.ForceFinalizeSignal
	}
	return h
}

// deployed returns an object that has run once and is Ready.
func deployed(t testingT, setUp ...func(*contract.Desired)) *harness {
	t.Helper()
	h := newHarness(t)
	h.observe(setUp...)
	h.advance(aRun)
	h.requireStatus(contract.PhaseReady, contract.ReasonUpToDate)
	return h
}

func newObject(ref contract.ObjectRef) contract.Desired {
	d := contract.Desired{
		Object: ref, Generation: 1, Change: contract.Change{Key: "key-1", Generation: 1},
		Policy: contract.Policy{DestroyOnDelete: true, RunTimeout: 6 * time.Hour},
	}
	inputs("dev", 1)(&d)
	commit("r1")(&d)
	return d
}

// inputs names a stack and a version of its config. The fake worker reads the stack back.
func inputs(stack string, version int) func(*contract.Desired) {
	return func(d *contract.Desired) {
		d.Change.Inputs = fmt.Sprintf("%s/%d", stack, version)
		previewing(d.Policy.Preview)(d)
	}
}

// previewing sets the policy, and changes the inputs too, since an engine's options say whether it previews.
func previewing(on bool) func(*contract.Desired) {
	return func(d *contract.Desired) {
		const option = " preview"
		d.Policy.Preview = on
		d.Change.Inputs = strings.TrimSuffix(d.Change.Inputs, option)
		if on {
			d.Change.Inputs += option
		}
	}
}

// commit moves the source. What follows a "+" lies outside the trigger paths.
func commit(revision string) func(*contract.Desired) {
	return func(d *contract.Desired) {
		d.Change.Revision, d.Change.Content, d.Change.Source = revision, revision, "source-"+revision
	}
}

func peers(all ...contract.Peer) func(*contract.Desired) {
	return func(d *contract.Desired) { d.Peers = all }
}

func suspend(d *contract.Desired) { d.Policy.Suspend = true }

// stack takes a name, and after an "@" a backend other than the usual one.
func stack(name string) contract.Identity {
	name, backend, _ := strings.Cut(name, "@")
	return contract.Identity{Backend: "file:///state" + backend, Project: "project", Stack: name}
}

// observe signals the object after changes that leave its spec alone, such as a
// commit or an annotation. It starts the workflow if none is running.
func (h *harness) observe(changes ...func(*contract.Desired)) {
	for _, change := range changes {
		change(&h.object)
	}
	if h.finalized {
		return
	}
	if !h.running() {
		h.start(contract.LifecycleWorkflow)
	}
	d := h.desired()
	h.digest = d.Digest
	h.signal(contract.DesiredSignal, d)
}

// edit changes the spec and signals it.
func (h *harness) edit(changes ...func(*contract.Desired)) {
	h.bump()
	h.observe(changes...)
}

// bump changes the spec without a word to the workflow.
func (h *harness) bump() {
	h.object.Generation++
	h.object.Change.Generation = h.object.Generation
}

// remove deletes the object, with the default finalizeTimeout.
func (h *harness) remove(changes ...func(*contract.Desired)) {
	since := h.now().Truncate(time.Second)
	h.object.Deletion = &contract.Deletion{Since: since, Deadline: since.Add(day)}
	h.edit(changes...)
}

func finalizeTimeout(timeout time.Duration) func(*contract.Desired) {
	return func(d *contract.Desired) { d.Deletion.Deadline = d.Deletion.Since.Add(timeout) }
}

// recreate replaces the object with a new one of its name.
func (h *harness) recreate(uid string) {
	ref := self
	ref.UID = uid
	h.object, h.deletionSeen, h.forceSent = newObject(ref), false, false
	h.record, h.finalized, h.engine = contract.Record{}, false, nil
	h.observe()
}

// rebuild terminates the workflow and lets the controller start another.
func (h *harness) rebuild() {
	h.terminate()
	h.engine, h.lastSequence, h.behind = nil, 0, false
	h.observe()
}

// replace is rebuild with an input for the new workflow, and changes that the old one never saw.
func (h *harness) replace(pending contract.PendingInputs, changes ...func(*contract.Desired)) {
	h.terminate()
	h.engine, h.lastSequence = nil, 0
	h.start(contract.LifecycleWorkflow, pending)
	h.observe(changes...)
}

// desired is the object as the controller would send it.
func (h *harness) desired() contract.Desired {
	d := h.object
	if s := h.record.Hindrance(); d.Requests.Locks == nil && s != nil && d.Requests.Unlock != h.record.Handled.Unlock {
		d.Requests.Locks = s.Locks
	}
	d.Operations.Next, d.Operations.More = h.queue(h.record)
	if d.Deletion != nil && h.record.Deployed != nil && !d.Deletion.FromSpec {
		deletion := *d.Deletion
		deletion.DeployedInputs = h.record.Deployed.Change.Inputs
		d.Deletion, d.Problem = &deletion, nil
		d.Change = contract.Change{Inputs: deletion.DeployedInputs + " read again", Request: d.Change.Request, Generation: d.Generation, Key: d.Change.Key}
	}
	if d.Problem != nil {
		d.Change = contract.Change{}
	}
	encoded, _ := json.Marshal(d)
	d.Digest, d.Record, d.Stored = fmt.Sprintf("%.8x", sha256.Sum256(encoded)), h.record, h.record.Version()
	if uid := h.record.UID; uid != "" && uid != d.Object.UID {
		d.Record.UID, d.Record.Sequence = "", 0
	}
	return clone(d)
}

func clone[T any](value T) T {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return inputOf[T](&call{input: encoded})
}

func (h *harness) requireStatus(phase contract.Phase, reason contract.Reason) {
	h.t.Helper()
	status := h.record.Status
	require.Equal(h.t, string(phase)+": "+string(reason), display.Summary(status), status.Message)
}

// requireFinalized checks that the object and its workflow are gone, and why anything was left.
func (h *harness) requireFinalized(orphanReasons ...contract.Reason) {
	h.t.Helper()
	require.True(h.t, h.finalized, "not finalized: %+v", h.record.Status)
	require.False(h.t, h.running(), "the workflow outlives its object")
	var reasons []contract.Reason
	for _, orphan := range h.orphans {
		reasons = append(reasons, orphan.Reason)
	}
	require.Equal(h.t, orphanReasons, reasons)
}

// requireIdle checks that a month passes with no activity at all.
func (h *harness) requireIdle() {
	h.t.Helper()
	calls, continuations := len(h.calls), h.continuations
	h.advance(30 * day)
	require.Len(h.t, h.calls, calls, "activities were called")
	require.Equal(h.t, continuations, h.continuations, "it continued as new")
}
