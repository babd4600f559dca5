package terraform

import (
	"crypto/sha256"
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation"

	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
	"holdfast.dev/holdfast/controller/internal/kind"
	"holdfast.dev/holdfast/internal/contract"
)

// translateStoredPlan keeps the names, labels and annotations by which tools find a readable plan.
func (t *translator) translateStoredPlan() {
	name, workspace := t.object.Name, t.options.Workspace
	asJSON := t.from.StoreReadablePlan == "json"
	if asJSON {
		name += ".json"
	} else if t.from.StoreReadablePlan != "human" {
		return
	}
	prefix := terraformv1.GroupVersion.Group + "/"
	t.options.PlanJSON = asJSON
	t.StoredPlan = &kind.StoredPlan{
		Name: contract.Shorten("tfplan-"+workspace+"-"+name, validation.DNS1123SubdomainMaxLength), Key: "tfplan", JSON: asJSON,
		Labels: map[string]string{
			prefix + "plan-name":      contract.Shorten(name, validation.LabelValueMaxLength),
			prefix + "plan-workspace": contract.Shorten(workspace, validation.LabelValueMaxLength),
		},
		Annotations: func(id string, content []byte) map[string]string {
			annotations := map[string]string{
				"savedPlan": id, prefix + "plan-full-name": name, prefix + "plan-full-workspace": workspace,
				prefix + "plan-hash": fmt.Sprintf("%x", sha256.Sum256(content)),
			}
			if asJSON {
				annotations["encoding"] = "gzip"
			}
			return annotations
		},
	}
}
