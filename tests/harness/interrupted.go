package harness

import (
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/tests/localcloud"
)

// Says reports whether a condition's reason or message has the words.
func (s Status) Says(words string) bool {
	return slices.ContainsFunc(s.Conditions, func(c metav1.Condition) bool { return strings.Contains(c.Reason+" "+c.Message, words) })
}

// Held reports whether the object waits for someone to settle interrupted creates.
func (s Status) Held() bool { return len(s.InterruptedCreates) > 0 && s.Says("InterruptedCreates") }

// LookFor finds the newest thing that an interrupted create may have made.
func (w *World) LookFor(create holdfastv1.InterruptedCreate) (localcloud.Thing, bool) {
	for _, thing := range slices.Backward(w.Cloud.Things()) {
		if create.Resource[strings.LastIndexAny(create.Resource, ":.")+1:] == thing.Name {
			return thing, true
		}
	}
	return localcloud.Thing{}, false
}

// Settle does what a person would: it asks to import each create that is in the cloud, and to discard the others.
func (w *World) Settle(name string, creates []holdfastv1.InterruptedCreate) {
	w.t.Helper()
	request := holdfastv1.ResolveRequest{RequestedAt: time.Now().Format(time.RFC3339Nano), Import: map[string]string{}}
	for _, create := range creates {
		if thing, found := w.LookFor(create); found {
			request.Import[create.Resource] = thing.ID
		} else {
			request.Discard = append(request.Discard, create.Resource)
		}
	}
	w.Annotate(name, holdfastv1.ResolveAnnotation, string(JSON(request).Raw))
}
