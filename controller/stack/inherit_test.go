package stack

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"holdfast.dev/holdfast/internal/contract"
)

const succeededUp = "lastUpdate: {generation: 3, reconcileRequest: r, type: up, state: succeeded, lastAttemptedCommit: abc, lastSuccessfulCommit: abc}\n"

func TestInherit(t *testing.T) {
	type inherited struct{ deployed, confirmed, settled, destroyed bool }
	for name, test := range map[string]struct {
		spec, status string
		deleting     bool
		want         inherited
	}{
		"new":                     {},
		"succeeded":               {status: succeededUp, want: inherited{deployed: true, confirmed: true, settled: true}},
		"update in flight":        {status: succeededUp + "currentUpdate: {name: x}", want: inherited{deployed: true, confirmed: true}},
		"first update in flight":  {status: "currentUpdate: {name: x}", want: inherited{deployed: true}},
		"never succeeded":         {status: "lastUpdate: {type: up, state: failed}", want: inherited{deployed: true}},
		"failed after a success":  {status: "lastUpdate: {type: up, state: failed, lastSuccessfulCommit: abc}", want: inherited{deployed: true, confirmed: true}},
		"only previewed":          {spec: "preview: true", status: "lastUpdate: {type: preview, state: succeeded}", want: inherited{settled: true}},
		"preview just turned on":  {spec: "preview: true", status: succeededUp, want: inherited{deployed: true, confirmed: true}},
		"preview just turned off": {status: "lastUpdate: {type: preview, state: succeeded}", want: inherited{deployed: true, confirmed: true}},
		"deleted after an up":     {status: succeededUp, deleting: true, want: inherited{deployed: true, confirmed: true, settled: true}},
		"destroy failed":          {status: "lastUpdate: {type: destroy, state: failed}", deleting: true, want: inherited{deployed: true}},
		"destroyed":               {status: "lastUpdate: {type: destroy, state: succeeded}", deleting: true, want: inherited{deployed: true, confirmed: true, destroyed: true}},
		// It may have had targets, and it ran before the deletion.
		"deleted after a destroy by template": {
			spec: "updateTemplate: {spec: {type: destroy, target: [a]}}", status: "lastUpdate: {type: destroy, state: succeeded}", deleting: true,
			want: inherited{deployed: true, confirmed: true, settled: true},
		},
		"deletion's destroy had targets": {
			spec: "updateTemplate: {spec: {target: [a]}}", status: "lastUpdate: {type: destroy, state: succeeded}", deleting: true,
			want: inherited{deployed: true, confirmed: true, settled: true},
		},
	} {
		a := stackOf(t, program+test.spec, test.status)
		if test.deleting {
			a.stack.DeletionTimestamp = new(metav1.Now())
		}
		r := a.Inherit()
		assert.Equal(t, test.want, inherited{r.Deployed != nil, r.Deployed != nil && r.Deployed.Confirmed, r.Reconciled != nil, r.Destroyed}, name)
	}
}

func TestInheritedSuccessCoversOnlyWhatItRan(t *testing.T) {
	record := stackOf(t, program+"prerequisites: [{name: network}]", succeededUp+"projectInfo: {name: shop, runtime: go}").Inherit()
	require.NotNil(t, record.Reconciled)
	request := contract.ReconcileRequest{Own: "r"}
	for change, want := range map[contract.Change]bool{
		{Key: "k", Generation: 3, Revision: "abc", Request: request}: true,
		{Key: "k", Generation: 4, Revision: "abc", Request: request}: false,
		{Key: "k", Generation: 3, Revision: "def", Request: request}: false,
		{Key: "k", Generation: 3, Revision: "abc"}:                   false,
	} {
		assert.Equal(t, want, record.Reconciled.Change.Equivalent(change), "%+v", change)
	}
	assert.Equal(t, "shop", record.Deployed.Identity.Project)
	assert.Equal(t, []contract.ObjectRef{{Kind: "Stack", Namespace: "team", Name: "network"}}, record.Deployed.Prerequisites)
}
