package mask

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestClean(t *testing.T) {
	masker := New("p@ss \"word\"", "first line\nsecond line\n", "abcdef", "defghi", "on")
	for text, want := range map[string]string{
		`is p@ss "word".`:           "is [secret].",
		`{"a":"p@ss \"word\""}`:     `{"a":"[secret]"}`,
		"?q=p%40ss+%22word%22":      "?q=[secret]",
		"YWJjZGVm":                  "[secret]",
		"  second line":             "  [secret]",
		"abcdefghi":                 "[secret]",
		"abc\x1b[0mdef":             "[secret]",
		"abc\x1bdef":                "[secret]",
		"\x1b]unfinished abcdef":    "]unfinished [secret]",
		"https://me:unknown@host/a": "https://me:[secret]@host/a",
		"turned on":                 "turned on",
		"a\r\x00\u202eb\n\tc":       "ab\n\tc",
	} {
		assert.Equal(t, want, masker.Clean(text), "%q", text)
	}
}

func TestNothingElseIsHidden(t *testing.T) {
	masker := New("true", "False\n", "null", "test", "-----BEGIN KEY-----\nTUlJRXZR\n-----END KEY-----",
		`{"type": "service_account", "region": "eu-west-1", "port": 5432, "tls": true}`, "postgres://app:hunter2!@db.example.org/orders?sslmode=require")
	for _, text := range []string{
		"true False null", "the state stays", "-----BEGIN KEY-----", "google_service_account in eu-west-1, type 5432",
		"postgres app at db.example.org/orders, sslmode=require", Placeholder,
	} {
		assert.Equal(t, text, masker.Clean(text))
	}
}

func TestPartsAreHidden(t *testing.T) {
	for secret, part := range map[string]string{
		"app:p4ss@tcp(db:3306)/orders":                            "p4ss",
		"deploy:hunter2-hunter2":                                  "hunter2-hunter2",
		"Bearer eyJhbGci.eyJzdWIi":                                "eyJhbGci.eyJzdWIi",
		"Server=db;Password=two words;Encrypt=true":               "two words",
		"[default]\r\naws_secret_access_key = wJal/rXU+tn\r\n":    "wJal/rXU+tn",
		"https://hooks.example/T0/B0/0123456789abcdefghijklmn":    "0123456789abcdefghijklmn",
		"amqp://app:with/slash@mq":                                "with/slash",
		`{"auths": {"registry": {"auth": "YXBwOmh1bnRlcjIh"}}}`:   "hunter2!",
		`{"pin_secret": 48151623}`:                                "48151623",
		"keys = [\n  \"first-of-them\",\n  \"second-of-them\"\n]": "second-of-them",
		"cache:6380,password=hunter2=,ssl=True":                   "hunter2=",
		"grant_type=x&client_secret=hunter2&scope=y":              "hunter2",
		"{password: hunter2, user: app}":                          "hunter2",
		"db: {user: app, password: hunter2}":                      "hunter2",
		"tokens:\n- first-of-them\n- second-of-them":              "second-of-them",
		"amqp://a:first@one,amqp://b:second@two":                  "second",
		"postgres://app:hunter2@db/app?options=me@corp":           "hunter2",
	} {
		assert.Equal(t, "is [secret].", New(secret).Clean("is "+part+"."), secret)
	}
}

func TestOutputsLoseOnlyWhatLetsOneIn(t *testing.T) {
	masker := New()
	masker.AddVariable("DB_USER", "postgres")
	masker.AddVariable("SERVICE_ACCOUNT", `{"projectId": "shop-prod", "seed": "7f3a9-91bd4"}`)
	masker.AddVariable("SECRET_NAME", "open-sesame")
	masker.AddPlain("http://me:pr0xy@proxy")
	masker.AddMarked("value", "assets-bucket")
	masker.AddMarked("result", "generated")
	const all = `["postgres","shop-prod","assets-bucket","7f3a9-91bd4","open-sesame","pr0xy",{"generated":12345678901234567890},true,null]`
	assert.JSONEq(t, `["postgres","shop-prod","assets-bucket","[secret]","[secret]","[secret]",{"[secret]":12345678901234567890},true,null]`, string(masker.HideOutput([]byte(all))))
	assert.Equal(t, "[secret] [secret] [secret] proxy", masker.Clean("postgres shop-prod assets-bucket proxy"))
}

func TestOutputsKeepTheHostOfAConnectionString(t *testing.T) {
	masker := New("AccountName=shopassets;AccountKey=7f3a91bd==;EndpointSuffix=core.windows.net",
		"Server=shop.example.org;Initial Catalog=shop-orders;Password=hunter2",
		"clusters:\n- cluster:\n    server: https://cluster.example.org:6443\nargs:\n- eu-west-1\n")
	const plain = `["https://shopassets.blob.core.windows.net/","shop.example.org","shop-orders","https://cluster.example.org:6443","eu-west-1"]`
	assert.JSONEq(t, plain, string(masker.HideOutput([]byte(plain))))
	assert.JSONEq(t, `["[secret]","[secret]"]`, string(masker.HideOutput([]byte(`["7f3a91bd==","hunter2"]`))))
}

func TestEscapedQuotesTakeLinearTime(t *testing.T) {
	began := time.Now()
	New(strings.Repeat(`{\"a\": \"k=v;\"},`, 4000))
	assert.Less(t, time.Since(began), 5*time.Second) // It takes a hundredth of that.
}

func TestTheKeywordsOfASecretScriptAreNotHidden(t *testing.T) {
	masker := New("for f in *; do\n  upload $f\ndone\nif x\nthen\n} else {\nelse\nhunter2\nswordfish\n")
	assert.Equal(t, "done, then } else { [secret] [secret] [secret]", masker.Clean("done, then } else { hunter2 swordfish upload $f"))
}

func TestShortElementsOfMarkedCredentialsAreHidden(t *testing.T) {
	masker := New()
	masker.AddMarked("passwords", []any{"hunter2"})
	masker.AddMarked("tokens", map[string]any{"alice": "7f3a9", "port": "5432"})
	masker.AddMarked("db", map[string]any{"passwords": map[string]any{"bob": "91bd4"}, "size": "small"})
	masker.AddMarked("sizes", []any{"large"})
	assert.Equal(t, "[secret] [secret] [secret] 5432 small large", masker.Clean("hunter2 7f3a9 91bd4 5432 small large"))
	assert.JSONEq(t, `["[secret]","[secret]","[secret]"]`, string(masker.HideOutput([]byte(`["hunter2","7f3a9","91bd4"]`))))
}
