package steps

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"holdfast.dev/holdfast/internal/plandoc"
)

// builtInProvider is the part of the CLI that serves stack references and stashes.
const builtInProvider = "pulumi"

// Provider is what a provider resource asks for. An empty version means any.
type Provider struct {
	Name, Version string
	// Plugin is the plugin's name. It differs from the provider's if the plugin is parameterized, as terraform-provider is.
	Plugin, PluginVersion string
}

func providerOf(name string, inputs map[string]any) Provider {
	p := Provider{Name: name, Plugin: name}
	p.Version, _ = inputs["version"].(string)
	p.PluginVersion = p.Version
	if internal, _ := inputs["__internal"].(map[string]any); internal["parameterization"] != nil {
		p.Plugin, _ = internal["name"].(string)
		p.PluginVersion, _ = internal["version"].(string)
	}
	return p
}

// ProviderUse learns from a command's steps which providers its resources have.
type ProviderUse struct {
	// declared has the provider resources by URN, and used the URNs of those that any resource has.
	declared map[string]Provider
	used     map[string]bool
}

// NewProviderUse knows of no provider yet.
func NewProviderUse() ProviderUse {
	return ProviderUse{declared: map[string]Provider{}, used: map[string]bool{}}
}

// Note learns from one step.
func (u ProviderUse) Note(event apitype.StepEventMetadata) {
	if name, is := strings.CutPrefix(event.Type, providerTypePrefix); is {
		if _, known := u.declared[event.URN]; event.New != nil || !known && event.Old != nil {
			u.declared[event.URN] = providerOf(name, cmp.Or(event.New, event.Old).Inputs)
		}
	}
	if end := strings.LastIndex(event.Provider, resource.URNNameDelimiter); end >= 0 { // An id follows the URN.
		u.used[event.Provider[:end]] = true
	}
}

// InUse lists the providers that any resource has, apart from the CLI's own.
func (u ProviderUse) InUse() (used []Provider) {
	for _, urn := range slices.Sorted(maps.Keys(u.declared)) {
		if p := u.declared[urn]; u.used[urn] && p.Name != builtInProvider && !slices.Contains(used, p) {
			used = append(used, p)
		}
	}
	return used
}

// ProviderNotes says which providers get other settings, such as another region. It quotes no value.
func (all List) ProviderNotes() (notes []string) {
	for _, s := range all {
		name, isProvider := strings.CutPrefix(s.Type, providerTypePrefix)
		if !isProvider || s.Op != apitype.OpUpdate && s.Op != apitype.OpReplace {
			continue
		}
		before, after := withoutInternals(decodeProperties(s.oldInputs)), withoutInternals(s.inputs())
		changed := slices.DeleteFunc(plandoc.Keys(before, after), func(key string) bool {
			return before.Fields[key].Equal(after.Fields[key]) && !slices.Contains(s.Diffs, key)
		})
		note := fmt.Sprintf("The %s provider %q gets other settings", name, resource.URN(s.URN).Name())
		if len(changed) > 0 { // Not every provider says which secret has changed.
			note += ": " + strings.Join(changed, ", ")
		}
		notes = append(notes, note+".")
	}
	return notes
}

// TargetedProviderNotes says which of the targets are providers that the plan adds or changes. A plan's changes omit those.
func (all List) TargetedProviderNotes(targets []string) (notes []string) {
	for _, s := range all {
		if strings.HasPrefix(s.Type, providerTypePrefix) && slices.Contains(targets, s.URN) && s.Op != apitype.OpSame {
			notes = append(notes, fmt.Sprintf("The plan has the step %s for the provider %s.", s.Op, s.URN))
		}
	}
	return notes
}
