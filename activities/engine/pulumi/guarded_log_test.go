package pulumi

import (
	"io"
	"testing"

	"github.com/stretchr/testify/assert"

	"holdfast.dev/holdfast/activities/engine"
)

func TestOnlyStepsDoNotWaitForTheStatesSecrets(t *testing.T) {
	const (
		step     = " +  command:local:Command seed creating (0s)"
		stopping = "^C received; cancelling. If you would like to terminate immediately, press ^C again."
		messages = "Diagnostics:\n    a:b hunter2\n"
	)
	seen := &observer{}
	e := &pulumiEngine{job: &engine.Job{Observer: seen}}
	log := e.newGuardedLog(true)
	_, _ = io.WriteString(log, "Updating (dev):\n"+step+" \n"+stopping+"\n"+step+" hunter2 created\nhunter2\n"+messages)
	assert.Equal(t, []string{"Updating (dev):", step, stopping}, seen.log)
	e.endLogs(t.Context(), &stream{preview: newPreview()}, nil, log)
	assert.Equal(t, step+" hunter2 created\nhunter2\n"+messages, e.withheld)
	assert.False(t, e.hasUnreadSecrets)
}

func TestARefusalIsLoggedBeforeTheNextTry(t *testing.T) {
	seen := &observer{}
	e := &pulumiEngine{job: &engine.Job{Observer: seen}}
	log := e.newGuardedLog(false)
	_, _ = io.WriteString(log, "error: no stack named 'dev' found\n")
	e.endLogs(t.Context(), &stream{preview: newPreview()}, errNoStack, log)
	assert.Contains(t, seen.log, "error: no stack named 'dev' found")
	assert.Empty(t, e.withheld)
	assert.False(t, e.hasUnreadSecrets)
}
