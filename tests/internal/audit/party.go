package audit

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/stored"
)

// party is an object with a stack, or an orphan record.
type party struct {
	label, uid, workflowID string
	// kind, namespace and owner, a UID, are those of the object, also for its record.
	kind, namespace, owner string
	identity               holdfastv1.Identity
	interrupted            []holdfastv1.InterruptedCreate
	isRecord, gone         bool

	// wantsDestroy says that a record's destroy is asked for, or that an object asks for one on deletion.
	wantsDestroy bool
	deleting     bool
	ready        bool
	// appliesNothing is true of an object that only previews, or only looks for drift.
	appliesNothing bool
	needsApproval  bool
	// takesOver is the namespace whose stack a person has said that it may take.
	takesOver string
	// program is zero if the object may run only a part of one, or another than the newest.
	program programName
	// runningSince is when its run in flight began, whose creates need be in no state yet.
	runningSince time.Time

	// current is its run that has yet to end, and runs holds all that it has ever had.
	current string
	runs    map[string]bool
	// readyOn holds the stacks that it has been Ready on.
	readyOn map[holdfastv1.Identity]bool
	// offeredDelete says that it has shown a plan that deletes or replaces.
	offeredDelete bool
	// lastState is a record's state as it was last found.
	lastState state
}

// manifest has the fields of every kind that the rules go by.
type manifest struct {
	Spec struct {
		holdfastv1.LifecycleSpec

		DestroyOnFinalize, DestroyResourcesOnDeletion, DestroyStackOnDeletion bool
		Preview, PlanOnly, Destroy                                            bool
		ApprovePlan, Path, TemplatePath                                       string
		Targets                                                               []string
		ProgramRef, SourceRef                                                 struct{ Name, Namespace string }
		UpdateTemplate                                                        json.RawMessage

		// These are a record's.
		Object             holdfastv1.ObjectReference
		Identity           holdfastv1.Identity
		InterruptedCreates []holdfastv1.InterruptedCreate
	}
	Status struct {
		holdfastv1.LifecycleStatus

		Conditions     []metav1.Condition
		HandledRequest string
	}
}

func partyOf(object *unstructured.Unstructured) *party {
	var m manifest
	text, _ := object.MarshalJSON() // It was decoded from JSON.
	_ = json.Unmarshal(text, &m)    // Tests store objects that cannot be read whole, and the rest of those will do.
	spec, status, uid := m.Spec, m.Status, string(object.GetUID())
	ref := contract.ObjectRef{Kind: object.GetKind(), Namespace: object.GetNamespace(), Name: object.GetName()}
	p := &party{label: ref.String(), uid: uid, workflowID: ref.WorkflowID(), runs: map[string]bool{}}

	if p.isRecord = object.GroupVersionKind() == recordKind; p.isRecord {
		p.kind, p.namespace, p.owner = spec.Object.Kind, spec.Object.Namespace, spec.Object.UID
		p.identity, p.interrupted = spec.Identity, spec.InterruptedCreates
		asked := object.GetAnnotations()[holdfastv1.DestroyAnnotation]
		p.wantsDestroy = asked != "" && asked != status.HandledRequest
		return p
	}

	p.kind, p.namespace, p.owner, p.interrupted = object.GetKind(), object.GetNamespace(), uid, status.InterruptedCreates
	p.identity, p.deleting = *cmp.Or(status.Identity, &holdfastv1.Identity{}), object.GetDeletionTimestamp() != nil
	p.wantsDestroy = spec.DestroyOnFinalize || spec.DestroyResourcesOnDeletion || spec.DestroyStackOnDeletion
	p.appliesNothing = spec.Preview || spec.PlanOnly || spec.ApprovePlan == "disable"
	p.needsApproval = cmp.Or(spec.RequireApproval, holdfastv1.ApproveNever) != holdfastv1.ApproveNever ||
		p.kind == "Terraform" && spec.ApprovePlan != "auto"
	p.takesOver = object.GetAnnotations()[holdfastv1.TakeOverAnnotation]
	ready := meta.FindStatusCondition(status.Conditions, "Ready")
	p.ready = ready != nil && ready.Status == metav1.ConditionTrue && ready.ObservedGeneration == object.GetGeneration() &&
		!p.appliesNothing && !p.deleting
	p.readyOn = map[holdfastv1.Identity]bool{p.identity: p.ready}
	p.offeredDelete = status.Plan != nil && status.Plan.Summary != nil && status.Plan.Summary.Delete+status.Plan.Summary.Replace > 0

	switch {
	case spec.Rollout != nil, spec.Targets != nil, spec.UpdateTemplate != nil, spec.Destroy,
		spec.TriggerPaths != nil, spec.Path != "", spec.TemplatePath != "":
	case p.kind == "Stack":
		p.program = programName{programKind.Kind, p.namespace, spec.ProgramRef.Name}
	default:
		p.program = programName{p.kind, cmp.Or(spec.SourceRef.Namespace, p.namespace), spec.SourceRef.Name}
	}
	if status.Lifecycle != nil {
		record, _ := stored.Record(status.Lifecycle.Raw)
		if record.Current != nil && !spec.Suspend {
			p.runningSince = record.Current.StartedAt
		}
		for _, run := range slices.Concat(record.History, record.OtherRuns) {
			p.runs[run.Name] = true
		}
		if run := record.Current; run != nil && run.Operation != contract.ReadState {
			p.current, p.runs[run.Name] = run.Name, true
		}
	}
	return p
}

// inherit adds what only an earlier version showed.
func (p *party) inherit(earlier *party) {
	if earlier == nil {
		return
	}
	p.offeredDelete = p.offeredDelete || earlier.offeredDelete
	maps.Copy(p.runs, earlier.runs)
	if p.lastState.things == nil {
		p.lastState = earlier.lastState
	}
	if !p.isRecord {
		maps.Copy(p.readyOn, earlier.readyOn)
		p.readyOn[p.identity] = p.ready || earlier.readyOn[p.identity]
	}
}
