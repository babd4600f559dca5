package steps

import (
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
)

const providerTypePrefix = "pulumi:providers:"

// InCloud is false of the root stack resource and of providers, which exist only in the state.
func InCloud(resourceType string) bool {
	return resourceType != string(resource.RootStackType) && !strings.HasPrefix(resourceType, providerTypePrefix)
}

// SubjectOf names the resource that a message is about. It is empty for the stack as a whole.
func SubjectOf(urn string) string {
	if parsed := resource.URN(urn); !parsed.IsValid() || parsed.Type() == resource.RootStackType {
		return ""
	}
	return ShortName(urn)
}

// ShortName is a resource's type and name.
func ShortName(urn string) string {
	if parsed := resource.URN(urn); parsed.IsValid() {
		return parsed.Type().String() + " " + parsed.Name()
	}
	return urn
}
