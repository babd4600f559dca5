package secrets

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"

	"holdfast.dev/holdfast/internal/mask"
	"holdfast.dev/holdfast/internal/runnerapi"
	"holdfast.dev/holdfast/internal/snapshot"
)

func TestAKeyOfASecretIsNotTakenForASystemVariable(t *testing.T) {
	t.Setenv("POD_CREDENTIALS", "/55e01+base64")
	t.Setenv("AWS_WEB_IDENTITY_TOKEN_FILE", "/var/run/token")
	job, masker := &runnerapi.Job{SecretEnv: []string{"POD_CREDENTIALS"}, Inputs: &snapshot.Inputs{Env: []snapshot.Binding{{
		Secret: true, Values: map[string]string{"PWD": "pw-7f3a9", "DB_CREDENTIALS": "/91bd4+base64"},
	}}}}, mask.New()
	MaskInputs(masker, job)
	MaskEnvironment(masker, job)
	assert.Equal(t, "[secret] [secret] [secret] /var/run/token", masker.Clean("pw-7f3a9 /91bd4+base64 /55e01+base64 /var/run/token"))
}

func TestOnlyASecretsOwnVariablesAreHiddenInAPod(t *testing.T) {
	for name, value := range map[string]string{"GOTOOLCHAIN": "local", "SEED": "7f3a9", "HOLDFAST_FROM_SECRET_SEED": "7f3a9"} {
		t.Setenv(name, value)
	}
	hidden := func(uncopied bool) string {
		masker := mask.New()
		MaskEnvironment(masker, &runnerapi.Job{BulkSecretEnv: uncopied})
		return string(masker.HideOutput([]byte(`["local","7f3a9"]`)))
	}
	assert.JSONEq(t, `["local","[secret]"]`, hidden(false))
	assert.Empty(t, os.Getenv("HOLDFAST_FROM_SECRET_SEED"), "an engine has no use for the copies")
	assert.JSONEq(t, `["[secret]","[secret]"]`, hidden(true), "with no copies, any variable may be the Secret's")
}
