package snapshot

import (
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"holdfast.dev/holdfast/internal/contract"
)

// All that collecting and counting snapshots needs is in their metadata, as the controller caches no Secret's data.
const (
	// OwnerLabel is the UID of the object that a Secret was made for.
	OwnerLabel = "holdfast.dev/owner-uid"
	// ownerAnnotation is that object's kind, namespace and name, which a label is too short for.
	ownerAnnotation = "holdfast.dev/owner"
	// SourceOfLabel is the namespace that a shared source's Secrets belong to.
	SourceOfLabel = "holdfast.dev/source-of"
	// sharesLabel names the shared source that has a snapshot's files.
	sharesLabel = "holdfast.dev/shared-source"

	formatAnnotation = "holdfast.dev/format"
	partsAnnotation  = "holdfast.dev/parts"
	bytesAnnotation  = "holdfast.dev/bytes"
	// fetchedAnnotation says when a worker last stored a snapshot of a source's files.
	fetchedAnnotation = "holdfast.dev/fetched-at"
)

func partName(name string, index int) string {
	if index == 0 {
		return name
	}
	return name + "." + strconv.Itoa(index)
}

// NameOf returns the name of the snapshot that a Secret is part of.
func NameOf(secret string) string {
	name, _, _ := strings.Cut(secret, ".")
	return name
}

// OwnedBy returns metadata that ties a Secret to an object in another
// namespace, which an owner reference cannot.
func OwnedBy(owner contract.ObjectRef, namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace:   namespace,
		Name:        name,
		Labels:      map[string]string{OwnerLabel: owner.UID},
		Annotations: map[string]string{ownerAnnotation: owner.Kind + "/" + owner.Namespace + "/" + owner.Name},
	}
}

// OwnerOf reverses OwnedBy.
func OwnerOf(secret metav1.Object) (contract.ObjectRef, bool) {
	parts := strings.Split(secret.GetAnnotations()[ownerAnnotation], "/")
	uid := secret.GetLabels()[OwnerLabel]
	if len(parts) != 3 || uid == "" {
		return contract.ObjectRef{}, false
	}
	return contract.ObjectRef{Kind: parts[0], Namespace: parts[1], Name: parts[2], UID: uid}, true
}

// SharedSourceOf names the shared source that has a snapshot's files, if one does.
func SharedSourceOf(secret metav1.Object) string { return secret.GetLabels()[sharesLabel] }

// InParts reports whether a snapshot takes more than one Secret of its own.
func InParts(secret metav1.Object) bool { return intAnnotation(secret, partsAnnotation) > 1 }

// StoredAt is when a snapshot was last put.
func StoredAt(secret metav1.Object) time.Time {
	if at, err := time.Parse(time.RFC3339Nano, secret.GetAnnotations()[fetchedAnnotation]); err == nil {
		return at
	}
	return secret.GetCreationTimestamp().Time
}

// FetchedBefore reports whether a snapshot contains fetched files, and was last put before other. It compares resource
// versions and not times, as workers' clocks may differ.
func FetchedBefore(secret, other metav1.Object) bool {
	_, stamped := secret.GetAnnotations()[fetchedAnnotation]
	fetched := stamped || strings.HasPrefix(secret.GetName(), (*Retained)(nil).role()+"-") // Release 0.1.0 stamped none.
	order, err := resourceversion.CompareResourceVersion(secret.GetResourceVersion(), other.GetResourceVersion())
	return fetched && err == nil && order < 0
}

func stampFetch(meta *metav1.ObjectMeta) {
	metav1.SetMetaDataAnnotation(meta, fetchedAnnotation, time.Now().UTC().Format(time.RFC3339Nano))
}

// intAnnotation is zero for an annotation that is missing or damaged.
func intAnnotation(secret metav1.Object, annotation string) int {
	n, _ := strconv.Atoi(secret.GetAnnotations()[annotation])
	return n
}
