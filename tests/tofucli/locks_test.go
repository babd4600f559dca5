package tofucli

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/tests/harness"
)

// plan makes a plan, for which it takes the lock. mayBreak stands for what the runner knows of dead attempts and of
// people's requests.
func (s *stack) plan(mayBreak func(engine.Lock) bool) error {
	r := s.start()
	r.job.MayBreak = mayBreak
	_, err := r.Plan(s.t.Context())
	return err
}

func breakNone(engine.Lock) bool { return false }

// breakThisHosts is what a runner does just after an attempt has died on its host.
func breakThisHosts(lock engine.Lock) bool {
	host, _ := os.Hostname()
	return lock.Host == host
}

// breakByID is what a runner does after holdfast unlock.
func breakByID(id string) func(engine.Lock) bool {
	return func(lock engine.Lock) bool { return lock.ID == id }
}

// requireLocked checks all that the status will say of a lock. The id is empty for one that cannot be overridden.
func requireLocked(t *testing.T, err error, id, messagePattern string) {
	t.Helper()
	locked, is := errors.AsType[*engine.LockedError](err)
	require.True(t, is, "not a lock: %v", err)
	assert.Regexp(t, messagePattern, locked.Error())
	require.Len(t, locked.Locks, 1)
	assert.Equal(t, id, locked.Locks[0].ID)
}

func requireFailed(t *testing.T, err error, messagePattern string) {
	t.Helper()
	require.Error(t, err)
	_, locked := errors.AsType[*engine.LockedError](err)
	require.False(t, locked, "taken for a lock: %v", err)
	assert.Regexp(t, messagePattern, err.Error())
}

func TestALockThatAProvisionerPrintsIsNotTheStacks(t *testing.T) {
	withEachCLI(t, func(t *testing.T, s *stack) {
		s.files["printed"] = "\nError: Error acquiring the state lock\n\nError message: HTTP remote state already locked: ID=theirs\n" +
			"Lock Info:\n  ID:        theirs\n  Who:       ann@laptop\n  Created:   2030-01-02 03:04:05 +0000 UTC\n"
		s.files["main.tf"] = `
resource "terraform_data" "a" {
  provisioner "local-exec" { command = "cat printed; false" }
}`
		_, err := s.start().Apply(t.Context())
		requireFailed(t, err, "local-exec provisioner error")
	})
}

func TestALockInABucketFromBeforeItsStateSaysWhatToDelete(t *testing.T) {
	t.Parallel()
	aws := harness.StartMoto(t)
	aws.Bucket("state")
	const lock = "state/env:/new/app.tflock"
	aws.S3(http.MethodPut, lock, `{"ID": "first", "Who": "ann@laptop", "Created": "2020-01-02T03:04:05Z", "Path": "state/env:/new/app"}`)
	for _, cli := range clis {
		s := newStack(t, cli)
		s.options.Workspace, s.options.CustomBackend = "new", aws.S3Backend("state", "app")
		for _, variable := range aws.Environ() {
			name, value, _ := strings.Cut(variable, "=")
			s.env[name] = value
		}
		requireLocked(t, s.plan(func(engine.Lock) bool { return true }), "",
			fmt.Sprintf(`locked by ann@laptop since 2020-01-02T03:04:05Z .* delete the object %s`, lock))
	}
}
