package plandoc

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/mask"
)

// parsed reads a value in the document's own JSON. A secret's shown text is taken for its content.
func parsed(t *testing.T, text string) (v Value) {
	t.Helper()
	if text != "" {
		require.NoError(t, json.Unmarshal([]byte(text), &v))
	}
	for key, field := range v.Fields {
		if field.Kind == Secret {
			v.Fields[key] = Value{Kind: String, Text: field.Text}.Concealed()
		}
	}
	return v
}

func planOf(t *testing.T, action Action, before, after string) *Document {
	t.Helper()
	c := Change{Address: "db", Action: action, Before: parsed(t, before), After: parsed(t, after)}
	c.ID = c.Before.Fields["id"].Text
	return New(Document{Changes: []Change{c}})
}

func encoded(t *testing.T, d *Document) string {
	t.Helper()
	text, err := json.Marshal(d)
	require.NoError(t, err)
	return string(text)
}

func TestNoDataPassesForUnknownOrSecret(t *testing.T) {
	after := FromJSON(map[string]any{
		"null": nil, "mark": map[string]any{"$unknown": true}, "twice": map[string]any{"$$secret": "x"}, "word": mask.Placeholder,
		"big": json.Number("12345678901234567890123"), "empty": []any{map[string]any{}},
	})
	after.Fields["unknown"], after.Fields["secret"] = Value{Kind: Unknown}, FromJSON("hunter22").Concealed()
	made := New(Document{Changes: []Change{{Address: "a", Action: Create, After: after}}}).Masked(mask.New())
	text := encoded(t, made)
	assert.NotContains(t, text, "hunter22")
	assert.NotContains(t, text, `"before"`)

	var read Document
	require.NoError(t, json.Unmarshal([]byte(text), &read))
	assert.Equal(t, made.Changes, read.Changes)
	assert.Equal(t, Object, read.Changes[0].After.Fields["mark"].Kind)
}

func TestPathsLeadToWhatChanges(t *testing.T) {
	d := planOf(t, Update,
		`{"same": 1, "tags": {"cost centre": "a", "old": "x"}, "rules": [{"port": 1}], "zones": ["a"], "arn": "x", "pw": {"$secret": "1"}, "key": {"$secret": "k"}}`,
		`{"same": 1, "tags": {"cost centre": "b"}, "rules": [{"port": 2}], "zones": ["a", "b"], "arn": {"$unknown": true}, "pw": {"$secret": "2"}, "key": {"$secret": "k"}}`)
	assert.Equal(t, []Path{"arn", "pw", "rules[0].port", "tags.old", `tags["cost centre"]`, "zones"}, d.Changes[0].Paths)
	assert.Equal(t, d.Changes[0].Paths, d.Masked(mask.New()).Changes[0].Paths)
	assert.Equal(t, []Path{"set"}, planOf(t, Create, "", `{"set": 1, "unset": null}`).Changes[0].Paths)
}

func TestAValueThatASecretReplacesIsSecret(t *testing.T) {
	assert.NotContains(t, encoded(t, planOf(t, Update, `{"pw": "was-plain"}`, `{"pw": {"$secret": "new"}}`)), "was-plain")
}

func TestMaskingReachesEveryPart(t *testing.T) {
	const one, two = "first-t0ken-91", "second-t0ken-92"
	after := FromJSON(map[string]any{"url": "https://" + one + "@host", "pin": json.Number("48151623"), "by": map[string]any{one: "a", two: "b"}})
	before := FromJSON(map[string]any{"by": map[string]any{}})
	masked := New(Document{
		Changes: []Change{
			{Address: `a["` + one + `"]`, Name: one, ID: one, PreviousAddress: one, Action: Update, Before: before, After: after},
			{Address: `a["` + two + `"]`, Action: Delete},
		},
		Outputs: []Change{{Address: "o", Action: Create, After: FromJSON([]any{two})}},
		Notes:   []string{one}, Warnings: []Warning{{Summary: one, Detail: one, Address: one, Location: one}},
	}).Masked(mask.New(one, two, "48151623"))

	assert.NotRegexp(t, "t0ken|48151623", encoded(t, masked))
	c := masked.Changes[0]
	assert.Equal(t, Value{Kind: Secret, Text: "https://[secret]@host"}, c.After.Fields["url"])
	assert.Equal(t, []string{"[secret]", "[secret] (2)"}, Keys(c.After.Fields["by"]))
	assert.Equal(t, []Path{`by["[secret] (2)"]`, `by["[secret]"]`, "pin", "url"}, c.Paths)
	assert.NotEqual(t, c.Address, masked.Changes[1].Address)
}

