package controllertest

import (
	"crypto/rand"
	"encoding/json"

	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/controller/internal/orphan"
	"holdfast.dev/holdfast/controller/terraform"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
	"holdfast.dev/holdfast/internal/snapshot"
)

// Identity is that of the named stack in a remote backend.
func Identity(name string) contract.Identity {
	return contract.Identity{Backend: "s3://state", Stack: name}
}

// InSecret is the identity of a stack whose state lies in a Secret of Namespace.
func InSecret(name string) contract.Identity {
	return contract.Identity{Backend: tofuopts.InCluster + Namespace, Project: name, Stack: "default"}
}

// Deployment is one of the named stack, with no snapshots.
func Deployment(name string) *contract.Deployment {
	return &contract.Deployment{Fetched: contract.Fetched{Identity: Identity(name)}}
}

// LargeSource returns new files that are large enough for objects to share one snapshot of them.
func LargeSource() *snapshot.Retained {
	doc := &snapshot.Retained{Archive: make([]byte, 64<<10)}
	_, _ = rand.Read(doc.Archive)
	return doc
}

// Create makes a Terraform in Namespace that has the finalizer and asks for a destroy on deletion, after any edits.
func (f *Fixture) Create(name string, edits ...func(*terraformv1.Terraform)) contract.ObjectRef {
	f.t.Helper()
	k := terraform.Kind()
	tf := &terraformv1.Terraform{
		ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: name, UID: types.UID("uid-" + name), Finalizers: []string{k.Finalizer}},
		Spec: terraformv1.TerraformSpec{
			SourceRef: holdfastv1.SourceReference{Kind: "GitRepository", Name: name}, Interval: "1h", RetryInterval: "10m",
			ApprovePlan: terraformv1.ApproveAuto, DestroyResourcesOnDeletion: true,
		},
	}
	for _, edit := range edits {
		edit(tf)
	}
	require.NoError(f.t, f.Cluster.Create(f.t.Context(), tf))
	return object.New(k, tf).Ref
}

// Live reads an object that must exist.
func (f *Fixture) Live(ref contract.ObjectRef) *object.Object {
	f.t.Helper()
	o, err := f.Objects.Live(f.t.Context(), ref)
	require.NoError(f.t, err)
	return o
}

// SetRawRecord puts any text in status.lifecycle, and changes nothing else of the status.
func (f *Fixture) SetRawRecord(ref contract.ObjectRef, raw []byte) {
	f.t.Helper()
	o := f.Live(ref)
	o.Adapter.Lifecycle().Lifecycle = &apiextensionsv1.JSON{Raw: raw}
	require.NoError(f.t, f.Cluster.Status().Update(f.t.Context(), o.Resource))
}

// SetRecord is SetRawRecord for a record, which becomes the object's first.
func (f *Fixture) SetRecord(ref contract.ObjectRef, record contract.Record) {
	f.t.Helper()
	record.Format, record.UID, record.Sequence = contract.RecordFormat, ref.UID, 1
	raw, err := json.Marshal(record)
	require.NoError(f.t, err)
	f.SetRawRecord(ref, raw)
}

// NextReport returns the report of a record that follows the one in the status.
func (f *Fixture) NextReport(ref contract.ObjectRef, record contract.Record) contract.Report {
	o := f.Live(ref)
	record.Format, record.UID = contract.RecordFormat, ref.UID
	record.Sequence, record.Generation = o.Stored.Sequence+1, o.Generation()
	f.Observed.Set(contract.Desired{Object: ref, Digest: DesiredDigest})
	return contract.Report{Object: ref, Record: record, After: o.Stored}
}

// Put stores one of the object's snapshots, as a worker does.
func (f *Fixture) Put(ref contract.ObjectRef, doc snapshot.Document) string {
	f.t.Helper()
	workers := &snapshot.Store{Client: f.Cluster, Namespace: f.Namespace, MaxBytes: snapshot.DefaultMaxBytes}
	name, err := workers.Put(f.t.Context(), f.Key, ref, doc)
	require.NoError(f.t, err)
	return name
}

