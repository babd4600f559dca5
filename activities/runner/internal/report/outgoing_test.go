package report

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/mask"
	"holdfast.dev/holdfast/internal/runnerapi"
	"holdfast.dev/holdfast/internal/snapshot"
)

func TestAFieldThatNobodyListedIsMasked(t *testing.T) {
	type later struct {
		Text   *string
		Nested map[string][]any
		Raw    json.RawMessage
	}
	original := later{Text: new("hunter2"), Nested: map[string][]any{"a": {"hunter2", 1}}, Raw: []byte(`["hunter2"]`)}
	hidden := original
	maskAll(mask.New("hunter2"), reflect.ValueOf(&hidden).Elem())
	assert.Equal(t, later{Text: new("[secret]"), Nested: map[string][]any{"a": {"[secret]", 1}}, Raw: []byte(`["[secret]"]`)}, hidden)
	assert.Equal(t, "hunter2", original.Nested["a"][0])

	for holder, names := range verbatim {
		for _, name := range names {
			_, exists := holder.FieldByName(name)
			assert.True(t, exists, "%s has no field %s", holder, name)
		}
	}
}

func TestWhatProgramsReadIsNotGarbled(t *testing.T) {
	const word = "prod"
	result := runnerapi.Result{
		Result: contract.Result{
			Outcome: contract.Failed, Reason: contract.ReasonRunFailed, Locks: []string{word}, Planned: &contract.Planned{ID: word},
			Fetched: &contract.Fetched{Identity: contract.Identity{Backend: "s3://" + word, Stack: word}, TriggerPathsDigest: word},
		},
		WantedBackend: word, Retained: &snapshot.Retained{Backend: word}, StateCopy: []byte(word),
		OutputValues: snapshot.Outputs{word: {Value: []byte(`"prod"`)}},
	}
	for _, message := range []runnerapi.Message{{Result: &result}, {Advance: &contract.InterruptedCreate{Resource: word}}} {
		assert.Equal(t, message, outgoing(mask.New(word, string(contract.Failed), string(contract.ReasonRunFailed)), message))
	}
}

func TestTextIsCutAfterItIsMasked(t *testing.T) {
	const secret = "a-long-password-7f3a9"
	across := func(limit int) string { return strings.Repeat(".", limit-15) + secret + strings.Repeat(".", 20) }
	for _, message := range []runnerapi.Message{
		{Stage: &runnerapi.Stage{Description: across(maxName)}},
		{Step: &runnerapi.Step{Resource: across(maxName)}},
		{Result: &runnerapi.Result{Result: contract.Result{Leftovers: across(maxMessage)}}},
	} {
		sent, err := json.Marshal(outgoing(mask.New(secret), message))
		require.NoError(t, err)
		assert.Contains(t, string(sent), "[secret]....…")
		assert.NotContains(t, string(sent), "a-long")
	}
}

func TestALongMessageKeepsItsStartAndItsEnd(t *testing.T) {
	message := "local-exec provisioner error\n"
	for i := range 600 {
		message += fmt.Sprintf("line %d of the script\n", i)
	}
	result := &runnerapi.Result{Result: contract.Result{Message: message + "hunter2 was refused"}}
	sent := outgoing(mask.New("hunter2"), runnerapi.Message{Result: result}).Result.Message
	assert.LessOrEqual(t, len(sent), maxMessage)
	assert.Regexp(t, `^local-exec provisioner error\n(line \d+ of the script\n)+…\n(line \d+ of the script\n)+\[secret\] was refused$`, sent)
}
