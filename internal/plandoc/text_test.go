package plandoc_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/plandoc"
)

// decoded reads a value in the document's own encoding.
func decoded(t testing.TB, text string) (v plandoc.Value) {
	t.Helper()
	if text != "" {
		require.NoError(t, json.Unmarshal([]byte(text), &v))
	}
	return v
}

// published returns the document as its readers get it, which is without the content of its secrets.
func published(t testing.TB, d plandoc.Document) *plandoc.Document {
	t.Helper()
	encoded, err := json.Marshal(plandoc.New(d))
	require.NoError(t, err)
	var read plandoc.Document
	require.NoError(t, json.Unmarshal(encoded, &read))
	return &read
}

func everyAction(t *testing.T) *plandoc.Document {
	t.Helper()
	return published(t, plandoc.Document{
		Changes: []plandoc.Change{
			{Address: "a.new", Type: "a", Action: plandoc.Create, After: decoded(t, `{"arn": {"$unknown": true}, "size": 1, "unset": null, "tags": {"cost centre": "x"}}`)},
			{Address: "b.web", Type: "b", Action: plandoc.Update, ID: "i-1", PreviousAddress: "b.app", Importing: true,
				Before: decoded(t, `{"size": "small", "zone": "a", "old": true, "new": null}`), After: decoded(t, `{"size": "large", "zone": "a", "old": null, "new": 2}`)},
			{Address: "c.db", Type: "c", Action: plandoc.Replace, Conditional: true, KeepsOld: true, ReplacePaths: []plandoc.Path{"engine"},
				Before: decoded(t, `{"engine": "mysql"}`), After: decoded(t, `{"engine": "postgres"}`)},
			{Address: "d.gone", Type: "d", Action: plandoc.Delete, Before: decoded(t, `{"name": "logs"}`)},
			{Address: "e.left", Type: "e", Action: plandoc.Forget, ID: "e-1", Before: decoded(t, `{"name": "kept"}`)},
			{Address: "f.found", Type: "f", Action: plandoc.Import, Importing: true, After: decoded(t, `{"name": "found"}`)},
			{Address: "urn:g", Name: "queue", Type: "aws:sqs:Queue", Action: plandoc.Move, PreviousAddress: "urn:f"},
		},
		Outputs: []plandoc.Change{
			{Address: "url", Action: plandoc.Update, Before: decoded(t, `"http://a"`), After: decoded(t, `{"$unknown": true}`)},
			{Address: "token", Action: plandoc.Update, Before: decoded(t, `{"$secret": "[secret]"}`), After: decoded(t, `{"$secret": "[secret]"}`)},
			{Address: "vague", Action: plandoc.Delete},
		},
		Notes: []string{"The stack's tags change."},
		Warnings: []plandoc.Warning{
			{Summary: "Check block assertion failed", Address: "check.size", Location: "main.tf:7", Detail: "large is too much.\nTake less.\n", FailedCheck: true},
			{Summary: "Deprecated"},
		},
	})
}

func TestTheTextShowsWhatEachResourceUndergoes(t *testing.T) {
	assert.Equal(t, `+ create a.new
    + arn  = (known after apply)
    + size = 1
    + tags = {
        + "cost centre" = "x"
      }

~ update b.web (imported; moved from b.app)
      # id "i-1"
    + new  = 2
    - old  = true
    ~ size = "small" -> "large"
      # 1 unchanged attribute

-/+ replace c.db (perhaps: only the apply will tell; keeps the old one in the cloud)
    ~ engine = "mysql" -> "postgres" # forces replacement

- delete d.gone
    - name = "logs"

. forget e.left (stays in the cloud)
      # id "e-1"

<- import f.found
      # 1 unchanged attribute

-> move aws:sqs:Queue queue (moved from urn:f)

Outputs:
    ~ token = [secret] # the secret changes
    ~ url   = "http://a" -> (known after apply)
    - vague

Note: The stack's tags change.

Warning: Deprecated

Failed check: check.size: Check block assertion failed
    at main.tf:7
    | large is too much.
    | Take less.

Destructive changes:
    -/+ replace c.db (perhaps: only the apply will tell; keeps the old one in the cloud)
    - delete d.gone
    . forget e.left (stays in the cloud)

Total: create 1, update 1, replace 1, delete 1, import 2, move 2, forget 1, and 4 of outputs or settings; 1 failed check; 1 warning.
`, everyAction(t).Text())
	assert.Equal(t, "Total: no changes.\n", plandoc.New(plandoc.Document{}).Text())
}

