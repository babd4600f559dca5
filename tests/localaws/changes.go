package localaws

import (
	"encoding/json"
	"maps"
	"slices"

	"holdfast.dev/holdfast/tests/localcloud"
)

const knownAfterApply = "{{changeSet:KNOWN_AFTER_APPLY}}"

// change is what a change set does to one resource.
type change struct {
	name, action, physicalID, replacement, policy, driftStatus string
	// before and after are its properties. The reference does not say that AWS masks NoEcho values in them, so they are not.
	before, after map[string]any
}

// differences lists what takes the stack to a version: from its actual things if driftAware, and else from the deployed.
func (st *stack) differences(wanted version, driftAware bool, token string) (changes []change) {
	current := st.things
	if driftAware {
		current, _ = st.actual(token)
	}
	changed := func(name string) bool {
		return slices.ContainsFunc(changes, func(c change) bool { return c.name == name })
	}
	names := slices.Clone(wanted.order)
	for _, name := range slices.Sorted(maps.Keys(current)) {
		if _, kept := wanted.things[name]; !kept {
			names = append(names, name)
		}
	}
	for _, name := range names {
		old, exists := current[name]
		thing, kept := wanted.things[name]
		c := change{name: name, action: "Modify", physicalID: old.ID, before: properties(old), after: properties(thing)}
		if c.after["Value"] = wanted.written[name]; slices.ContainsFunc(wanted.uses[name], changed) {
			c.after["Value"] = knownAfterApply
		}
		if driftAware {
			c.driftStatus = st.driftStatus(name, current)
		} else if written, known := st.deployed.written[name]; known {
			c.before["Value"] = written
		}
		switch misjudged := st.server.misjudged[name]; {
		case !exists:
			c.action, c.before = "Add", nil
		case !kept:
			c.action, c.after, c.policy = "Remove", nil, policy("", st.deployed.Resources[name].DeletionPolicy)
		case old.Name != thing.Name:
			c.replacement, c.policy = "True", policy("ReplaceAnd", wanted.Resources[name].UpdateReplacePolicy)
		case driftAware && misjudged != "":
			c.replacement, c.after["Name"] = misjudged, "misjudged"
		case old.Value != thing.Value:
			c.replacement = "False"
		default:
			continue
		}
		changes = append(changes, c)
	}
	return changes
}

func properties(thing localcloud.Thing) map[string]any {
	return map[string]any{"Name": thing.Name, "Value": thing.Value}
}

func policy(prefix, declared string) string {
	if declared == "" {
		return prefix + "Delete"
	}
	return prefix + declared
}

func (c change) describe(withValues bool) fields {
	described := fields{"Action": c.action, "LogicalResourceId": c.name, "ResourceType": ThingType}
	for name, value := range map[string]string{
		"PhysicalResourceId": c.physicalID, "Replacement": c.replacement, "PolicyAction": c.policy, "ResourceDriftStatus": c.driftStatus,
	} {
		if value != "" {
			described[name] = value
		}
	}
	for name, values := range map[string]map[string]any{"BeforeContext": c.before, "AfterContext": c.after} {
		if withValues && values != nil {
			encoded, _ := json.Marshal(map[string]any{"Properties": values}) // The values are JSON's own.
			described[name] = string(encoded)
		}
	}
	if c.action == "Modify" {
		described["Details"] = c.details(withValues)
	}
	return fields{"Type": "Resource", "ResourceChange": described}
}

func (c change) details(withValues bool) (details []fields) {
	for _, name := range []string{"Name", "Value"} {
		if c.before[name] == c.after[name] {
			continue
		}
		target := fields{"Attribute": "Properties", "Name": name, "RequiresRecreation": "Never"}
		if name == "Name" {
			target["RequiresRecreation"] = map[string]string{"True": "Always", "Conditional": "Conditionally", "False": "Never"}[c.replacement]
		}
		if withValues {
			target["Path"], target["BeforeValue"], target["AfterValue"] = "/Properties/"+name, c.before[name], c.after[name]
		}
		detail := fields{"Target": target, "Evaluation": "Static", "ChangeSource": "DirectModification"}
		if c.after[name] == knownAfterApply {
			detail["Evaluation"], detail["ChangeSource"] = "Dynamic", "ResourceAttribute"
		}
		details = append(details, detail)
	}
	return details
}
