package stackop

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"
)

// ImportFile is what `pulumi import --file` reads, and `pulumi preview --import-file` writes.
type ImportFile struct {
	// NameTable has the resources of the state that the entries refer to.
	NameTable map[string]resource.URN `json:"nameTable,omitempty"`
	Resources []importEntry           `json:"resources"`
}

type importEntry struct {
	Type string `json:"type"`
	// Name is for references within the file. LogicalName is the resource's own name, if that differs.
	Name        string `json:"name"`
	LogicalName string `json:"logicalName,omitempty"`
	ID          string `json:"id,omitempty"`
	Parent      string `json:"parent,omitempty"`
	Provider    string `json:"provider,omitempty"`
	Component   bool   `json:"component,omitempty"`
	Remote      bool   `json:"remote,omitempty"`
	// Inputs are a provider's settings, with their secrets encrypted, or the placeholders of a resource's secrets.
	Inputs json.RawMessage `json:"inputs,omitempty"`

	Version           string            `json:"version,omitempty"`
	PluginDownloadURL string            `json:"pluginDownloadUrl,omitempty"`
	Parameterization  *parameterization `json:"parameterization,omitempty"`
}

type parameterization struct {
	PluginName    string `json:"pluginName"`
	PluginVersion string `json:"pluginVersion"`
	Value         string `json:"value"`
}

// Program is what a preview has told of a program.
type Program struct {
	// Resources are those that it declares, each after its parent. Their secrets are blanked.
	Resources []Resource
	// Creates has the settings of its new providers.
	Creates ImportFile
}

// MissingError says that the state lacks a parent or a provider that an import needs, and cannot add.
type MissingError struct{ URN resource.URN }

func (e *MissingError) Error() string {
	return fmt.Sprintf("The import needs %s, which is not in the state.", e.URN)
}

// ImportFile describes the import of one resource, with those of its components and providers that the state lacks.
// Its error is a *MissingError.
func (s State) ImportFile(r Resource, id string, program Program) (ImportFile, error) {
	b := importBuilder{state: s, program: program, names: map[resource.URN]string{}}
	b.file.NameTable = map[string]resource.URN{}
	_, err := b.add(r, id)
	return b.file, err
}

type importBuilder struct {
	state   State
	program Program
	file    ImportFile
	// names are those by which the file refers to resources.
	names map[resource.URN]string
}

// name gives a resource a name within the file.
func (b *importBuilder) name(urn resource.URN) string {
	b.names[urn] = fmt.Sprint("r", len(b.names))
	return b.names[urn]
}

// add adds a resource's entry, after those that it refers to, and returns its name.
func (b *importBuilder) add(r Resource, id string) (_ string, err error) {
	entry := importEntry{
		Type: r.Type(), Name: b.name(r.URN), LogicalName: r.URN.Name(), ID: id,
		Component: !r.Custom, Remote: !r.Custom && r.Provider != "",
	}
	if r.isProvider() {
		if entry.Inputs, err = b.settingsOf(r); err != nil {
			return "", err
		}
	}
	if r.Parent != "" && !(Resource{URN: r.Parent}).isRoot() {
		if entry.Parent, err = b.refer(r.Parent); err != nil {
			return "", err
		}
	}
	if urn := r.providerURN(); urn != "" {
		if (Resource{URN: urn}).isDefaultProvider() && !b.state.has(urn) { // The import makes it from the stack's config.
			declared, _ := find(b.program.Resources, urn)
			entry.usePluginOf(declared)
		} else if entry.Provider, err = b.refer(urn); err != nil {
			return "", err
		}
	}
	b.file.Resources = append(b.file.Resources, entry)
	return entry.Name, nil
}

// refer returns the name of a parent or a provider, which it adds to the file if that has not been done.
func (b *importBuilder) refer(urn resource.URN) (string, error) {
	if name, known := b.names[urn]; known {
		return name, nil
	}
	if b.state.has(urn) {
		name := b.name(urn)
		b.file.NameTable[name] = urn
		return name, nil
	}
	declared, isDeclared := find(b.program.Resources, urn)
	if !isDeclared || declared.Custom && !declared.isProvider() {
		return "", &MissingError{URN: urn}
	}
	return b.add(declared, "")
}

// settingsOf returns the settings of a provider that is not in the state.
func (b *importBuilder) settingsOf(provider Resource) (json.RawMessage, error) {
	found := slices.DeleteFunc(slices.Clone(b.program.Creates.Resources), func(e importEntry) bool {
		return e.Type != provider.Type() || e.LogicalName != provider.URN.Name() && (e.LogicalName != "" || e.Name != provider.URN.Name())
	})
	// Pulumi creates an import's providers before its components, and leaves out the settings that a preview does not know.
	hasParent := provider.Parent == "" || (Resource{URN: provider.Parent}).isRoot() || b.state.has(provider.Parent)
	if len(found) != 1 || !hasParent || hasUnknown(provider.Inputs) {
		return nil, &MissingError{URN: provider.URN}
	}
	return found[0].Inputs, nil
}

func hasUnknown(properties json.RawMessage) bool {
	return slices.ContainsFunc(strings.Split(string(properties), `"`), sig.IsUnknown)
}

// usePluginOf has the entry ask for the plugin that a default provider asks for, which also decides that provider's name.
func (e *importEntry) usePluginOf(provider Resource) {
	var inputs struct {
		Version  string `json:"version"`
		Internal struct {
			Name, Version, PluginDownloadURL, Parameterization string
		} `json:"__internal"`
	}
	_ = json.Unmarshal(provider.Inputs, &inputs) // Without them, any version will do.
	e.Version, e.PluginDownloadURL = inputs.Version, inputs.Internal.PluginDownloadURL
	if plugin := inputs.Internal; plugin.Parameterization != "" {
		e.Parameterization = &parameterization{PluginName: plugin.Name, PluginVersion: plugin.Version, Value: plugin.Parameterization}
	}
}
