package conformance

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/pulumiopts"
	"holdfast.dev/holdfast/tests/harness"
)

type operation func(engine.Engine, context.Context) (engine.Outcome, error)

var (
	apply   operation = engine.Engine.Apply
	plan    operation = engine.Engine.Plan
	destroy operation = engine.Engine.Destroy
	drift   operation = func(eng engine.Engine, ctx context.Context) (engine.Outcome, error) {
		_, err := eng.Drift(ctx)
		return engine.Outcome{}, err
	}
	resolve operation = func(eng engine.Engine, ctx context.Context) (engine.Outcome, error) {
		return eng.Recover(ctx, []contract.Resolution{{Resource: "r"}})
	}
)

// populates runs an operation that must succeed, and reports whether it left resources in the state.
func (r *rig) populates(t *testing.T, op operation, resources int, expected expectation) bool {
	t.Helper()
	eng, _ := r.open(t, resources, expected)
	outcome, err := op(eng, t.Context())
	require.NoError(t, err)
	return outcome.State != nil && outcome.State.Populated
}

// refuses checks that each operation stops at the state for the reason, having reached no resource and written nothing.
func (r *rig) refuses(t *testing.T, state string, expected expectation, reason contract.Reason, phrase string, operations ...operation) {
	t.Helper()
	r.store(state)
	for i, op := range operations {
		eng, seen := r.open(t, 1, expected)
		_, err := op(eng, t.Context())
		var problem *contract.Problem
		if assert.ErrorAs(t, err, &problem, "operation %d", i) {
			assert.Equal(t, reason, problem.Reason, problem.Message)
			assert.Contains(t, problem.Message, phrase)
		}
		assert.False(t, seen.reachedResource.Load(), "operation %d reached a resource", i)
		if !assert.Equal(t, state, r.load(), "operation %d wrote the state", i) {
			r.store(state)
		}
	}
}

// deployThenEmpty returns the state as it is with a resource, and after an edit has removed that.
func (r *rig) deployThenEmpty(t *testing.T) (good, emptied string) {
	t.Helper()
	assert.True(t, r.populates(t, apply, 1, expectNothing))
	good = r.load()
	assert.False(t, r.populates(t, apply, 0, expectResources))
	return good, r.load()
}

func ofLaterVersion(state string) string {
	return regexp.MustCompile(`"version": ?\d`).ReplaceAllString(state, `"version": 99`)
}

func TestEnginesStopAtADamagedState(t *testing.T) {
	const missing, unreadable = contract.ReasonStateMissing, contract.ReasonStateUnreadable
	aws := harness.StartMoto(t)

	t.Run("pulumi killed while it saves to a folder", func(t *testing.T) {
		r := pulumiInFolder(t, aws)
		r.populates(t, apply, 1, expectNothing)
		require.NoError(t, os.WriteFile(filepath.Join(strings.TrimPrefix(r.backend, "file://"), pulumiState+".attrs"), nil, 0o600))
		assert.False(t, r.populates(t, destroy, 1, expectResources))
	})

	t.Run("pulumi in a folder", func(t *testing.T) {
		r := pulumiInFolder(t, aws)
		good, emptied := r.deployThenEmpty(t)
		r.refuses(t, emptied, expectResources, missing, "no resources", apply, plan, drift, destroy, resolve)
		r.refuses(t, good, expectNoneOfOurs, contract.ReasonMayNeverHaveDeployed, "someone else's", destroy)
		r.refuses(t, "{}", expectResources, missing, "no resources", drift)
		r.refuses(t, "", expectResources, unreadable, "unexpected end of JSON", destroy)
		r.refuses(t, good[:len(good)/2], expectNothing, unreadable, "unexpected end of JSON", apply)
		r.refuses(t, ofLaterVersion(good), expectResources, unreadable, "version 99", drift)
		r.refuses(t, strings.Replace(good, `"parent":"urn:pulumi:dev`, `"parent":"urn:pulumi:gone`, 1), expectResources, unreadable, "missing parent", drift)
		r.refuses(t, regexp.MustCompile(`"encryptedkey":".{4}`).ReplaceAllString(good, `"encryptedkey":"AAAA`), expectResources, unreadable, "Decrypt", plan)

		r.store(good)
		assert.True(t, r.populates(t, apply, 1, expectResources), "an update that changes nothing")
		options := r.options.(pulumiopts.Options)
		options.Verb = pulumiopts.Destroy
		r.options = options
		assert.False(t, r.populates(t, apply, 1, expectResources), "updateTemplate's destroy")
		assert.False(t, r.populates(t, destroy, 1, expectState))
	})

	t.Run("pulumi in a bucket", func(t *testing.T) {
		r := pulumiInBucket(t, aws)
		_, emptied := r.deployThenEmpty(t)
		r.refuses(t, emptied, expectResources, missing, "no resources", apply)
		r.refuses(t, "garbage", expectNothing, unreadable, "invalid character", apply)
	})

	t.Run("tofu in a bucket", func(t *testing.T) {
		r := tofuInBucket(t, aws)
		good, emptied := r.deployThenEmpty(t)
		r.refuses(t, emptied, expectResources, missing, "no resources", apply, plan, drift, destroy)
		r.refuses(t, "", expectState, missing, "gone or empty", destroy)
		r.refuses(t, good[:len(good)/2], expectNothing, unreadable, "could not be parsed", apply)
		r.refuses(t, "{}", expectResources, unreadable, `"version" attribute`, destroy)
		r.refuses(t, `{"version": 4, "resources": 7}`, expectResources, unreadable, "invalid value", apply)
		r.refuses(t, ofLaterVersion(good), expectResources, unreadable, "version 99", drift)

		encrypted := `{"serial": 3, "meta": {"key_provider.pbkdf2.k": "e30="}, "encrypted_data": "AAAA", "encryption_version": "v0"}`
		r.refuses(t, encrypted, expectResources, unreadable, "encrypted", plan)

		r.store(emptied)
		assert.False(t, r.populates(t, destroy, 1, expectState))
	})
}
