package contract

import (
	"cmp"
	"regexp"
	"strings"
)

// Task queues. Each name ends in the version, so that no process is given the work of another release.
const (
	WorkflowQueue   = "holdfast-workflows-" + Version
	ControllerQueue = "holdfast-controller-" + Version
	poolQueuePrefix = "holdfast-pool-"
)

// DefaultPool runs every stack that names no pool.
const DefaultPool = "default"

// PoolQueue is where tasks wait for a sandbox. A worker takes a task from it only while it has a sandbox free.
func PoolQueue(pool string) string { return queueOf(pool, "") }

// LightQueue is a pool's queue with many slots, for the tasks that need no sandbox of a worker's:
// runs in pods of their own, CloudFormation and health checks.
func LightQueue(pool string) string { return queueOf(pool, ".light") }

// WorkerQueue is one worker's own queue, through which a stack's tasks return to the worker that has its cache.
func WorkerQueue(pool, worker string) string { return queueOf(pool, ".worker."+worker) }

func queueOf(pool, part string) string {
	return poolQueuePrefix + cmp.Or(pool, DefaultPool) + part + "-" + Version
}

var versionSuffix = regexp.MustCompile(`-(\d+\.\d+\.\d+(?:-[0-9A-Za-z.]+)?)$`)

// ParseQueue splits the name of any release's task queue. All the queues of one pool have the same family.
func ParseQueue(queue string) (family, version string) {
	family, version = queue, "0.1.0" // The one release whose queues have no suffix.
	if match := versionSuffix.FindStringSubmatch(queue); match != nil {
		family, version = strings.TrimSuffix(queue, match[0]), match[1]
	}
	family, _, _ = strings.Cut(family, ".")
	return family, version
}
