// Package contract holds the names and messages through which the controller,
// the workflows and the activities meet. It knows neither Kubernetes nor any
// engine.
//
// A message that is stored in Kubernetes, as part of a record or a ledger, outlives
// its release, so a field may be added but never renamed or given a new meaning. No
// message holds a secret: those stay in snapshots, which messages name.
package contract

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"
)

// Workflow types.
const (
	LifecycleWorkflow     = "StackLifecycle"
	OrphanDestroyWorkflow = "OrphanDestroy"
	RolloutWorkflow       = "StackRollout"
)

// Version is this release's. It equals the chart's appVersion.
const Version = "0.2.0-dev"

// Task queues. Each name ends in the version, so that no process is given the work of another release.
const (
	WorkflowQueue   = "holdfast-workflows-" + Version
	ControllerQueue = "holdfast-controller-" + Version
	poolQueuePrefix = "holdfast-pool-"
)

// DefaultPool runs every stack that names no other.
const DefaultPool = "default"

// PoolQueue is where tasks wait for a sandbox. A worker takes one only while it has a sandbox free.
func PoolQueue(pool string) string { return queueOf(pool, "") }

// LightQueue is a pool's queue with many slots, for the tasks that need no sandbox of a worker's:
// runs in pods of their own, CloudFormation and health checks.
func LightQueue(pool string) string { return queueOf(pool, ".light") }

// WorkerQueue is one worker's own, through which a stack returns to its cache.
func WorkerQueue(pool, worker string) string { return queueOf(pool, ".worker."+worker) }

func queueOf(pool, part string) string {
	return poolQueuePrefix + cmp.Or(pool, DefaultPool) + part + "-" + Version
}

var versionSuffix = regexp.MustCompile(`-(\d+\.\d+\.\d+(?:-[0-9A-Za-z.]+)?)$`)

// ParseQueue splits the name of any release's task queue. All the queues of one pool are of one family.
func ParseQueue(queue string) (family, version string) {
	family, version = queue, "0.1.0" // The one release whose queues have no suffix.
	if match := versionSuffix.FindStringSubmatch(queue); match != nil {
		family, version = strings.TrimSuffix(queue, match[0]), match[1]
	}
	family, _, _ = strings.Cut(family, ".")
	return family, version
}

// ReplacesMemo is the memo that holds the run id of the workflow that this one was started in place of.
const ReplacesMemo = "replaces"

// IdleStateMemo is the memo that holds a Seen.
const IdleStateMemo = "seen"

// Signals and queries of a StackLifecycle. The controller sends desired; the
// others are for people.
const (
	DesiredSignal       = "desired"
	CancelSignal        = "cancel"
	ForceFinalizeSignal = "force-finalize"
	RetrySignal         = "retry"
	ApproveSignal       = "approve"
	StatusQuery         = "status"
)

// WakeSignal tells a StackRollout that something has changed. It has no input.
const WakeSignal = "look"

// Activities that the controller serves.
const (
	ReportActivity         = "Report"
	BeginActivity          = "Begin"
	FinalizeActivity       = "Release"
	RequestRunActivity     = "RequestRun"
	AdmitOrphanActivity    = "AdmitOrphan"
	ConcludeOrphanActivity = "ConcludeOrphan"
	LoadRolloutActivity    = "LoadRollout"
	PinTargetsActivity     = "FreezeTargets"
	AdvanceRolloutActivity = "AdvanceRollout"
)

// Activities that workers serve, beside one for each Operation.
const (
	FetchActivity  = "Fetch"
	HealthActivity = "CheckHealth"
)

// Search attributes of a StackLifecycle. All are keywords but the last, a time.
const (
	KindAttribute      = "HoldfastKind"
	NamespaceAttribute = "HoldfastNamespace"
	NameAttribute      = "HoldfastName"
	PhaseAttribute     = "HoldfastPhase"
	ReasonAttribute    = "HoldfastReason"
	SinceAttribute     = "HoldfastSince"
)

// maxWorkflowID is the width of the id column in Temporal's SQL schemas.
const maxWorkflowID = 255

// ObjectRef names one object. The UID tells it from others that had its name.
type ObjectRef struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	UID       string `json:"uid,omitempty"`
}

func (r ObjectRef) String() string { return r.Kind + " " + r.Namespace + "/" + r.Name }

// WorkflowID is the id of the object's workflow.
func (r ObjectRef) WorkflowID() string {
	return Shorten(strings.ToLower(r.Kind)+"/"+r.Namespace+"/"+r.Name, maxWorkflowID)
}

// Shorten returns name if it fits the limit, and else as much of it as fits
// before a hash of the whole.
func Shorten(name string, limit int) string {
	if len(name) <= limit {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	suffix := "-" + hex.EncodeToString(sum[:8])
	return strings.TrimRight(name[:limit-len(suffix)], ".") + suffix
}
