package tofu

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/activities/engine/tofu/internal/address"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
	"holdfast.dev/holdfast/internal/mask"
	"holdfast.dev/holdfast/internal/snapshot"
)

// state is the part of a state file that the engine reads.
type state struct {
	// text is the whole state, if it was pulled.
	text []byte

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
	// resourceType and isData are set by state.all.
	resourceType string
	isData       bool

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

// instanceOf returns an instance that has the values which a plan shows.
func instanceOf(resourceType string, values any) instance {
	i := instance{resourceType: resourceType}
	encoded, _ := json.Marshal(values) // They were decoded from JSON.
	_ = json.Unmarshal(encoded, &i.Attributes)
	return i
}

// pull reads the state from the backend, and masks its sensitive values.
func (e *tofuEngine) pull(ctx context.Context) (s state, err error) {
	text, err := e.pullLocking(ctx)
	if err == nil && len(bytes.TrimSpace(text)) > 0 {
		err = json.Unmarshal(text, &s)
	}
	s.text = text
	e.concealState(s)
	return s, failed(tofuopts.InitFailed, "Cannot read the state", err)
}

// blank reports whether there is no state, or only the empty one that a backend writes when it first sees a workspace.
func (s state) blank() bool { return len(s.Resources) == 0 && len(s.Outputs) == 0 && s.Serial <= 1 }

func (s state) populated() bool { return len(s.instances()) > 0 }

// digest identifies the state. Its text would not do, as the CLI prints the results of checks in any order.
func (s state) digest() string {
	encoded, _ := json.Marshal(s) // It was decoded from JSON.
	return digestFiles(map[string][]byte{"state": encoded})
}

// all yields each instance with its address, those of data sources and the deposed ones too.
func (s state) all(yield func(string, instance) bool) {
	for _, resource := range s.Resources {
		for _, i := range resource.Instances {
			i.resourceType, i.isData = resource.Type, resource.Mode != "managed"
			at := resource.Type + "." + resource.Name
			if i.isData {
				at = "data." + at
			}
			var key string
			if json.Unmarshal(i.Index, &key) == nil {
				at += "[" + string(hclwrite.TokensForValue(cty.StringVal(key)).Bytes()) + "]"
			} else if i.Index != nil {
				at += "[" + string(i.Index) + "]"
			}
			if !yield(strings.TrimPrefix(resource.Module+"."+at, "."), i) {
				return
			}
		}
	}
}

// instances returns the managed resources by address.
func (s state) instances() map[string]instance {
	current := map[string]instance{}
	for at, i := range s.all {
		if !i.isData && i.Deposed == "" {
			current[at] = i
		}
	}
	return current
}

// addresses lists each address at which the state has anything.
func (s state) addresses() (addresses []address.Address) {
	for at := range s.all {
		if parsed, err := address.Parse(at); err == nil {
			addresses = append(addresses, parsed)
		}
	}
	return slices.CompactFunc(addresses, address.Address.Equal)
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
