package tofu

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/activities/engine/tofu/internal/planjson"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
	"holdfast.dev/holdfast/internal/mask"
	"holdfast.dev/holdfast/internal/snapshot"
)

type maskingObserver struct {
	engine.Observer

	masker *mask.Masker
}

func (o maskingObserver) Masker() *mask.Masker { return o.masker }

func newEngine(t *testing.T, files map[string]string, options tofuopts.Options, env ...snapshot.Binding) *tofuEngine {
	dir := t.TempDir()
	for name, content := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	options.Workspace = tofuopts.DefaultWorkspace
	encoded, err := json.Marshal(options)
	require.NoError(t, err)
	inputs := &snapshot.Inputs{Options: encoded, Env: env}
	made, err := New(&engine.Job{Root: dir, Dir: dir, Env: map[string]string{"HOME": dir}, Observer: maskingObserver{masker: mask.New(inputs.Secrets()...)}, Inputs: inputs})
	require.NoError(t, err)
	return made.(*tofuEngine)
}

func TestIdentityTellsStatesApartAndHasNoCredential(t *testing.T) {
	const around = "variable \"env\" { default = \"dev\" }\nvariable \"team\" {}\nlocals {\nkey = \"${local.dir}/state\"\ndir = \"${var.team}/${var.env}\"\n}\nterraform {\n%s\n}"
	for block, want := range map[string]string{
		"backend \"s3\" {\nbucket = \"b\"\nkey = local.key\nsecret_key = \"hidden\"\n}":   "s3://b/net/prod/state",
		`backend "http" { address = "https://me:hidden@host/state?name=a&token=hidden" }`: "http://host/state?name=a",
		`backend "pg" { conn_str = "host=db password=hidden dbname=states" }`:             "pg://db/states",
		"cloud {\norganization = \"org\"\nworkspaces { name = var.env }\n}":               "cloud://org/prod",
		`backend "s3" { key = upper(var.env) }`:                                           "Cannot tell where the state is",
	} {
		files := map[string]string{"main.tf": fmt.Sprintf(around, block), "prod.tfvars": `env = "prod"`}
		project, err := newEngine(t, files, tofuopts.Options{VarFiles: []string{"prod.tfvars"}}, snapshot.Literal("", "TF_VAR_team", "net")).Inspect(t.Context())
		if err != nil {
			assert.ErrorContains(t, err, want)
		} else {
			assert.Equal(t, want, project.Identity.Backend)
		}
	}
}

func TestAnAddressIsHiddenJustIfItComesFromASecret(t *testing.T) {
	const address = "https://host/projects/1234/state?code=abcdef123456"
	inspect := func(block string, binding snapshot.Binding) engine.Project {
		binding.Secret = true
		project, err := newEngine(t, map[string]string{"main.tf": "terraform {\n" + block + "\n}"}, tofuopts.Options{}, binding).Inspect(t.Context())
		require.NoError(t, err)
		return project
	}
	literal := inspect(fmt.Sprintf(`backend "http" { address = %q }`, address), snapshot.Literal("", "PROJECT", "1234"))
	secret := inspect(`backend "http" {}`, snapshot.Literal("", "TF_HTTP_ADDRESS", address))
	assert.Equal(t, "http://host/projects/1234/state?code=abcdef123456", literal.Identity.Backend)
	assert.Regexp(t, `^http://host/sha256:[0-9a-f]{16}$`, secret.Identity.Backend)
	assert.True(t, literal.Identity.Same(secret.Identity))
}

func TestBackendFieldsAreNeverReadAsHCL(t *testing.T) {
	const nasty = "a\"\n}\n${file(\"x\")}"
	e := newEngine(t, map[string]string{"main.tf": ""}, tofuopts.Options{Cloud: &tofuopts.Cloud{Organization: nasty, Name: "w"}})
	assert.Equal(t, nasty, e.backend.settings["organization"])
}

func TestJSONPlanHidesValuesAndKeepsItsStructure(t *testing.T) {
	secret := snapshot.Binding{Secret: true, Values: map[string]string{
		"key": `{"type": "service_account", "private_key": "the-private-key"}`, "flag": "true", "file": `password = "new-password"`, "word": "google_service",
	}}
	e := newEngine(t, map[string]string{"main.tf": ""}, tofuopts.Options{}, secret)
	change := &tfjson.Change{
		Before: map[string]any{"password": "old-password"},
		After:  map[string]any{"password": "new-password", "key": "the-private-key", "public": true, "kind": "service_account"},
	}
	e.concealReplaced(change.Before, change.After)
	masked, err := planjson.Masked(&tfjson.Plan{
		Config:          &tfjson.Config{RootModule: &tfjson.ConfigModule{}},
		PriorState:      &tfjson.State{Values: &tfjson.StateValues{RootModule: &tfjson.StateModule{Resources: []*tfjson.StateResource{{AttributeValues: map[string]any{"data": "read-password"}}}}}},
		ResourceChanges: []*tfjson.ResourceChange{{Type: "google_service_account", Change: change}},
	}, e.masker)
	require.NoError(t, err)
	assert.NotContains(t, string(masked), "-password")
	assert.Contains(t, string(masked), `"after":{"key":"[secret]","kind":"service_account","password":"[secret]","public":true}`)
	assert.Contains(t, string(masked), `"type":"google_service_account"`)
}

func TestRotatedSecretIsHiddenWithinJSONText(t *testing.T) {
	e := newEngine(t, map[string]string{"main.tf": ""}, tofuopts.Options{}, snapshot.Binding{Secret: true, Values: map[string]string{"password": "new-password"}})
	e.concealReplaced(`[{"image": "nginx", "value": "old-password"}]`, `[{"image": "nginx", "value": "new-password"}]`)
	assert.Equal(t, `nginx ~ value = "[secret]" -> "[secret]"`, e.masker.Hide(`nginx ~ value = "old-password" -> "new-password"`))
}

func TestModuleTemplateTakesZeroAsFalse(t *testing.T) {
	e := newEngine(t, map[string]string{moduleTemplate: `# {{ .Values.replicas | default 3 }} {{ gt .Values.size 1.0 }}`},
		tofuopts.Options{Values: []byte(`{"replicas": 0, "size": 2}`)})
	assert.Equal(t, "# 3 true", string(e.files["main.tf"]))
}

func TestWebhookMayLeaveOutWhatIsEmpty(t *testing.T) {
	for reply, passes := range map[string]bool{`{}`: true, `{"violations": ["public"]}`: false} {
		server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(out, reply) }))
		defer server.Close()
		address, err := url.Parse(server.URL)
		require.NoError(t, err)
		err = consult(t.Context(), tofuopts.Webhook{Test: "${{ not .violations }}"}, address, []byte("{}"))
		assert.Equal(t, passes, err == nil, "%s: %v", reply, err)
	}
}

func TestACustomConfigurationWithATerraformBlockOfItsOwnIsNamed(t *testing.T) {
	e := newEngine(t, map[string]string{"main.tf": ""}, tofuopts.Options{})
	e.options.CustomBackend = "terraform {\nbackend \"http\" {}\n}"
	require.NoError(t, e.generate())
	_, err := e.findBackend()
	assert.ErrorContains(t, err, "customConfiguration is the content of a terraform block")
}
