package tofu

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
	"holdfast.dev/holdfast/internal/mask"
	"holdfast.dev/holdfast/internal/snapshot"
)

// state is the part of a state file that the engine reads.
type state struct {
	Lineage string `json:"lineage"`
	Serial  int64  `json:"serial"`
	// EncryptedData is set in an encrypted file, which has no readable outputs or resources.
	EncryptedData string `json:"encrypted_data"`
	Outputs       map[string]struct {
		Value     json.RawMessage `json:"value"`
		Type      json.RawMessage `json:"type"`
		Sensitive bool            `json:"sensitive"`
	} `json:"outputs"`
	Resources []struct {
		Module    string     `json:"module"`
		Mode      string     `json:"mode"`
		Type      string     `json:"type"`
		Name      string     `json:"name"`
		Provider  string     `json:"provider"`
		Instances []instance `json:"instances"`
	} `json:"resources"`
}

type instance struct {
	// resourceType is set by state.instances.
	resourceType string

	Index      json.RawMessage            `json:"index_key"`
	Deposed    string                     `json:"deposed"`
	Attributes map[string]json.RawMessage `json:"attributes"`
	Sensitive  []sensitivePath            `json:"sensitive_attributes"`
}

// attribute returns a string as it is, and anything else as JSON.
func (i instance) attribute(name string) string {
	if string(i.Attributes[name]) == "null" {
		return ""
	}
	return snapshot.Output{Value: i.Attributes[name]}.Text()
}

func (i instance) id() string { return i.attribute("id") }

// digest tells the instance from another that has replaced it.
func (i instance) digest() string {
	encoded, _ := json.Marshal(i.Attributes) // They were decoded from JSON.
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(cmp.Or(i.id(), string(encoded)))))
}

// pull reads the state from the backend, and masks its sensitive values.
func (e *tofuEngine) pull(ctx context.Context) (s state, err error) {
	text, err := e.pullLocking(ctx)
	if err == nil && len(bytes.TrimSpace(text)) > 0 {
		err = json.Unmarshal(text, &s)
	}
	e.concealState(s)
	return s, failed(tofuopts.InitFailed, "Cannot read the state", err)
}

// blank reports whether there is no state, or only the empty one that a backend writes when it first sees a workspace.
func (s state) blank() bool { return len(s.Resources) == 0 && len(s.Outputs) == 0 && s.Serial <= 1 }

func (s state) populated() bool { return len(s.instances()) > 0 }

// instances returns the managed resources by address.
func (s state) instances() map[string]instance {
	all := map[string]instance{}
	for _, resource := range s.Resources {
		for _, i := range resource.Instances {
			address := strings.TrimPrefix(resource.Module+"."+resource.Type+"."+resource.Name, ".")
			var key string
			if json.Unmarshal(i.Index, &key) == nil {
				address += "[" + string(hclwrite.TokensForValue(cty.StringVal(key)).Bytes()) + "]"
			} else if i.Index != nil {
				address += "[" + string(i.Index) + "]"
			}
			if resource.Mode == "managed" && i.Deposed == "" {
				i.resourceType = resource.Type
				all[address] = i
			}
		}
	}
	return all
}

// describeState fills in the outcome's outputs and, if the options ask for it, its inventory.
func (e *tofuEngine) describeState(outcome *engine.Outcome) {
	outcome.Outputs = snapshot.Outputs{}
	for name, stored := range e.state.Outputs {
		output := snapshot.Output{Value: compact(stored.Value), Shown: compact(stored.Value)}
		if string(stored.Type) != `"string"` {
			output.Type = compact(stored.Type)
		}
		if stored.Sensitive {
			output.Shown = json.RawMessage(strconv.Quote(mask.Placeholder))
		}
		outcome.Outputs[name] = output
	}

	for _, resource := range e.state.Resources {
		for _, i := range resource.Instances {
			if e.options.Inventory && resource.Mode == "managed" {
				id := cmp.Or(i.attribute("arn"), i.id())
				outcome.Inventory = append(outcome.Inventory, snapshot.Resource{Name: resource.Name, Type: resource.Type, ID: id})
			}
		}
	}
}

func compact(value json.RawMessage) json.RawMessage {
	var compacted bytes.Buffer
	_ = json.Compact(&compacted, value) // It was decoded from JSON.
	return compacted.Bytes()
}
