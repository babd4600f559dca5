package runlog

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"slices"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/runrecord"
	"holdfast.dev/holdfast/internal/snapshot"
)

const (
	// maxRecordBytes bounds an attempt's record, compressed. That is room for about two thousand resources.
	maxRecordBytes = 48 << 10
	// maxRecordText bounds it before that, and so bounds what a reader unpacks.
	maxRecordText = 32 * maxRecordBytes
)

// encodeRecord leaves out resources until the record fits, and last of all those whose work did not succeed.
func encodeRecord(record runrecord.Attempt) (data []byte, omittedResources int) {
	all := len(record.Resources)
	for {
		text := encode(record)
		data = snapshot.Compress(text)
		fill := max(float64(len(data))/maxRecordBytes, float64(len(text))/maxRecordText)
		switch {
		case fill <= 1:
			return data, all - len(record.Resources)
		case len(record.Resources) > 0:
			record.Resources = keepResources(record.Resources, int(0.9*float64(len(record.Resources))/fill))
		case len(record.Steps) > 0:
			record.Steps = record.Steps[(len(record.Steps)+1)/2:]
		default:
			return nil, all
		}
	}
}

// keepResources returns n of the resources, in their order.
func keepResources(resources []runrecord.Resource, n int) []runrecord.Resource {
	troubled := func(r runrecord.Resource) bool { return r.Outcome != "" && r.Outcome != contract.Succeeded }
	room := n
	for _, r := range resources {
		if troubled(r) {
			room--
		}
	}
	kept := slices.DeleteFunc(slices.Clone(resources), func(r runrecord.Resource) bool {
		if troubled(r) {
			return false
		}
		room--
		return room < 0
	})
	return kept[:n]
}

// decodeRecord returns nil if there is no record that this release can read.
func decodeRecord(data []byte) *runrecord.Attempt {
	var record runrecord.Attempt
	text, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil || json.NewDecoder(io.LimitReader(text, maxRecordText)).Decode(&record) != nil || record.Format > runrecord.Format {
		return nil
	}
	return &record
}