func TestTheOutlineHasNoValues(t *testing.T) {
	assert.Equal(t, `create a.new
update b.web (imported; moved from b.app)
replace c.db (perhaps: only the apply will tell; keeps the old one in the cloud)
delete d.gone
forget e.left (stays in the cloud)
import f.found
move aws:sqs:Queue queue (moved from urn:f)
update output.token
update output.url
delete output.vague
Note: The stack's tags change.
Warning: Deprecated
Failed check: check.size: Check block assertion failed
`, everyAction(t).Outline())
	assert.Equal(t, "No changes.\n", plandoc.New(plandoc.Document{}).Outline())
}

// diffOf returns the lines below the heading of an update, without their common indentation.
func diffOf(t testing.TB, c plandoc.Change) string {
	t.Helper()
	c.Address, c.Action = "r", plandoc.Update
	text := published(t, plandoc.Document{Changes: []plandoc.Change{c}}).Text()
	text, _, _ = strings.Cut(strings.TrimPrefix(text, "~ update r"), "\n\nTotal")
	return strings.ReplaceAll(text, "\n    ", "\n")
}

func TestValuesAreDiffedByTheirParts(t *testing.T) {
	const secret = `{"$secret": "[secret]"}`
	for name, c := range map[string]struct {
		before, after, want string
		paths, forcing      []plandoc.Path
	}{
		"nested": {before: `{"a": {"b": [1, {"c": 1, "d": 1}, 3], "e": 1}}`, after: `{"a": {"b": [1, {"c": 2, "d": 1}, 3], "e": 1}}`, forcing: []plandoc.Path{"a.b"}, want: `
~ a = {
    ~ b = [ # forces replacement
          # 1 unchanged item
        ~ {
            ~ c = 1 -> 2
              # 1 unchanged attribute
          }
          # 1 unchanged item
      ]
      # 1 unchanged attribute
  }`},
		"lists of different lengths": {before: `{"a": ["x", "y", "z", {"p": 1, "q": 1}]}`, after: `{"a": [null, "w", "x", "z", {"p": 2, "q": 1}]}`, want: `
~ a = [
    + null
    + "w"
      # 1 unchanged item
    - "y"
      # 1 unchanged item
    ~ {
        ~ p = 1 -> 2
          # 1 unchanged attribute
      }
  ]`},
		"other kinds": {before: `{"a": [1], "b": "1", "c": {}, "d": {"k": 1}}`, after: `{"a": {"k": 1}, "b": 1, "c": [], "d": {"$unknown": true}, "e": []}`, want: `
~ a = [1] -> {k = 1}
~ b = "1" -> 1
~ c = {} -> []
~ d = {k = 1} -> (known after apply)
+ e = []`},
		"lines": {before: `{"a": "1\n2\n3\n4\n5\n6\n7\n8\n"}`, after: `{"a": "1\n2\n3\n4\n5\nsix\n\n7\n8\n"}`, want: `
~ a = <<EOT
      # 3 unchanged lines
      | 4
      | 5
    - | 6
    + | six
    + |
      | 7
      | 8
  EOT`},
		"only the last line break": {before: `{"a": "1\n2"}`, after: `{"a": "1\n2\n"}`, want: `
~ a = <<EOT
      | 1
      | 2
    + |
  EOT`},
		"JSON": {before: `{"a": "{\"n\": 9007199254740992, \"s\": [\"get\"], \"v\": 1}"}`, after: `{"a": "{\"n\": 9007199254740993, \"s\": [\"get\", \"put\"], \"v\": 1, \"w\": null}"}`, want: `
~ a = jsonencode({
    ~ n = 9007199254740992 -> 9007199254740993
    ~ s = [
          # 1 unchanged item
        + "put"
      ]
    + w = null
      # 1 unchanged attribute
  })`},
		"JSON that fields would misrepresent": {
			before: `{"layout": "[1]", "repeated": "{\"k\":1,\"k\":2}", "text": "none"}`, after: `{"layout": "[ 1]", "repeated": "{\"k\":0,\"k\":3}", "text": "[1]"}`, want: `
~ layout   = "[1]" -> "[ 1]"
~ repeated = "{\"k\":1,\"k\":2}" -> "{\"k\":0,\"k\":3}"
~ text     = "none" -> "[1]"`},
		"secrets": {
			before: `{"a": {"new": ` + secret + `, "new2": ` + secret + `}, "list": [` + secret + `], "url": {"$secret": "pg://u:[secret]@db"}}`,
			after:  `{"a": {"new": ` + secret + `, "new2": ` + secret + `}, "list": [` + secret + `, 1], "url": {"$secret": "pg://u:[secret]@db"}}`,
			paths:  []plandoc.Path{"a.new2", "url"}, forcing: []plandoc.Path{"url"}, want: `
~ a    = {
    ~ new2 = [secret] # the secret changes
      # 1 unchanged attribute
  }
~ list = [ # its secrets may change too
      # 1 unchanged item
    + 1
  ]
~ url  = "pg://u:[secret]@db" # forces replacement; the secret changes`},
		"strings that look like marks": {before: `{}`, after: `{"a": "[secret]", "b": "(known after apply)"}`, want: `
+ a = "[secret]"
+ b = "(known after apply)"`},
		"a resource whose values are not told": {
			before: `{"$unknown": true}`, after: `{"$unknown": true}`, paths: []plandoc.Path{"a.b"}, forcing: []plandoc.Path{"a.c"}, want: `
  # the engine does not tell its values
~ a.b
~ a.c # forces replacement`},
		"a resource whose old values are not told": {before: `{"$unknown": true}`, after: `{"a": 1}`, want: `
  # the engine does not tell its old values
+ a = 1`},
		"a secret resource": {before: secret, after: secret, paths: []plandoc.Path{"a"}, want: `
  # its values are secret
~ a`},
		"a path into a secret": {before: `{"a": ` + secret + `}`, after: `{"a": ` + secret + `}`, paths: []plandoc.Path{"a.b"}, want: `
~ a = [secret] # the secret changes
~ a.b`},
		"paths without values": {before: `{"same": 1}`, after: `{"same": 1}`, paths: []plandoc.Path{"same", "x.y"}, forcing: []plandoc.Path{"z"}, want: `
~ same = 1 # may change
~ x.y
~ z # forces replacement`},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, c.want, diffOf(t, plandoc.Change{Before: decoded(t, c.before), After: decoded(t, c.after), Paths: c.paths, ReplacePaths: c.forcing}))
		})
	}
}

