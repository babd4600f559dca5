// Package deploy embeds the generated manifests, so that the local environment
// installs exactly what a cluster gets.
package deploy

import (
	"embed"
	"io/fs"

	"go.yaml.in/yaml/v3"
)

//go:embed helm/files/crds/*.yaml helm/files/rbac/*.yaml helm/files/people.yaml
var files embed.FS

// CRDs returns the custom resource definitions, as YAML files.
func CRDs() [][]byte { return read("helm/files/crds/*.yaml") }

// Roles returns the roles of the controller and the worker, as YAML files of
// several documents each.
func Roles() [][]byte { return read("helm/files/rbac/*.yaml") }

// PeopleRoles returns the roles for people, in the same form.
func PeopleRoles() [][]byte { return read("helm/files/people.yaml") }

// read cannot fail: the compiler has checked the pattern and embedded the files.
func read(pattern string) [][]byte {
	names, _ := fs.Glob(files, pattern)
	contents := make([][]byte, len(names))
	for i, name := range names {
		contents[i], _ = files.ReadFile(name)
	}
	return contents
}

//go:embed helm/Chart.yaml
var chart []byte

// Version returns the release's version, which is the chart's appVersion.
func Version() string {
	var metadata struct {
		AppVersion string `yaml:"appVersion"`
	}
	_ = yaml.Unmarshal(chart, &metadata) // The file is embedded, and a test checks the result.
	return metadata.AppVersion
}
