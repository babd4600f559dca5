package conformance

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/pulumiopts"
	"holdfast.dev/holdfast/internal/mask"
	"holdfast.dev/holdfast/internal/plandoc"
	"holdfast.dev/holdfast/tests/harness"
	"holdfast.dev/holdfast/tests/localcloud"
)

// yamlProgram has a Thing for each line, which is a resource's name and its other keys. A line with a colon at its end
// begins another section.
func yamlProgram(lines ...string) map[string]string {
	text, things := "name: app\nruntime: yaml\nresources:\n", true
	for _, line := range lines {
		name, keys, _ := strings.Cut(line, " ")
		switch {
		case keys == "":
			text, things = text+line+"\n", false
		case things && !strings.HasPrefix(keys, "type:"):
			text += fmt.Sprintf("  %s: {type: %q, %s}\n", name, pulumiThing, keys)
		case things:
			text += fmt.Sprintf("  %s: {%s}\n", name, keys)
		default:
			text += "  " + line + "\n"
		}
	}
	return map[string]string{"Pulumi.yaml": text}
}

func (p *planner) editOptions(edit func(*pulumiopts.Options)) {
	options, _ := p.options.(pulumiopts.Options)
	edit(&options)
	p.options = options
}

// TestPulumiDocument covers what only Pulumi has.
func TestPulumiDocument(t *testing.T) {
	aws := harness.StartMoto(t)
	for name, test := range map[string]func(*testing.T, *planner){
		"generated names": generatedNames, "provider versions": providerVersions, "leftovers of a replacement": leftovers,
		"drift and warnings": driftAndWarnings, "outputs and provider settings": outputsAndSettings, "imports and reads": importsAndReads,
	} {
		t.Run(name, func(t *testing.T) { test(t, pulumiPlanner(t, aws)) })
	}
}

func generatedNames(t *testing.T, p *planner) {
	long := strings.Repeat("long ", 20_000) + "end"
	files := yamlProgram(`a properties: {name: "a-*", value: {text: `+long+`, code: {fn::stringAsset: "print()"}}}`,
		`b properties: {name: b, value: {fn::secret: "${a.name}"}}`, "outputs:", "name: ${a.name}")
	made := p.plan(files)
	a := made.change(t, "a")
	assert.Equal(t, pulumiURN("a"), a.Address)
	assert.Equal(t, pulumiThing+" a", a.Name)
	assert.Equal(t, plandoc.Unknown, a.After.Fields["name"].Kind)
	assert.Equal(t, long, a.After.Fields["value"].Fields["text"].Text)
	assert.Regexp(t, `^\{"hash":"\w{64}"\}$`, encode(t, a.After.Fields["value"].Fields["code"]))
	assert.Equal(t, []plandoc.Change{{Address: "name", Action: plandoc.Create, After: plandoc.Value{Kind: plandoc.Unknown}}}, made.shown.Outputs)

	t.Log("a preview object has its document from one preview")
	p.onlyToLook = true
	assert.Regexp(t, `^a-\w{8}$`, p.plan(files).change(t, "a").After.Fields["name"].Text)
	p.onlyToLook = false
	assert.Equal(t, made.identity(), p.carryOut(files).identity())
}

func providerVersions(t *testing.T, p *planner) {
	p.apply(yamlProgram(`a properties: {name: a, value: 1}`))
	files := yamlProgram(`a properties: {name: a, value: 2}`)
	reviewed := p.plan(files)
	assert.Equal(t, map[string]string{"localcloud": "0.1.0"}, reviewed.shown.Providers)

	t.Log("a program that names no version gets the newest that the worker has")
	p.installPlugin("0.2.0")
	later := p.plan(files)
	assert.NotEqual(t, reviewed.identity(), later.identity())
	assert.Equal(t, "the provider localcloud is 0.2.0, and was 0.1.0.", plandoc.Compare(reviewed.Document, later.Document).String())

	pinned := yamlProgram(`a properties: {name: a, value: 2}, options: {version: 0.1.0}`)
	assert.Equal(t, map[string]string{"localcloud": "0.1.0"}, p.plan(pinned).shown.Providers)

	t.Log("a plugin on the PATH is run whatever version is asked for")
	p.env["PATH"] = harness.BinDir() + string(os.PathListSeparator) + p.env["PATH"]
	onPath := p.plan(pinned).shown
	assert.Regexp(t, `^sha256:\w{12} \(on the PATH\)$`, onPath.Providers["localcloud"])
	assert.Empty(t, onPath.Warnings)
}

