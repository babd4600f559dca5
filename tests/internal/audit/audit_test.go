package audit

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/tests/localcloud"
)

var (
	database = localcloud.Thing{ID: "thing-1", Name: "database", Value: "rows"}
	made     = localcloud.Write{Op: localcloud.Create, ID: database.ID, Name: database.Name, Client: "first", Start: time.Unix(10, 0)}
	having   = state{things: map[string]localcloud.Thing{database.ID: database}}
)

func TestWhatAccountsForAThing(t *testing.T) {
	listing := []holdfastv1.InterruptedCreate{{Resource: "localcloud_thing.database"}}
	for name, test := range map[string]struct {
		claim claim
		lost  bool
	}{
		"a live object's state":                 {claim{party{}, having}, false},
		"a live object's list":                  {claim{party{interrupted: listing}, state{}}, false},
		"a run in flight":                       {claim{party{runningSince: time.Unix(5, 0)}, state{}}, false},
		"a run that began later":                {claim{party{runningSince: time.Unix(15, 0)}, state{}}, true},
		"a state that was left on request":      {claim{party{gone: true, deleting: true}, having}, false},
		"the same, once it has gone":            {claim{party{gone: true, deleting: true}, state{}}, true},
		"a state that was to be destroyed":      {claim{party{gone: true, deleting: true, wantsDestroy: true}, having}, true},
		"the list of an object that has gone":   {claim{party{gone: true, deleting: true, interrupted: listing}, state{}}, true},
		"a record that was forgotten":           {claim{party{gone: true, isRecord: true, lastState: having}, state{}}, false},
		"a record whose destroy counts as done": {claim{party{gone: true, isRecord: true, wantsDestroy: true}, having}, true},
	} {
		assert.Equal(t, test.lost, len(lost(cloud{things: []localcloud.Thing{database}, writes: []localcloud.Write{made}}, []claim{test.claim}, nil)) > 0, name)
	}
}

func TestWhoMayDeleteAThing(t *testing.T) {
	keeping, dropping := programName{name: "keeping"}, programName{name: "dropping"}
	all := programs{keeping: {{program: program{"database": "rows"}}}, dropping: {{program: program{}}}}
	owner := party{namespace: "team", program: keeping, readyOn: map[holdfastv1.Identity]bool{{}: true}}
	record := party{namespace: "team", isRecord: true, wantsDestroy: true}
	for name, test := range map[string]struct {
		holders []party
		wrong   bool
	}{
		"a change":                            {[]party{{namespace: "team", program: dropping}}, false},
		"a change that nobody could approve":  {[]party{{namespace: "team", program: dropping, needsApproval: true}}, true},
		"a stranger's change":                 {[]party{{namespace: "other", program: dropping}}, true},
		"a record's destroy":                  {[]party{record}, false},
		"the same, of what an object manages": {[]party{record, owner}, true},
		"a deletion that asks for no destroy": {[]party{{namespace: "team", program: keeping, deleting: true}}, true},
	} {
		d := deletion{tenant: Tenant{Namespace: "team"}, write: localcloud.Write{ID: database.ID, Name: database.Name, Start: time.Unix(20, 0)}, holders: test.holders}
		assert.Equal(t, test.wrong, d.unasked([]localcloud.Write{made}, all) != nil, name)
	}
}

func TestWhenReadyIsUntrue(t *testing.T) {
	ready, changed := claim{party{ready: true}, having}, localcloud.Thing{ID: database.ID, Name: database.Name, Value: "none"}
	check := func(c cloud, wanted program) error { return errors.Join(untrue(ready, []cloud{c}, wanted)...) }
	assert.NoError(t, check(cloud{things: []localcloud.Thing{database}}, program{"database": "rows"}))
	assert.NoError(t, check(cloud{byHand: map[string]bool{database.ID: true}}, nil))
	assert.ErrorContains(t, check(cloud{}, nil), "is not in the cloud")
	assert.ErrorContains(t, check(cloud{things: []localcloud.Thing{changed}}, nil), "its state says rows")
	assert.ErrorContains(t, check(cloud{things: []localcloud.Thing{database}}, program{"database": "more"}), "its program says more")
	assert.ErrorContains(t, check(cloud{things: []localcloud.Thing{database}}, program{"database": nil, "cache": nil}), "lacks the thing cache")
}

func TestASecretIsFoundInsideALongerEncodedText(t *testing.T) {
	for _, prefix := range []string{"", "a", "ab"} {
		header := base64.StdEncoding.EncodeToString([]byte(prefix + "deploy:hunter2-hunter2!"))
		assert.Len(t, secrets{marked: []string{"hunter2-hunter2"}, places: []place{{"a log", header}}}.shownTo(nil), 1)
	}
}

func TestASecretIsFoundInACompressedLogAndInTheArchive(t *testing.T) {
	var log bytes.Buffer
	zip := gzip.NewWriter(&log)
	_, _ = zip.Write([]byte(strings.Repeat("the token is hunter2-hunter2\n", 50)))
	require.NoError(t, zip.Close())
	require.NotContains(t, log.String(), "hunter2-hunter2")
	folder := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(folder, "0_team_0.gz"), log.Bytes(), 0o600))

	a := &Auditor{tenants: []Tenant{{Namespace: "team"}}, secrets: secrets{marked: []string{"hunter2-hunter2"}}}
	a.Search("a RunLog", `{"data":"`+base64.StdEncoding.EncodeToString(log.Bytes())+`"}`)
	require.NoError(t, a.SearchArchive(folder))
	assert.Len(t, a.secrets.shownTo(nil), 2)
}

func TestAForgottenThingIsExcusedUntilItIsImported(t *testing.T) {
	succeeded := holdfastv1.StackOperationStatus{Conditions: []metav1.Condition{{Type: holdfastv1.SucceededCondition, Status: metav1.ConditionTrue}}}
	all := operations{
		{Spec: holdfastv1.StackOperationSpec{Forget: []string{"localcloud_thing.database"}}},
		{Spec: holdfastv1.StackOperationSpec{Import: &holdfastv1.Import{Resource: "database"}}, Status: succeeded},
	}
	lostAfter := func(operations operations, namespace string) []error {
		return lost(cloud{things: []localcloud.Thing{database}, writes: []localcloud.Write{made}, forgotten: operations.forgotten(namespace)}, nil, nil)
	}
	assert.Empty(t, lostAfter(all[:1], ""))
	assert.Len(t, lostAfter(all[:1], "other"), 1)
	assert.Len(t, lostAfter(all, ""), 1)
}
