// Package runlog keeps the logs of runs in Kubernetes, as immutable RunLog chunks.
//
// A chunk has numbered ranges of lines, and a log is the union of its chunks. Chunks are replaced by first writing one
// that covers them and then deleting them, so a reader sees a whole log at every moment, and a crash leaves only an
// overlap.
package runlog

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
)

const (
	// MaxBytes is how much of a run's log is kept, compressed.
	MaxBytes = 256 << 10

	// summaryAnnotation has a Summary as JSON.
	summaryAnnotation = "holdfast.dev/summary"
	// storedOverhead is what etcd stores for a chunk beside its spec and its Summary: its key, name, labels and managed
	// fields.
	storedOverhead = 1 << 10
	// maxStoredBytes is more than the API server takes in one request.
	maxStoredBytes = 4 << 20
	// maxNamePrefix leaves room for what tells a run's chunks apart.
	maxNamePrefix = 200
)

// Resource is the API resource of chunks.
var Resource = holdfastv1.GroupVersion.WithResource("runlogs")

// Run says whose log something is.
type Run struct {
	Object    contract.ObjectRef `json:"object"`
	Name      string             `json:"run"`
	Operation contract.Operation `json:"operation"`
}

// Summary is what a chunk's metadata says of it, so that logs can be listed and trimmed without reading their data.
type Summary struct {
	Run
	// FirstAttempt and LastAttempt are the starts of the chunk's attempts, in Unix milliseconds.
	FirstAttempt int64 `json:"firstAttempt"`
	LastAttempt  int64 `json:"lastAttempt"`
	// Outcome is that of the last attempt. If it is set, the chunk has all that is kept of that attempt.
	Outcome contract.Outcome `json:"outcome,omitempty"`
	// LogBytes is the part of MaxBytes that the chunk takes, and StoredBytes about what it takes in etcd.
	LogBytes    int64 `json:"logBytes"`
	StoredBytes int64 `json:"storedBytes"`
}

// SummaryOf reads a chunk's metadata. It reports false for a chunk that answers a query, or that Holdfast did not write.
func SummaryOf(chunk metav1.Object) (Summary, bool) {
	var s Summary
	err := json.Unmarshal([]byte(chunk.GetAnnotations()[summaryAnnotation]), &s)
	return s, err == nil && s.Object.Namespace == chunk.GetNamespace() && s.StoredBytes >= 0 && s.StoredBytes <= maxStoredBytes
}

// StartedAt orders an object's runs. It is taken from the run's name, which has the time of Temporal's one clock. For a
// name without a time, it is the start of the given attempt by its worker's clock.
func (r Run) StartedAt(attempt int64) time.Time {
	if ms, err := strconv.ParseInt(r.Name[strings.LastIndexByte(r.Name, '-')+1:], 16, 64); err == nil && ms >= 1<<40 {
		return time.UnixMilli(ms)
	}
	return time.UnixMilli(attempt)
}

// ObjectSelector selects the chunks of all the objects, of any kind, that have or had a name.
func ObjectSelector(name string) string {
	return labels.Set{holdfastv1.LogOfLabel: labelValue(name)}.String()
}

// Answer makes the nth chunk that answers a StackQuery. The query owns it, and it is no part of the object's kept logs.
func Answer(query metav1.Object, n int, run Run, attempts ...holdfastv1.RunLogAttempt) *holdfastv1.RunLog {
	return &holdfastv1.RunLog{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: query.GetNamespace(),
			Name:      fmt.Sprintf("answer-%s-%d", query.GetUID(), n),
			Labels:    map[string]string{holdfastv1.LogAnswersLabel: string(query.GetUID())},
			OwnerReferences: []metav1.OwnerReference{{
				APIVersion: holdfastv1.GroupVersion.String(), Kind: "StackQuery", Name: query.GetName(), UID: query.GetUID(),
			}},
		},
		Spec: run.spec(attempts),
	}
}

// NewPart compresses text, which is whole lines, the first of which has the number firstLine in its attempt.
func NewPart(firstLine int64, text []byte) holdfastv1.RunLogPart {
	return holdfastv1.RunLogPart{FirstLine: firstLine, Lines: countLines(text), Data: snapshot.Compress(text)}
}

// chunk makes a chunk of the run's kept log. It has no owner, since the log of a destroy outlives its object.
func (r Run) chunk(suffix string, attempts []holdfastv1.RunLogAttempt) *holdfastv1.RunLog {
	last := attempts[len(attempts)-1]
	spec := r.spec(attempts)
	summary := Summary{
		Run: r, FirstAttempt: attempts[0].StartedAt, LastAttempt: max(last.StartedAt, last.Through),
		Outcome: contract.Outcome(last.Outcome), LogBytes: logBytes(attempts),
	}
	// The annotation's quotes are escaped when it is stored.
	summary.StoredBytes = int64(storedOverhead + len(encode(spec)) + len(encode(string(encode(summary)))))
	return &holdfastv1.RunLog{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:   r.Object.Namespace,
			Name:        contract.Shorten(r.Name, maxNamePrefix) + "-" + strings.ToLower(r.Object.Kind) + "-" + suffix,
			Labels:      map[string]string{holdfastv1.LogOfLabel: labelValue(r.Object.Name), holdfastv1.LogRunLabel: labelValue(r.Name)},
			Annotations: map[string]string{summaryAnnotation: string(encode(summary))},
		},
		Spec: spec,
	}
}

func (r Run) spec(attempts []holdfastv1.RunLogAttempt) holdfastv1.RunLogSpec {
	return holdfastv1.RunLogSpec{
		StackRef: holdfastv1.StackRef{Kind: holdfastv1.KindName(r.Object.Kind), Name: r.Object.Name, UID: types.UID(r.Object.UID)},
		Run:      r.Name, Operation: string(r.Operation), Attempts: attempts,
	}
}

// RunOf says whose chunk this is.
func RunOf(chunk *holdfastv1.RunLog) Run {
	ref := chunk.Spec.StackRef
	return Run{
		Object: contract.ObjectRef{Kind: string(ref.Kind), Namespace: chunk.Namespace, Name: ref.Name, UID: string(ref.UID)},
		Name:   chunk.Spec.Run, Operation: contract.Operation(chunk.Spec.Operation),
	}
}

func logBytes(attempts []holdfastv1.RunLogAttempt) (n int64) {
	for _, attempt := range attempts {
		for _, part := range attempt.Parts {
			n += int64(len(part.Data))
		}
	}
	return n
}

func labelValue(name string) string { return contract.Shorten(name, validation.LabelValueMaxLength) }

// encode is for types that always encode.
func encode(value any) []byte {
	encoded, _ := json.Marshal(value)
	return encoded
}
