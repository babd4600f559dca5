package archive

import (
	"fmt"
	"regexp"
	"strconv"
	"time"
)

// The bucket's layout, which docs/archive.md shows. Runs, plans and logs lie under the day of the run's start, so that
// retention finds what is old without looking at the rest.
const (
	runsRoot  = "runs/"
	plansRoot = "plans/"
	logsRoot  = "logs/"
	indexRoot = "index/"
	// droppedRoot has an empty object for each day and namespace of which a full outbox has dropped records.
	droppedRoot = "dropped/"

	runFile      = "run.json.gz"
	lostPlanFile = "plan-lost"

	monthLayout = "2006-01"
	dayLayout   = time.DateOnly
	hourLayout  = "2006-01-02T15"
)

var (
	attemptFile = regexp.MustCompile(`^attempt-([0-9a-f]{11})\.json\.gz$`)
	segmentFile = regexp.MustCompile(`^([0-9a-f]{11})-([0-9]{12})-([0-9]{1,9})\.log\.gz$`)
	planFile    = regexp.MustCompile(`^([0-9a-f]{11})\.json\.gz$`)
	// runPartKey matches the keys of a run, but for those of the index. Its first group is the run's id.
	runPartKey = onFirstUse(`^(?:runs|plans|logs)/\d{4}-\d\d-\d\d/(` + idPattern + `)/` +
		`(?:run\.json\.gz|plan-lost|(?:attempt-)?[0-9a-f]{11}\.json\.gz|[0-9a-f]{11}-[0-9]{12}-[0-9]{1,9}\.log\.gz)$`)
	droppedKey = onFirstUse(`^` + droppedRoot + `\d{4}-\d\d-\d\d/` + tenantPattern + `$`)
)

func (id runID) under(root string) string { return root + id.start.Format(dayLayout) + "/" + id.text }

func (id runID) runFolder() string   { return id.under(runsRoot) + "/" }
func (id runID) logFolder() string   { return id.under(logsRoot) + "/" }
func (id runID) runKey() string      { return id.runFolder() + runFile }
func (id runID) lostPlanKey() string { return id.runFolder() + lostPlanFile }
func (id runID) planFolder() string  { return id.under(plansRoot) + "/" }

func (id runID) planKey(attempt time.Time) string {
	return id.planFolder() + hexTime(attempt) + ".json.gz"
}

func (id runID) droppedKey() string {
	return droppedRoot + id.start.Format(dayLayout) + "/" + id.namespace + "_" + id.namespaceUID
}

// parseDroppedKey returns an id that has only a namespace and its UID.
func parseDroppedKey(key string) (runID, bool) {
	parts := droppedKey().FindStringSubmatch(key)
	if parts == nil {
		return runID{}, false
	}
	return runID{namespace: parts[1], namespaceUID: parts[2]}, true
}

// idOfKey reports whether the key is of this layout, outside the index, and whose it is.
func idOfKey(key string) (runID, bool) {
	if parts := runPartKey().FindStringSubmatch(key); parts != nil {
		return parseID(parts[1])
	}
	return parseDroppedKey(key)
}

func (id runID) attemptKey(start time.Time) string {
	return id.runFolder() + "attempt-" + hexTime(start) + ".json.gz"
}

func (id runID) segmentKey(s Segment) string { return id.logFolder() + s.file() }

func (s Segment) file() string {
	return fmt.Sprintf("%s-%012d-%d.log.gz", hexTime(s.Attempt), s.First, s.Lines)
}

func parseSegment(file string) (Segment, bool) {
	parts := segmentFile.FindStringSubmatch(file)
	if parts == nil {
		return Segment{}, false
	}
	first, _ := strconv.Atoi(parts[2])
	lines, _ := strconv.Atoi(parts[3])
	return Segment{Attempt: parseHexTime(parts[1]), First: first, Lines: lines}, true
}

// index is a set of empty objects, named by the ids of runs. A bucket lists only forwards and from a prefix, so they lie
// in folders for periods that are short enough to be listed whole.
type index struct{ prefix, period string }

var allIndex = index{indexRoot + "all/", hourLayout}

func namespaceIndex(namespace string) index {
	return index{indexRoot + "namespaces/" + namespace + "/", hourLayout}
}

func objectIndex(namespace, name string) index {
	return index{indexRoot + "objects/" + namespace + "/" + name + "/", monthLayout}
}

func (x index) folder(at time.Time) string { return x.prefix + at.UTC().Format(x.period) + "/" }

func (id runID) indexKeys() (keys []string) {
	for _, x := range []index{objectIndex(id.namespace, id.name), namespaceIndex(id.namespace), allIndex} {
		keys = append(keys, x.folder(id.start)+id.text)
	}
	return keys
}
