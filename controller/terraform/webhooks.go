package terraform

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
	"holdfast.dev/holdfast/internal/kinds"
	"holdfast.dev/holdfast/internal/source/gitremote"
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
		t.options.Webhooks = append(t.options.Webhooks, translated)
		if translated.WithObject {
			t.options.Object = t.describeToWebhooks()
		}
	}
}

// describeToWebhooks encodes the object as webhooks get it. It leaves out the cloud token and the git credentials,
// which are secret, and the suspension and the approved id, since an edit to those must not make a new change.
func (t *translator) describeToWebhooks() json.RawMessage {
	object := terraformv1.Terraform{
		TypeMeta:   metav1.TypeMeta{APIVersion: terraformv1.GroupVersion.String(), Kind: kinds.Terraform.Name},
		ObjectMeta: metav1.ObjectMeta{Namespace: t.object.Namespace, Name: t.object.Name, Labels: t.object.Labels},
		Spec:       *t.from.DeepCopy(),
	}
	object.Spec.Suspend = false
	if t.Approval != "" {
		object.Spec.ApprovePlan = ""
	}
	if object.Spec.Cloud != nil {
		object.Spec.Cloud.Token = ""
	}
	if git := object.Spec.Git; git != nil {
		git.URL, git.Auth = gitremote.CanonicalURL(git.URL), nil
	}
	encoded, _ := json.Marshal(object) // It was decoded from JSON.
	return encoded
}