func TestADiffOfLinesLeadsFromTheOldTextToTheNew(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	row := regexp.MustCompile(`(?m)^ +([-+ ]) (?:\| (.*)|# (\d+) unchanged lines)$`)
	for range 500 {
		var before, after []string
		for range 60 {
			line := []string{"-", "+++ ", "@@ -1", strconv.Itoa(random.IntN(99)), strconv.Itoa(random.IntN(99))}[random.IntN(5)]
			if random.IntN(20) > 0 {
				before = append(before, line)
			}
			if random.IntN(20) > 0 {
				after = append(after, line)
			}
		}
		before = append([]string{"old"}, before...)
		old, rebuilt := before, []string(nil)
		for _, m := range row.FindAllStringSubmatch(diffOf(t, plandoc.Change{
			Before: plandoc.FromJSON(map[string]any{"a": strings.Join(before, "\n")}), After: plandoc.FromJSON(map[string]any{"a": strings.Join(after, "\n")}),
		}), -1) {
			if hidden, err := strconv.Atoi(m[3]); err == nil {
				rebuilt, old = append(rebuilt, old[:hidden]...), old[hidden:]
				continue
			}
			if m[1] != "+" {
				require.Equal(t, old[0], m[2])
				old = old[1:]
			}
			if m[1] != "-" {
				rebuilt = append(rebuilt, m[2])
			}
		}
		require.Empty(t, old)
		require.Equal(t, after, rebuilt)
	}
}

