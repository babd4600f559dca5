package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"holdfast.dev/holdfast/tests/harness"
)

func TestProgramTakesAllOfPulumiYAML(t *testing.T) {
	w := harness.Shared(t)
	program := func(name string) string {
		return `
apiVersion: pulumi.com/v1
kind: Program
metadata: {name: app}
program:
  name: ` + name + `
  config:
    kept: {type: string, default: archive}
  configuration:
    guarded: {type: Boolean, default: false}
  variables:
    settings: {name: cache, value: v1}
  resources:
    cloud:
      type: pulumi:providers:localcloud
      defaultProvider: true
      properties: {endpoint: "$CLOUD"}
    archive:
      type: localcloud:index:Thing
      name: the-archive
      properties: {name: "${kept}"}
      options: {retainOnDelete: true, replaceOnChanges: [value], protect: "${guarded}"}
    cache:
      type: localcloud:index:Thing
      properties: ${settings}
`
	}
	w.Apply(program("other"))
	w.Stack("app", func(s *spec) { s.EnvRefs["LOCALCLOUD_ENDPOINT"] = harness.Literal("") })
	w.AwaitReason("app", "SpecInvalid", `program.name to "other"`)

	w.Apply(program("app"))
	w.AwaitReady("app")
	assert.Equal(t, []string{"archive", "cache"}, w.Names())
	w.Delete("app")
	w.AwaitGone("app")
	assert.Equal(t, []string{"archive"}, w.Names())
	w.ExcuseLoss() // The program asked to retain it.
}
