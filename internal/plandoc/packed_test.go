package plandoc_test

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/plandoc"
)

func noise(size int) string {
	var text strings.Builder
	for text.Len() < size {
		text.WriteString(rand.Text())
	}
	return text.String()
}

func repacked(t *testing.T, d *plandoc.Document, limit int) *plandoc.Document {
	t.Helper()
	packed, err := d.Pack(limit)
	require.NoError(t, err)
	assert.LessOrEqual(t, len(packed), limit)
	read, err := plandoc.Unpack(packed)
	require.NoError(t, err)
	assert.Equal(t, d.Counts(), read.Counts())
	return read
}

func TestADocumentThatFitsIsPackedWhole(t *testing.T) {
	assert.Equal(t, everyAction(t), repacked(t, everyAction(t), 4096))
}

func TestPackingDropsUnchangedAttributesFirst(t *testing.T) {
	large := noise(20_000)
	version := func(size string) plandoc.Value {
		return decoded(t, `{"spec": {"file": "`+large+`", "size": "`+size+`", "password": {"$secret": "[secret]"}}}`)
	}
	read := repacked(t, published(t, plandoc.Document{Changes: []plandoc.Change{
		{Address: "r", Action: plandoc.Update, Before: version("small"), After: version("large"), Paths: []plandoc.Path{"spec.password"}},
	}}), 4096)
	assert.Equal(t, plandoc.Omitted{Unchanged: true}, read.Omitted)
	assert.Equal(t, decoded(t, `{"spec": {"size": "large", "password": {"$secret": "[secret]"}}}`), read.Changes[0].After)
}

func TestPackingDropsTheLargestValuesNext(t *testing.T) {
	for name, value := range map[string]plandoc.Value{
		"large": plandoc.FromJSON(map[string]any{"file": noise(20_000)}),
		"deep":  {Kind: plandoc.Object, Fields: map[string]plandoc.Value{"file": nestedList(20_000)}},
	} {
		read := repacked(t, plandoc.New(plandoc.Document{Changes: []plandoc.Change{
			{Address: "a", Action: plandoc.Create, After: value},
			{Address: "b", Action: plandoc.Create, After: decoded(t, `{"size": 1}`)},
		}}), 4096)
		assert.Equal(t, `+ create a
      # its values are left out
    + file

+ create b
    + size = 1

Some values are left out, as the plan is too large.

Total: create 2, update 0, replace 0, delete 0.
`, read.Text(), name)
	}
}

func nestedList(depth int) plandoc.Value {
	v := plandoc.Value{Kind: plandoc.Null}
	for range depth {
		v = plandoc.Value{Kind: plandoc.List, Items: []plandoc.Value{v}}
	}
	return v
}

func TestPackingCountsTheChangesThatItCannotList(t *testing.T) {
	var d plandoc.Document
	for i := range 300 {
		d.Changes = append(d.Changes, plandoc.Change{Address: noise(100), Action: []plandoc.Action{plandoc.Create, plandoc.Delete}[i%2]})
		d.Warnings = append(d.Warnings, plandoc.Warning{Summary: noise(20), FailedCheck: i == 7})
	}
	read := repacked(t, plandoc.New(d), 4096)
	kept := len(read.Changes)
	require.Positive(t, kept)
	assert.Equal(t, contract.Counts{Create: 150, Delete: 150 - kept}, read.Omitted.Changes)
	for _, text := range []string{read.Text(), read.Outline()} {
		assert.Contains(t, text, fmt.Sprintf("too large: create 150, update 0, replace 0, delete %d; %d warnings.", 150-kept, 300-kept))
		assert.Contains(t, text, "Failed check: "+d.Warnings[7].Summary)
	}

	huge := plandoc.New(plandoc.Document{Changes: []plandoc.Change{{Address: noise(20_000), Action: plandoc.Delete}}})
	assert.Equal(t, "Not listed, as the plan is too large: create 0, update 0, replace 0, delete 1.\n", repacked(t, huge, 4096).Outline())
}

func TestADocumentWithoutValuesHasNone(t *testing.T) {
	value := func(text string) plandoc.Value { return decoded(t, `{"users": {"private-`+text+`": "private"}}`) }
	d := plandoc.New(plandoc.Document{
		Changes: []plandoc.Change{{
			Address: "r", Action: plandoc.Replace, ID: "private", Before: value("a"), After: value("b"), ReplacePaths: []plandoc.Path{"users.private-a"},
		}},
		Outputs:  []plandoc.Change{{Address: "o", Action: plandoc.Create, After: decoded(t, `{"private": 1}`)}},
		Warnings: []plandoc.Warning{{Summary: "Deprecated", Detail: "private"}},
	})
	encoded, err := json.Marshal(d.WithoutValues())
	require.NoError(t, err)
	assert.JSONEq(t, `{"format": 1, "engine": "", "omitted": {"values": true}, "warnings": [{"summary": "Deprecated"}],
		"changes": [{"address": "r", "action": "replace", "paths": ["users"], "replacePaths": ["users"], "valuesOmitted": true}],
		"outputs": [{"address": "o", "action": "create", "valuesOmitted": true}]}`, string(encoded))
	assert.Equal(t, "private", d.Changes[0].ID)
}
