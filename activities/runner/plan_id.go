package runner

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/mask"
)

// idDigits is the length of a plan's id, without its prefix.
const idDigits = 16

// identify gives a plan its fingerprint and its id. A plan that the engine finds to be like the reviewed one takes over
// both, as long as all else that an id covers is the same.
func (t *task) identify(outcome engine.Outcome) contract.Planned {
	planned := contract.Planned{Changes: outcome.Changes, Warnings: len(outcome.Document.Warnings), Fingerprint: t.fingerprint(outcome)}
	if reviewed := t.Run.Reviewed; outcome.LikeReviewed && t.planID(reviewed.Fingerprint, outcome) == reviewed.ID {
		planned.Fingerprint = reviewed.Fingerprint
	}
	planned.ID = t.planID(planned.Fingerprint, outcome)
	return planned
}

func (t *task) fingerprint(outcome engine.Outcome) string {
	return t.PlanKey.Digest([]byte("fingerprint"), outcome.Document.Fingerprint())
}

// planID covers the changes, the providers' versions, the stack, the count of approvals, the environment's plain
// variables, such as a region, and the config, whose secret values some engines blank in their plans. It leaves out the
// commit, the environment's secrets and the config's credentials. It covers a StackOperation too, so that the approval of
// one fits no other, nor the stack's own plan.
func (t *task) planID(fingerprint string, outcome engine.Outcome) string {
	parts := [][]byte{
		[]byte(fingerprint), fmt.Appendf(nil, "%q", outcome.Document.Providers), []byte(t.Run.Target.Identity.Key()),
		fmt.Append(nil, t.Run.ApprovalCount), outcome.Config,
	}
	if operation := t.Run.StackOperation; operation != nil {
		encoded, _ := json.Marshal(operation) // Strings always encode.
		parts = append(parts, encoded)
	}
	for _, binding := range t.Inputs.Env {
		for _, name := range slices.Sorted(maps.Keys(binding.Values)) {
			if binding.Scope == "" && !binding.Secret && !mask.CredentialName.MatchString(name) {
				parts = append(parts, []byte(name+"="+binding.Values[name]))
			}
		}
	}
	env := t.Inputs.Environment()
	for _, binding := range t.Inputs.Config {
		values := map[string]string{}
		for name, value := range binding.Values {
			if binding.FromEnv {
				value = env[value]
			}
			if !slices.Contains(outcome.Credentials, engine.ConfigName{Scope: binding.Scope, Name: name}) {
				values[binding.Scope+" "+name] = value
			}
		}
		if len(values) > 0 {
			encoded, _ := json.Marshal(values) // Strings always encode.
			parts = append(parts, encoded)
		}
	}
	return "plan-" + t.PlanKey.Digest(parts...)[:idDigits]
}
