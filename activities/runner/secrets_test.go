package runner

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/mask"
	"holdfast.dev/holdfast/internal/snapshot"
)

func TestAKeyOfASecretIsNotTakenForASystemVariable(t *testing.T) {
	t.Setenv("POD_CREDENTIALS", "/55e01+base64")
	t.Setenv("AWS_WEB_IDENTITY_TOKEN_FILE", "/var/run/token")
	job, masker := &Job{SecretEnv: []string{"POD_CREDENTIALS"}, Inputs: &snapshot.Inputs{Env: []snapshot.Binding{{
		Secret: true, Values: map[string]string{"PWD": "pw-7f3a9", "DB_CREDENTIALS": "/91bd4+base64"},
	}}}}, mask.New()
	job.concealInputs(masker)
	job.concealEnvironment(masker)
	assert.Equal(t, "[secret] [secret] [secret] /var/run/token", masker.Clean("pw-7f3a9 /91bd4+base64 /55e01+base64 /var/run/token"))
}

func TestEveryInterruptedCreateCanBeNamedAsItIsShown(t *testing.T) {
	var creates []contract.InterruptedCreate
	for _, address := range []string{"a::plain", "a::hunter2", "a::x-hunter2", "a::hunter2-swordfish", "b::\x1b[1mbold", "c::\u202ehunter2", "d::(hunter2)#1/2", "a::hunter2"} {
		creates = append(creates, contract.InterruptedCreate{Resource: address})
	}
	sent := outgoing(mask.New("hunter2", "swordfish"), Message{Result: &Result{Result: contract.Result{State: &contract.StateSummary{Interrupted: creates}}}})
	for i, shown := range sent[0].Result.State.Interrupted {
		assert.NotContains(t, shown.Resource, "hunter2")
		assert.Equal(t, creates[i].Resource, unmask(contract.Resolution{Resource: shown.Resource}, creates).Resource)
	}
}

func TestOnlyASecretsOwnVariablesAreHiddenInAPod(t *testing.T) {
	for name, value := range map[string]string{"GOTOOLCHAIN": "local", "SEED": "7f3a9", "HOLDFAST_FROM_SECRET_SEED": "7f3a9"} {
		t.Setenv(name, value)
	}
	hidden := func(uncopied bool) string {
		masker := mask.New()
		(&Job{BulkSecretEnv: uncopied}).concealEnvironment(masker)
		return string(masker.HideOutput([]byte(`["local","7f3a9"]`)))
	}
	assert.JSONEq(t, `["local","[secret]"]`, hidden(false))
	assert.Empty(t, os.Getenv("HOLDFAST_FROM_SECRET_SEED"), "an engine has no use for the copies")
	assert.JSONEq(t, `["[secret]","[secret]"]`, hidden(true), "with no copies, any variable may be the Secret's")
}
