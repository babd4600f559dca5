// Package replay holds today's types to what releases have stored in Kubernetes.
package replay

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/rollout"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/cfnopts"
	"holdfast.dev/holdfast/internal/contract/pulumiopts"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
	"holdfast.dev/holdfast/internal/ledger"
	"holdfast.dev/holdfast/internal/snapshot"
	"holdfast.dev/holdfast/internal/stored"
	"holdfast.dev/holdfast/tests/harness"
)

// opensWhole checks that today's type has every stored field, and writes back just what it read.
// For a snapshot, anything else would change its digest, and so run its stack again.
func opensWhole[T any](t *testing.T, stored []byte, into T) {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(stored))
	decoder.DisallowUnknownFields()
	require.NoError(t, decoder.Decode(into), "%s", stored)
	assert.JSONEq(t, string(stored), string(harness.JSON(into).Raw))
}

// withoutLogs checks that a ledger opens, and leaves out the end of a log that release 0.1.0 stored in each result.
func withoutLogs(t *testing.T, entries []byte) []byte {
	t.Helper()
	require.NoError(t, stored.Decode(entries, &ledger.Ledger{}))
	var fields map[string]any
	require.NoError(t, json.Unmarshal(entries, &fields))
	attempts, _ := fields["attempts"].([]any)
	for _, attempt := range attempts {
		result, _ := attempt.(map[string]any)["result"].(map[string]any)
		delete(result, "log")
		delete(result, "lines")
	}
	return harness.JSON(fields).Raw
}

func openSnapshot(t *testing.T, name string, stored []byte) {
	t.Helper()
	role, _, _ := strings.Cut(name, "-")
	document := map[string]snapshot.Document{
		"inputs": &snapshot.Inputs{}, "source": &snapshot.Source{}, "retained": &snapshot.Retained{}, "outputs": &snapshot.Outputs{},
		"inventory": &snapshot.Inventory{}, "plan": &snapshot.Plan{}, "health": &snapshot.HealthChecks{},
	}[role]
	opensWhole(t, stored, document)
	assert.Equal(t, string(stored), string(harness.JSON(document).Raw), "the order of fields is in the digest too")

	if inputs, ok := document.(*snapshot.Inputs); ok {
		options := map[string]any{pulumiopts.Engine: &pulumiopts.Options{}, tofuopts.Engine: &tofuopts.Options{}, cfnopts.Engine: &cfnopts.Options{}}[inputs.Engine]
		opensWhole(t, inputs.Options, options)
		assert.Equal(t, string(inputs.Options), string(harness.JSON(options).Raw))
	}
}

// openRecord is opensWhole through the migration, which drops one field of format 1 and a plan that waits, and works
// out two fields.
func openRecord(t *testing.T, fields map[string]any) {
	t.Helper()
	record, err := stored.Record(harness.JSON(fields).Raw)
	require.NoError(t, err)
	assert.Equal(t, record.Status.Phase == contract.PhaseReady || record.Status.Reason == contract.ReasonHeldForRollout, record.IsIdle())
	if record.Format == 1 {
		if record.Readiness = ""; record.Deployed != nil {
			record.Deployed.Populated = false
		}
		delete(fields, "heard")
		if begun, _, _ := unstructured.NestedBool(fields, "plan", "begun"); !begun {
			delete(fields, "plan")
		}
	}
	assert.JSONEq(t, string(harness.JSON(fields).Raw), string(harness.JSON(record).Raw))
}

// openPromotions checks that the migration keeps every change, and the promotion that the stack's record has proven.
func openPromotions(t *testing.T, fields map[string]any, uid string) {
	t.Helper()
	promotions, err := rollout.ReadPromotions(&holdfastv1.ReleaseStatus{Record: *harness.JSON(fields)}, uid)
	require.NoError(t, err)
	if promotions.Format == 1 {
		promotions.Unjudged, promotions.Current.By = false, ""
		pins, _ := fields["frozen"].([]any)
		for _, pin := range pins {
			delete(pin.(map[string]any), "stream")
		}
	}
	assert.JSONEq(t, string(harness.JSON(fields).Raw), string(harness.JSON(promotions).Raw))
}

func TestWhatReleasesStoredOpensWhole(t *testing.T) {
	files, err := filepath.Glob("testdata/*/stored/*.json")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	scheme, err := harness.Scheme()
	require.NoError(t, err)

	for _, file := range files {
		t.Run(file, func(t *testing.T) {
			var stored harness.Stored
			content, err := os.ReadFile(file)
			require.NoError(t, err)
			opensWhole(t, content, &stored)

			for name, document := range stored.Snapshots {
				openSnapshot(t, name, document)
			}
			if stored.Ledger != nil {
				opensWhole(t, withoutLogs(t, stored.Ledger), &ledger.Ledger{})
			}
			for _, orphan := range stored.Orphans {
				opensWhole(t, orphan.Spec.Deployment.Raw, &contract.OrphanDeployment{})
			}
			if stored.Object == nil {
				return
			}

			typed, err := scheme.New(stored.Object.GroupVersionKind())
			require.NoError(t, err)
			require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(stored.Object.Object, typed, true))
			if record, has, _ := unstructured.NestedMap(stored.Object.Object, "status", "lifecycle"); has {
				openRecord(t, record)
			}
			if releases, has, _ := unstructured.NestedMap(stored.Object.Object, "status", "released", "record"); has {
				openPromotions(t, releases, string(stored.Object.GetUID()))
			}
		})
	}
}
