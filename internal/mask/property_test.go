package mask

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"html"
	"math/rand/v2"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/stretchr/testify/require"
	"github.com/zclconf/go-cty/cty"
)

type change struct {
	name  string
	apply func(string) string
}

func asJSON(text string) string {
	encoded, _ := json.Marshal(text)
	return string(encoded)
}

func wrap(text, indent string, width int) string {
	var lines []string
	for line := range slices.Chunk([]rune(text), width) {
		lines = append(lines, string(line))
	}
	return strings.Join(lines, "\n"+indent)
}

// holders are the ways in which a Secret holds a password.
var holders = []change{
	{"whole", func(p string) string { return p }},
	{"from a file", func(p string) string { return " " + p + "\r\n" }},
	{"a line", func(p string) string { return "-----BEGIN KEY-----\n" + p + "\n-----END KEY-----\n" }},
	{"JSON", func(p string) string { return `{"user": "app", "logins": [{"value": ` + asJSON(p) + `}]}` }},
	{"URL", func(p string) string { return "postgres://" + url.UserPassword("app", p).String() + "@db/app" }},
	{"query", func(p string) string { return "https://host/state?code=" + url.QueryEscape(p) }},
	{"URL in JSON", func(p string) string { return `{"url": "redis://` + url.UserPassword("", p).String() + `@db"}` }},
	{"keywords", func(p string) string {
		return "host=db password='" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(p) + "' sslmode=require"
	}},
	{"variables", func(p string) string { return "size = 3\ndb = " + asJSON(p) + "\n" }},
	{"YAML", func(p string) string { return "users:\n- user:\n    token: " + asJSON(p) + "\n" }},
}

var encodings = []change{
	{"as it is", func(s string) string { return s }},
	{"JSON", asJSON},
	{"Go", strconv.QuoteToASCII},
	{"HCL", func(s string) string { return string(hclwrite.TokensForValue(cty.StringVal(s)).Bytes()) }},
	{"shell", func(s string) string { return strings.ReplaceAll(s, `'`, `'\''`) }},
	{"HTML", html.EscapeString},
	{"query", url.QueryEscape},
	{"path", url.PathEscape},
	{"base64", func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }},
	{"base64 for URLs", func(s string) string { return base64.RawURLEncoding.EncodeToString([]byte(s)) }},
	{"hex", func(s string) string { return hex.EncodeToString([]byte(s)) }},
	{"HEX", func(s string) string { return fmt.Sprintf("%X", s) }},
}

// A password is held in some way, put into a longer text, encoded twice and wrapped.
// The middle of it must go, and the text around the result must stay.
func TestNoFormOfASecretShows(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from []change) change { return from[random.IntN(len(from))] }
	noise := func(length int) (text string) {
		pieces := append(strings.Split(`abcdefXYZ0123456789"'\/&<>%+=:;@#$?{}é世🔑`, ""), "${", "%{", " x", `\n`, "%41")
		for range length {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	for range 3000 {
		head, tail := "p"+noise(random.IntN(8)), noise(random.IntN(8))+"d"
		password, other := head+"JJJJJJJJJ"+tail, head+"JJJJKJJJJ"+tail
		holder, inner, outer := pick(holders), pick(encodings), pick(encodings)
		before, width := "deploy"[:random.IntN(6)]+":", []int{10, 64, 1000}[random.IntN(3)]
		show := func(password string) string {
			return "it said: " + wrap(outer.apply(inner.apply(before+password+" and more")), "│   ", width) + " (status 403)"
		}
		masked := New(holder.apply(password)).Clean(show(password))
		trial := fmt.Sprintf("%q held as %s, in %s and then %s, at width %d: %s", password, holder.name, inner.name, outer.name, width, masked)
		require.Contains(t, masked, Placeholder, trial)
		require.Equal(t, masked, New(holder.apply(other)).Clean(show(other)), trial)
		require.Regexp(t, `(?s)^it said: .* \(status 403\)$`, masked, trial)
		require.NotContains(t, New(holder.apply(password)).Clean(show("something else")), Placeholder, trial)
	}
}
