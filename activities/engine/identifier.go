package engine

import (
	"bytes"
	"encoding/json"
	"strings"

	"holdfast.dev/holdfast/internal/mask"
)

// CloudIdentifier returns what identifies a resource in the cloud. An id may be a mere name, which resources of other
// accounts and clusters have too, so an ARN or a Kubernetes UID is preferred.
func CloudIdentifier(resourceType, id string, attributes map[string]json.RawMessage) string {
	var arn string
	if json.Unmarshal(attributes["arn"], &arn) == nil && strings.HasPrefix(arn, "arn:") {
		return arn
	}
	// Terraform has the metadata as a list of one block.
	var metadata struct{ UID string }
	err := json.Unmarshal(bytes.Trim(attributes["metadata"], "[] \n"), &metadata)
	if err == nil && metadata.UID != "" && metadata.UID != mask.Placeholder {
		return metadata.UID
	}
	return resourceType + " " + id
}