// Observe returns a desired state that must be observable.
func (f *Fixture) Observe(o *object.Object) contract.Desired {
	f.t.Helper()
	desired, err := f.Observer.Observe(f.t.Context(), o)
	require.NoError(f.t, err)
	return desired
}

// Deliver sends the object's workflow a desired state with the change.
func (f *Fixture) Deliver(ref contract.ObjectRef, change contract.Change) {
	f.Workflows.Deliver(f.t.Context(), contract.Desired{Object: ref, Change: change, Digest: DesiredDigest})
}

// Deploy records that the object has fetched and deployed the files, and that its workflow has been sent nothing since.
func (f *Fixture) Deploy(ref contract.ObjectRef, files *snapshot.Retained) contract.Record {
	f.t.Helper()
	fetched := contract.Fetched{
		Change:   contract.Change{Inputs: f.Put(ref, &snapshot.Inputs{}), Source: "source-" + rand.Text(), Revision: "v1"},
		Identity: Identity(ref.Name), DestroyFiles: f.Put(ref, files), Retention: contract.RetainedAll,
	}
	record := contract.Record{Fetched: &fetched, Deployed: &contract.Deployment{Fetched: fetched}}
	f.SetRecord(ref, record)
	f.Deliver(ref, fetched.Change)
	return record
}

// Delete deletes the object, which its finalizer keeps, and then gives it the annotations.
func (f *Fixture) Delete(ref contract.ObjectRef, annotations map[string]string) *object.Object {
	f.t.Helper()
	require.NoError(f.t, f.Cluster.Delete(f.t.Context(), f.Live(ref).Resource))
	o := f.Live(ref)
	o.Resource.SetAnnotations(annotations)
	require.NoError(f.t, f.Cluster.Update(f.t.Context(), o.Resource))
	return f.Live(ref)
}

// ForceFinalize deletes the object, and finalizes it by the annotation.
func (f *Fixture) ForceFinalize(ref contract.ObjectRef) {
	f.t.Helper()
	finalized, err := f.Finalize.FinalizeIfForced(f.t.Context(), f.Delete(ref, map[string]string{holdfastv1.ForceFinalizeAnnotation: "now"}))
	require.NoError(f.t, err)
	require.True(f.t, finalized)
}

// FinalizeDestroyed deletes the object, and finalizes it as a workflow does that has left nothing.
func (f *Fixture) FinalizeDestroyed(ref contract.ObjectRef) {
	f.t.Helper()
	f.Delete(ref, nil)
	request := contract.FinalizeRequest{Report: f.NextReport(ref, contract.Record{}), Desired: DesiredDigest}
	reply, err := f.Finalize.Finalize(f.t.Context(), request)
	require.NoError(f.t, err)
	require.True(f.t, reply.Granted)
}

func (f *Fixture) orphanRecords() []orphan.Record {
	f.t.Helper()
	records, err := orphan.List(f.t.Context(), f.Cluster, f.Namespace)
	require.NoError(f.t, err)
	return records
}

// OnlyOrphan returns the one orphan record that must exist.
func (f *Fixture) OnlyOrphan() orphan.Record {
	f.t.Helper()
	records := f.orphanRecords()
	require.Len(f.t, records, 1)
	return records[0]
}

// AskDestroy asks for the destroy of an orphan record.
func (f *Fixture) AskDestroy(record orphan.Record) {
	f.t.Helper()
	record.Annotations = map[string]string{holdfastv1.DestroyAnnotation: "now"}
	require.NoError(f.t, f.Cluster.Update(f.t.Context(), &record.OrphanRecord))
}

// OrphanedStacks names the stack of each orphan record.
func (f *Fixture) OrphanedStacks() (names []string) {
	for _, record := range f.orphanRecords() {
		names = append(names, record.Spec.Identity.Stack)
	}
	return names
}

// SecretsOf names the Secrets that the operator keeps for an object.
func (f *Fixture) SecretsOf(ref contract.ObjectRef) (names []string) {
	f.t.Helper()
	secrets, err := f.Snapshots.List(f.t.Context(), f.Cluster, client.MatchingLabels{snapshot.OwnerLabel: ref.UID})
	require.NoError(f.t, err)
	for _, secret := range secrets {
		names = append(names, secret.Name)
	}
	return names
}
