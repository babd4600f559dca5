package localaws

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"holdfast.dev/holdfast/tests/localcloud"
)

// detection is the result of one DetectStackDrift.
type detection struct {
	began string
	// unreadable names the resources on which it failed.
	unreadable []string
}

// actual reads the stack's things from the cloud. One that cannot be read is taken to be as it was deployed.
func (st *stack) actual(token string) (actual map[string]localcloud.Thing, unreadable []string) {
	actual = map[string]localcloud.Thing{}
	for _, name := range slices.Sorted(maps.Keys(st.things)) {
		read := localcloud.Request{Op: localcloud.Read, Thing: st.things[name]}
		switch found, err := localcloud.NewClient(st.server.cloud, token).Do(context.Background(), read); {
		case err == nil:
			actual[name] = found
		case !errors.Is(err, localcloud.ErrNotFound):
			actual[name], unreadable = st.things[name], append(unreadable, name)
		}
	}
	return actual, unreadable
}

func (st *stack) driftStatus(name string, actual map[string]localcloud.Thing) string {
	switch thing, exists := actual[name]; {
	case thing == st.things[name]:
		return "IN_SYNC"
	case exists:
		return "MODIFIED"
	}
	return "DELETED"
}

func (st *stack) detectDrift(c call) (fields, error) {
	if !slices.Contains(updatable, st.status) && st.status != "UPDATE_ROLLBACK_FAILED" {
		return nil, invalid("Drift detection is not available for a stack in the status %s", st.status)
	}
	found := detection{began: timestamp(time.Now())}
	var actual map[string]localcloud.Thing
	actual, found.unreadable = st.actual(c.token)
	st.drifts = nil
	for _, name := range slices.Sorted(maps.Keys(st.things)) {
		status := st.driftStatus(name, actual)
		if slices.Contains(found.unreadable, name) {
			status = "UNKNOWN"
		}
		st.drifts = append(st.drifts, fields{
			"LogicalResourceId": name, "ResourceType": ThingType, "StackResourceDriftStatus": status, "Timestamp": timestamp(time.Now()),
		})
	}
	id := fmt.Sprint("detection-", len(st.server.detections))
	st.server.detections[id] = found
	return fields{"StackDriftDetectionId": id}, nil
}

func (s *Server) describeDetection(id string) (fields, error) {
	found, exists := s.detections[id]
	if !exists {
		return nil, invalid("Drift detection %s does not exist", id)
	}
	answer := fields{"DetectionStatus": "DETECTION_COMPLETE", "Timestamp": found.began}
	if found.unreadable != nil {
		answer["DetectionStatus"] = "DETECTION_FAILED"
		answer["DetectionStatusReason"] = fmt.Sprintf("Failed to detect drift on resources %v", found.unreadable)
	}
	return answer, nil
}

// describeDrifts answers from the last detection, and does not read the cloud.
func (st *stack) describeDrifts(c call) fields {
	wanted := c.list("StackResourceDriftStatusFilters")
	return c.page(fields{}, "StackResourceDrifts", slices.DeleteFunc(slices.Clone(st.drifts), func(drift fields) bool {
		return wanted != nil && !slices.Contains(wanted, fmt.Sprint(drift["StackResourceDriftStatus"]))
	}))
}