func TestAnImportOrAMoveCountsBesideItsUpdate(t *testing.T) {
	d := New(Document{Outputs: []Change{{Action: Create}}, Changes: []Change{
		{Action: Update, Importing: true}, {Action: Update, PreviousAddress: "old"}, {Action: Import, Importing: true}, {Action: Move}, {Action: Forget},
	}})
	assert.Equal(t, contract.Counts{Update: 2, Import: 2, Move: 2, Forget: 1, Other: 1}, d.Counts())
}

func TestFingerprintAndCompareAgree(t *testing.T) {
	const before, after = `{"id": "1", "size": 1, "at": 1, "arn": "x", "pw": {"$secret": "a"}}`, `{"id": "1", "size": 2, "at": 1, "arn": {"$unknown": true}, "pw": {"$secret": "b"}}`
	reviewed := planOf(t, Update, before, after)
	for want, edit := range map[string]func(c *Change){
		"": func(c *Change) {
			c.Before.Fields["at"], c.After.Fields["at"], c.Before.Fields["arn"] = FromJSON(9.0), FromJSON(9.0), FromJSON("y")
		},
		"size of db would get another value.":                        func(c *Change) { c.After.Fields["size"] = FromJSON(3.0) },
		"pw of db would get another value.":                          func(c *Change) { c.After.Fields["pw"] = FromJSON("c").Concealed() },
		"size of db has changed in the cloud.":                       func(c *Change) { c.Before.Fields["size"] = FromJSON(0.0) },
		"size of db would no longer change.":                         func(c *Change) { c.Before.Fields["size"] = FromJSON(2.0) },
		"at of db would now change too.":                             func(c *Change) { c.Before.Fields["at"] = FromJSON(9.0) },
		"db is now another resource.":                                func(c *Change) { c.ID = "2" },
		"db is now to be replaced, not updated.":                     func(c *Change) { c.Action = Replace },
		"db is now to be updated in another way.":                    func(c *Change) { c.PreviousAddress = "old" },
		"db is no longer to be updated; other is now to be updated.": func(c *Change) { c.Address = "other" },
	} {
		c := Change{Address: "db", Action: Update, ID: "1", Before: parsed(t, before), After: parsed(t, after)}
		edit(&c)
		later := New(Document{Changes: []Change{c}, Warnings: []Warning{{Summary: "new"}}})
		if differences := Compare(reviewed, later); want == "" {
			assert.Empty(t, differences)
			assert.Equal(t, reviewed.Fingerprint(), later.Fingerprint())
		} else {
			assert.Equal(t, want, differences.String())
			assert.NotEqual(t, reviewed.Fingerprint(), later.Fingerprint(), want)
		}
	}
}

func TestMovedSeesOnlyTheCloud(t *testing.T) {
	reviewed := planOf(t, Update, `{"id": "1", "size": 1, "zone": "a", "day": 1, "at": 1}`, `{"id": "1", "size": 2, "zone": "a", "day": 1, "at": 1}`)
	for want, later := range map[string]*Document{
		"":                                     planOf(t, Update, `{"id": "1", "size": 1, "zone": "a", "day": 1, "at": 2}`, `{"id": "1", "size": 3, "zone": "a", "day": 2, "at": 2}`),
		"zone of db has changed in the cloud.": planOf(t, Update, `{"id": "1", "size": 1, "zone": "b"}`, `{"id": "1", "size": 2, "zone": "a"}`),
		"db is now another resource.":          planOf(t, Update, `{"id": "2", "size": 1}`, `{"id": "2", "size": 2}`),
		"db no longer exists.":                 planOf(t, Create, "", `{"size": 2}`),
		"db already is as the plan would make it.": New(Document{}),
	} {
		if moved := Moved(reviewed, later, nil); want == "" {
			assert.Empty(t, moved)
		} else {
			assert.Equal(t, want, moved.String())
		}
	}
}

func TestTheFieldsOfAMarkedJSONTextShowUnlessTheyAreCredentials(t *testing.T) {
	const marked = `{"runtime": "python3.12", "token": "t0ken-5512"}`
	masker := mask.New()
	masker.AddMarkedInResource("content", marked)
	after := FromJSON(map[string]any{"runtime": "python3.12", "header": "t0ken-5512", "echo": marked})
	shown := New(Document{Changes: []Change{{Action: Create, After: after}}}).Masked(masker).Changes[0].After.Fields
	assert.Equal(t, []Kind{String, Secret, Secret}, []Kind{shown["runtime"].Kind, shown["header"].Kind, shown["echo"].Kind})
	assert.Equal(t, mask.Placeholder, masker.Hide("python3.12"), "in a log")
}

func TestAValueThatAMaskedOneReplacesIsMasked(t *testing.T) {
	d := planOf(t, Update, `{"login": {"pin": 73914628, "user": "old-user-1"}}`, `{"login": {"pin": 11223344, "user": "new-user-1"}}`)
	assert.NotRegexp(t, "73914628|old-user", encoded(t, d.Masked(mask.New("11223344", "new-user-1"))))
}
