// Package orphan reads and writes orphan records: the lasting account of resources that an object has left
// in place, with what it takes to destroy them later. The destroy itself is package orphandestroy's.
package orphan

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/kube"
	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/stored"
)

// kindName is an OrphanRecord's.
const kindName = "OrphanRecord"

// StateKeptMessage is the message of an orphan record with the reason StateKept.
const StateKeptMessage = "Its resources were to be kept, and their only state was in its namespace, which was deleted. " +
	"`holdfast orphans restore` gives the state back."

// Record is an OrphanRecord with its deployment decoded.
type Record struct {
	holdfastv1.OrphanRecord

	// Owner is the object that left the resources.
	Owner      contract.ObjectRef
	Deployment contract.OrphanDeployment
	// Unreadable says that the deployment is damaged, or of a later release.
	Unreadable bool
}

// Decode never fails: what it cannot decode makes the Record Unreadable.
func Decode(resource holdfastv1.OrphanRecord) Record {
	r := Record{OrphanRecord: resource, Owner: contract.ObjectRef(resource.Spec.Object)}
	err := stored.DecodeVersioned(resource.Spec.Deployment.Raw, &r.Deployment, &r.Deployment.Format, contract.OrphanFormat)
	r.Unreadable = err != nil || resource.Undecoded.Spec != ""
	return r
}

// Ref names the orphan record itself.
func (r Record) Ref() contract.ObjectRef {
	return contract.ObjectRef{Kind: kindName, Namespace: r.Namespace, Name: r.Name}
}

// Reason says why the resources were left.
func (r Record) Reason() contract.Reason { return contract.Reason(r.Spec.Reason) }

// DestroyRequest is the value of the annotation that asks for a destroy.
func (r Record) DestroyRequest() string { return r.Annotations[holdfastv1.DestroyAnnotation] }

// DestroyAsked reports whether a person has asked for a destroy that has not ended yet.
func (r Record) DestroyAsked() bool {
	return r.DestroyRequest() != "" && r.DestroyRequest() != r.Status.HandledRequest && !r.RequestIsRestored()
}

// RequestIsRestored reports whether the orphan record was created with its destroy annotation. The controller
// never does that, so the orphan record came from a backup, and the destroy that it asks for has been tried.
func (r Record) RequestIsRestored() bool {
	return slices.ContainsFunc(r.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		atCreation := kube.SetsField(entry, "spec") && entry.Time.Equal(&r.CreationTimestamp)
		return kube.SetsField(entry, holdfastv1.DestroyAnnotation) && (atCreation || entry.Time.Before(&r.CreationTimestamp))
	})
}

// AlreadyDestroyed is true of an orphan record that is only for what no destroy removes.
func (r Record) AlreadyDestroyed() bool { return !r.Deployment.NoDestroy && onlyLeftovers(r.Reason()) }

func onlyLeftovers(reason contract.Reason) bool {
	return reason == contract.ReasonInterruptedCreates || reason == contract.ReasonOutsideTargets || reason == contract.ReasonStateBehind
}

func (r Record) leftByEdit() bool {
	return !r.Unreadable && r.Reason() == contract.ReasonIdentityChanged
}

// Name names the one orphan record that an object can have for a stack.
func Name(owner contract.ObjectRef, identity contract.Identity) string {
	const maxPrefix = 180
	sum := sha256.Sum256([]byte(owner.UID + identity.Key()))
	prefix := contract.Shorten(strings.ToLower(owner.Kind)+"-"+owner.Namespace+"-"+owner.Name, maxPrefix)
	return prefix + "-" + hex.EncodeToString(sum[:4])
}

// New returns the OrphanRecord, for the operator's namespace, of what an object has left.
func New(namespace string, owner contract.ObjectRef, left contract.Orphan, runTimeout time.Duration) *holdfastv1.OrphanRecord {
	deployment, _ := json.Marshal(contract.OrphanDeployment{ // Nothing in it can fail to encode.
		Deployment: left.Deployment, Format: contract.OrphanFormat, RunTimeout: runTimeout,
		StateBehind: left.StateBehind, NoDestroy: left.NoDestroy, InFlight: left.InFlight,
	})
	return &holdfastv1.OrphanRecord{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: Name(owner, left.Deployment.Identity)},
		Spec: holdfastv1.OrphanRecordSpec{
			Object:             holdfastv1.ObjectReference(owner),
			Identity:           holdfastv1.Identity(left.Deployment.Identity),
			Revision:           left.Deployment.Change.Revision,
			Reason:             string(left.Reason),
			Message:            contract.Clip(left.Message, contract.MaxMessage),
			InterruptedCreates: object.InterruptedCreates(left.Interrupted),
			Deployment:         apiextensionsv1.JSON{Raw: deployment},
		},
	}
}

// List returns the orphan records in the operator's namespace, from the cache or the cluster.
func List(ctx context.Context, from client.Reader, namespace string) ([]Record, error) {
	var list holdfastv1.OrphanRecordList
	if err := from.List(ctx, &list, client.InNamespace(namespace)); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("listing orphan records: %w", err)
	}
	records := make([]Record, len(list.Items))
	for i, resource := range list.Items {
		records[i] = Decode(resource)
	}
	return records, nil
}
