package terraform

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
	"holdfast.dev/holdfast/controller/internal/kind"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
	"holdfast.dev/holdfast/internal/kinds"
)

func (t *translator) translateWebhooks() {
	for i, hook := range t.from.Webhooks {
		if !ptr.Deref(hook.Enabled, true) {
			continue
		}
		field := fmt.Sprintf("spec.webhooks[%d]", i)
		translated := tofuopts.Webhook{
			URL: strings.TrimSpace(hook.URL), Test: hook.TestExpression, Refusal: hook.ErrorMessageTemplate,
			WithObject: hook.PayloadType != "PlanOnly", WithPlan: hook.PayloadType != "SpecOnly",
		}
		if !slices.Contains([]string{"", "SpecAndPlan", "SpecOnly", "PlanOnly"}, hook.PayloadType) {
			t.Invalid("%s.payloadType is %q. Use SpecAndPlan, SpecOnly or PlanOnly.", field, hook.PayloadType)
		}
		if address, err := url.Parse(translated.URL); err != nil || address.Scheme != "http" && address.Scheme != "https" {
			t.Invalid("%s.url is not an http or https address.", field)
		}
		if t.options.Webhooks = append(t.options.Webhooks, translated); translated.WithObject {
			t.options.Object = t.describeToWebhooks()
		}
	}
}

// describeToWebhooks leaves out the token, and what changes without changing any plan.
func (t *translator) describeToWebhooks() json.RawMessage {
	told := terraformv1.Terraform{
		TypeMeta:   metav1.TypeMeta{APIVersion: terraformv1.GroupVersion.String(), Kind: kinds.Terraform.Name},
		ObjectMeta: metav1.ObjectMeta{Namespace: t.object.Namespace, Name: t.object.Name, Labels: t.object.Labels},
		Spec:       *t.from.DeepCopy(),
	}
	if told.Spec.Suspend = false; t.Approval != "" {
		told.Spec.ApprovePlan = ""
	}
	if told.Spec.Cloud != nil {
		told.Spec.Cloud.Token = ""
	}
	encoded, _ := json.Marshal(told) // It was decoded from JSON.
	return encoded
}

// translateStoredPlan keeps the names, labels and annotations by which tools find a readable plan.
func (t *translator) translateStoredPlan() {
	name, workspace, asJSON := t.object.Name, t.options.Workspace, t.from.StoreReadablePlan == "json"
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