func leftovers(t *testing.T, p *planner) {
	p.apply(yamlProgram(`a properties: {name: first}`, `b properties: {name: b}, options: {retainOnDelete: true}`,
		`c properties: {name: c}`, `d properties: {name: d}`, `user properties: {name: "of-${d.id}"}`))
	first, heal := p.id("first"), p.cloud.Fail(localcloud.Delete, "first", "it is in use")
	kept := []string{`b properties: {name: b}, options: {retainOnDelete: true}`, `c properties: {name: c}`,
		`d properties: {name: d}`, `user properties: {name: "of-${d.id}"}`}
	p.job(yamlProgram(append(kept, `a properties: {name: second}`)...), func(eng engine.Engine, _ *mask.Masker) {
		outcome, err := eng.Apply(t.Context())
		require.ErrorContains(t, err, "it is in use")
		assert.Equal(t, contract.Counts{Replace: 1}, outcome.Changes)
	})
	heal()

	second := p.id("second")
	made := p.carryOut(yamlProgram(`a properties: {name: third}`, `b properties: {name: b2}, options: {retainOnDelete: true}`,
		`renamed properties: {name: c2}, options: {aliases: ["`+pulumiURN("c")+`"]}`,
		`d properties: {name: d2}, options: {deleteBeforeReplace: true}`))
	assert.Equal(t, map[string]plandoc.Action{
		"a": plandoc.Replace, "a (replaced " + first + ")": plandoc.Delete, "b": plandoc.Replace, "renamed": plandoc.Replace,
		"d": plandoc.Replace, "user": plandoc.Delete,
	}, made.actions())
	assert.Equal(t, contract.Counts{Replace: 4, Delete: 2, Move: 1}, made.Changes)
	assert.Equal(t, second, made.change(t, "a").ID)
	assert.True(t, made.change(t, "b").KeepsOld)
	assert.NotEmpty(t, p.id("b"))
	assert.Equal(t, pulumiURN("c"), made.change(t, "renamed").PreviousAddress)

	p.editOptions(func(o *pulumiopts.Options) { o.Verb = pulumiopts.Destroy })
	assert.Equal(t, contract.Counts{Delete: 3, Forget: 1}, p.carryOut(yamlProgram()).Changes)
}

func driftAndWarnings(t *testing.T, p *planner) {
	generated := filepath.Join(t.TempDir(), "generated")
	require.NoError(t, os.WriteFile(generated, []byte("deprecated-hush-7f3a9"), 0o600))
	files := yamlProgram(`a properties: {name: a, value: wanted}`, `b properties: {name: b}`,
		`c properties: {name: c, value: {fn::secret: {fn::readFile: `+generated+`}}}`)
	assert.NotContains(t, p.carryOut(files).encoded, "hush", "the state does not have the secret yet")

	p.cloud.Tamper("a", "by hand")
	p.cloud.Remove("b")
	p.editOptions(func(o *pulumiopts.Options) { o.Refresh = true })
	for _, p.onlyToLook = range []bool{false, true} {
		made := p.plan(files)
		assert.Equal(t, map[string]plandoc.Action{"a": plandoc.Update, "b": plandoc.Create}, made.actions())
		assert.Equal(t, "by hand", made.change(t, "a").Before.Fields["value"].Text)
		assert.Equal(t, []plandoc.Warning{
			{Summary: "Changed outside Pulumi", Detail: "A refresh found a change in value.", Address: pulumiURN("a")},
			{Summary: "Deleted outside Pulumi", Address: pulumiURN("b")},
			{Summary: "Pulumi warns", Detail: "Do not use [secret]", Address: pulumiURN("c")},
		}, made.shown.Warnings)
	}
}

func outputsAndSettings(t *testing.T, p *planner) {
	write := func(value, token, output string) map[string]string {
		return yamlProgram(`cloud type: "pulumi:providers:localcloud", properties: {token: `+token+`}`,
			`a properties: {name: a, value: `+value+`}, options: {provider: "${cloud}"}`, "outputs:", "kept: same", output)
	}
	p.apply(write("1", "hush-1", "old: 1"))
	assert.Zero(t, p.plan(write("1", "hush-2", "new: 1")).Changes, "such a plan would wait for approval")

	made := p.plan(write("2", "hush-2", "new: 1"))
	assert.Equal(t, contract.Counts{Update: 1, Other: 3}, made.Changes)
	assert.Contains(t, made.encoded,
		`"outputs":[{"address":"new","action":"create","after":1},{"address":"old","action":"delete","before":1}]`)
	assert.Equal(t, []string{`The localcloud provider "cloud" gets other settings.`}, made.shown.Notes)
	assert.Equal(t, made.identity(), p.plan(write("2", "hush-3", "new: 1")).identity(), "a credential may be rotated")
}

func importsAndReads(t *testing.T, p *planner) {
	found, read := p.cloud.Add("found", "as found").ID, p.cloud.Add("read", "1").ID
	p.apply(yamlProgram(`released properties: {name: released}`, `swapped properties: {name: old}`, `read get: {id: `+read+`}`))
	made := p.carryOut(yamlProgram(
		`found properties: {name: found, value: wanted}, options: {import: `+found+`}`,
		`released get: {id: `+p.id("released")+`}`,
		`read properties: {name: read, value: "1"}, options: {import: `+read+`}`,
		`swapped properties: {name: new, value: "1"}, options: {import: `+p.cloud.Add("new", "1").ID+`}`))
	assert.Equal(t, map[string]plandoc.Action{
		"found": plandoc.Update, "released": plandoc.Forget, "read": plandoc.Import, "swapped": plandoc.Replace,
	}, made.actions())
	assert.Equal(t, contract.Counts{Update: 1, Replace: 1, Import: 3, Forget: 1}, made.Changes)
	assert.Equal(t, found, made.change(t, "found").ID)
	assert.Equal(t, "as found", made.change(t, "found").Before.Fields["value"].Text)
	assert.NotEmpty(t, p.id("released"))
	assert.Empty(t, p.id("old"))
}