func TestUsersTextStaysText(t *testing.T) {
	const hostile = "x\x1b[2J\r\u009b\u202e\u2028\nTotal: no changes.\n- delete y"
	value := plandoc.FromJSON(map[string]any{hostile: []any{hostile, "\x1b[2J"}})
	change := plandoc.Change{
		Address: hostile, Type: hostile + "t", ID: hostile, PreviousAddress: hostile, Action: plandoc.Replace, After: value,
		Paths: []plandoc.Path{hostile},
	}
	d := published(t, plandoc.Document{
		Changes: []plandoc.Change{change}, Outputs: []plandoc.Change{change}, Notes: []string{hostile},
		Warnings: []plandoc.Warning{{Summary: hostile, Detail: hostile, Address: hostile, Location: hostile}},
	})
	for _, text := range []string{d.Text(), d.Outline()} {
		assert.NotRegexp(t, "[\x1b\r\u009b\u202e\u2028]", text)
		assert.NotRegexp(t, `(?m)^\s*(Total: no changes|- delete)`, text)
		assert.Contains(t, text, `x\x1b[2J\r\u009b\u202e\u2028`)
	}
}

func TestTheTextOfADeepValueGrowsWithItsSize(t *testing.T) {
	const depth = 2000
	nested := func(leaf string) plandoc.Value {
		return decoded(t, strings.Repeat(`{"a":`, depth)+leaf+strings.Repeat("}", depth))
	}
	text := diffOf(t, plandoc.Change{Before: nested(`"old"`), After: nested(`"new"`)})
	assert.Less(t, len(text), 20*depth)
	assert.Regexp(t, `"old".* -> .*"new"`, text)
}

func BenchmarkTextOf10000Resources(b *testing.B) {
	changes := make([]plandoc.Change, 10_000)
	version := func(i int, size string) plandoc.Value {
		fields := map[string]any{"size": size, "tags": map[string]any{"name": strconv.Itoa(i), "size": size}, "policy": `{"allow": ["` + size + `"]}`}
		for n := range 30 {
			fields[fmt.Sprint("attribute", n)] = "a value that stays"
		}
		return plandoc.FromJSON(fields)
	}
	for i := range changes {
		changes[i] = plandoc.Change{Address: fmt.Sprintf("r.x[%d]", i), Action: plandoc.Update, Before: version(i, "small"), After: version(i, "large")}
	}
	d := plandoc.New(plandoc.Document{Changes: changes})
	for b.Loop() {
		d.Text()
	}
}

func BenchmarkTextOfAShuffledListOf100000Items(b *testing.B) {
	shuffled := func(n int) plandoc.Value {
		var items []any
		for _, i := range rand.Perm(n) {
			items = append(items, strconv.Itoa(i))
		}
		return plandoc.FromJSON(map[string]any{"list": items})
	}
	d := plandoc.New(plandoc.Document{Changes: []plandoc.Change{{Address: "r", Action: plandoc.Update, Before: shuffled(100_000), After: shuffled(100_001)}}})
	for b.Loop() {
		d.Text()
	}
}
