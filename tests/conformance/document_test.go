package conformance

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/plandoc"
	"holdfast.dev/holdfast/tests/harness"
)

func TestPlanDocument(t *testing.T) {
	aws := harness.StartMoto(t)
	for name, start := range map[string]func(*testing.T, *harness.Moto) dialect{
		"pulumi": pulumiDialect, "tofu": tofuDialect, "cloudformation": cloudFormationDialect,
	} {
		t.Run(name, func(t *testing.T) { checkDocument(t, start(t, aws)) })
	}
}

// with returns a copy of the program in which one resource is another.
func (p program) with(name string, r declared) program {
	edited := maps.Clone(p)
	edited[name] = r
	return edited
}

func checkDocument(t *testing.T, d dialect) {
	deployed := program{
		"same": {value: "1"}, "updated": {value: "1"}, "replaced": {value: "1"}, "deleted": {value: "1"},
		"forgotten": {value: "1", retained: true}, "rotated": {value: "hush-old-7f3a9", secret: true},
	}
	wanted := program{
		"same": {value: "1"}, "updated": {value: "2"}, "replaced": {name: "another", value: "1"},
		"forgotten": {forgotten: true}, "rotated": {value: "hush-new-91bd4", secret: true},
		"created": {value: "1"}, "dependent": {after: "created"}, "quoting": {value: "user:" + boundSecret},
	}
	actions := map[string]plandoc.Action{
		"updated": plandoc.Update, "replaced": plandoc.Replace, "deleted": plandoc.Delete, "forgotten": plandoc.Forget,
		"rotated": plandoc.Update, "created": plandoc.Create, "dependent": plandoc.Create, "quoting": plandoc.Create,
	}
	counts := contract.Counts{Create: 3, Update: 2, Replace: 1, Delete: 1, Forget: 1}
	if d.fields != nil { // The null is in a list, as Pulumi's SDKs drop one that is a field.
		deployed["shaped"] = declared{fields: `{"kept": "1", "dropped": "1", "emptied": "1"}`}
		wanted["shaped"] = declared{fields: `{"kept": "1", "added": "1", "emptied": [null]}`}
		actions["shaped"] = plandoc.Update
		counts.Update++
	}
	if d.importsAndMoves {
		deployed["former"], wanted["moved"] = declared{value: "1"}, declared{name: "former", value: "1", movedFrom: "former"}
		wanted["imported"] = declared{value: "1", importID: d.cloud.Add("imported", "1").ID}
		actions["moved"], actions["imported"] = plandoc.Move, plandoc.Import
		counts.Move, counts.Import = 1, 1
	}
	d.apply(d.write(deployed))
	writes := len(d.cloud.Writes())
	made := d.plan(d.write(wanted))

	t.Log("each resource that changes has one action")
	assert.Equal(t, plandoc.Format, made.shown.Format)
	assert.Equal(t, d.engine, made.shown.Engine)
	require.Equal(t, actions, made.actions(), made.encoded)
	assert.Equal(t, counts, made.Changes)
	assert.Equal(t, counts, made.shown.Counts())
	for _, name := range []string{"updated", "replaced", "deleted", "forgotten"} {
		assert.Equal(t, d.id(name), made.change(t, name).ID, name)
		assert.NotEmpty(t, made.change(t, name).Type, name)
	}
	if d.importsAndMoves {
		assert.Equal(t, "former", lastName(made.change(t, "moved").PreviousAddress))
		assert.Equal(t, d.id("imported"), made.change(t, "imported").ID)
		assert.Empty(t, made.change(t, "moved").Paths)
		assert.Empty(t, made.change(t, "imported").Paths)
	}

	t.Log("the paths are those of the values that change")
	assert.Equal(t, []plandoc.Path{pathOf(d.value)}, made.change(t, "updated").Paths)
	assert.Equal(t, []plandoc.Path{pathOf(d.value)}, made.change(t, "rotated").Paths)
	assert.Empty(t, made.change(t, "updated").ReplacePaths)
	assert.Contains(t, made.change(t, "replaced").Paths, pathOf(d.name))
	assert.NotContains(t, made.change(t, "replaced").Paths, pathOf(d.value))
	assert.Equal(t, []plandoc.Path{pathOf(d.name)}, made.change(t, "replaced").ReplacePaths)

	t.Log("absent, null, unknown and secret are kept apart")
	const absent, secret = "", `{"$secret":"[secret]"}`
	for name, values := range map[string][2]string{
		"updated": {`"1"`, `"2"`}, "created": {absent, `"1"`}, "deleted": {`"1"`, absent}, "forgotten": {`"1"`, absent},
		"dependent": {absent, `{"$unknown":true}`}, "rotated": {secret, secret}, "quoting": {absent, `{"$secret":"user:[secret]"}`},
	} {
		c := made.change(t, name)
		for i, side := range []plandoc.Value{c.Before, c.After} {
			if values[i] == absent {
				assert.Zero(t, side, name)
			} else {
				assert.JSONEq(t, values[i], encode(t, valueAt(side, d.value)), name)
			}
		}
	}
	if d.fields != nil {
		shaped := made.change(t, "shaped")
		assert.JSONEq(t, `{"kept": "1", "added": "1", "emptied": [null]}`, encode(t, valueAt(shaped.After, d.fields)))
		assert.Subset(t, shaped.Paths, []plandoc.Path{pathOf(d.fields, "added"), pathOf(d.fields, "dropped"), pathOf(d.fields, "emptied")})
		assert.NotContains(t, shaped.Paths, pathOf(d.fields, "kept"))
	}
	assert.NotContains(t, made.encoded+made.shown.Text(), "hush")

	t.Log("another change has another fingerprint, and another secret another id")
	assert.NotEqual(t, made.Document.Fingerprint(), d.plan(d.write(wanted.with("updated", declared{value: "3"}))).Document.Fingerprint())
	assert.NotEqual(t, made.identity(), d.plan(d.write(wanted.with("rotated", declared{value: "hush-other-55e01", secret: true}))).identity())
	assert.Len(t, d.cloud.Writes(), writes, "a plan has changed the cloud")

	t.Log("the same change has the same id, and its apply does what it says")
	again := d.carryOut(d.write(wanted))
	assert.Equal(t, made.identity(), again.identity())
	assert.Equal(t, made.encoded, again.encoded)
	assert.NotEmpty(t, d.id("forgotten"))
	assert.Empty(t, d.id("deleted"))

	t.Log("a warning reaches the reader, and is no change")
	settled := d.plan(d.write(wanted))
	assert.Zero(t, settled.Changes)
	assert.Empty(t, settled.shown.Warnings)
	warned := d.plan(d.write(wanted.with("same", declared{value: "2", warns: true})))
	assert.Equal(t, contract.Counts{Update: 1}, warned.Changes)
	if assert.Len(t, warned.shown.Warnings, 1) {
		warning := warned.shown.Warnings[0]
		assert.NotEmpty(t, warning.Summary)
		assert.NotEmpty(t, warning.Detail)
		assert.Equal(t, "same", lastName(warning.Address))
	}
}
