package pulumi

import (
	"io"
	"testing"

	"github.com/stretchr/testify/assert"

	"holdfast.dev/holdfast/activities/engine"
)

func TestOnlyErrorsWaitForTheStatesSecrets(t *testing.T) {
	seen := &observer{}
	e := &Engine{job: &engine.Job{Observer: seen}}
	log := e.guardedLog(diagnosticsHeading)
	_, _ = io.WriteString(log, "image building error: retrying\nbucket created\nDiagnostics:\n  its second line\n")
	assert.Equal(t, []string{"bucket created"}, seen.log)
	e.endLog(log)
	assert.Equal(t, "image building error: retrying\nDiagnostics:\n  its second line\n\n", e.withheld)
}
