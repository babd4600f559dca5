package workflows

import (
	"time"

	"holdfast.dev/holdfast/workflows/internal/backoff"
)

// heldRetry paces the tries at one request about a held change.
type heldRetry struct {
	// Request identifies the request that the other fields are about.
	Request string    `json:"request,omitempty"`
	Tries   int       `json:"tries,omitempty"`
	At      time.Time `json:"at,omitzero"`
}

// due is when the request is to be tried.
func (r heldRetry) due(request string) time.Time {
	if r.Request != request || r.At.IsZero() {
		return longAgo
	}
	return r.At
}

// putOff counts a try at the request that brought no answer.
func (r *heldRetry) putOff(request string, first time.Duration, now time.Time) {
	if r.Request != request {
		*r = heldRetry{Request: request}
	}
	r.Tries++
	r.At = now.Add(backoff.Delay(first, defaultMaxRetry, r.Tries, request))
}
