package stored

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/contract"
)

func TestAnOlderRecordsHistoryTellsOfResources(t *testing.T) {
	applied := func(revision string, changes contract.Counts) contract.Run {
		return contract.Run{Operation: contract.Apply, Outcome: contract.Succeeded, Revision: revision, Generation: 1, Message: changes.String()}
	}
	created, idle := applied("r1", contract.Counts{Create: 1}), applied("r1", contract.Counts{})
	for name, test := range map[string]struct {
		history  []contract.Run
		expected bool
	}{
		"it created":                      {[]contract.Run{created}, true},
		"it updated and deleted":          {[]contract.Run{applied("r1", contract.Counts{Update: 1, Delete: 2, Other: 1})}, true},
		"the same again changed nothing":  {[]contract.Run{idle, created}, true},
		"another program changed nothing": {[]contract.Run{applied("r2", contract.Counts{}), created}, false},
		"it only deleted":                 {[]contract.Run{applied("r1", contract.Counts{Delete: 1}), created}, false},
		"a failure came in between":       {[]contract.Run{idle, {Operation: contract.Apply, Outcome: contract.Failed, Revision: "r1", Generation: 1}, created}, false},
		"it never changed anything":       {[]contract.Run{idle}, false},
	} {
		text, err := json.Marshal(contract.Record{Format: 1, Deployed: &contract.Deployment{}, Reconciled: &contract.Reconciled{}, History: test.history})
		require.NoError(t, err)
		record, err := Record(text)
		require.NoError(t, err)
		assert.Equal(t, test.expected, record.Deployed.Populated, name)
	}
}

func TestAPlanWithAnOlderKindOfIDIsDroppedUnlessItsApplyHasBegun(t *testing.T) {
	for text, kept := range map[string]bool{
		`{"format":1,"plan":{"id":"plan-1","held":true}}`:                                false,
		`{"format":1,"plan":{"id":"plan-1","held":true,"approved":true}}`:                false,
		`{"format":1,"plan":{"id":"plan-1","held":true},"current":{"operation":"plan"}}`: false,
		`{"format":1,"plan":{"id":"plan-1","approved":true,"begun":true}}`:               true,
		`{"format":2,"plan":{"id":"plan-1","held":true,"fingerprint":"f"}}`:              true,
	} {
		record, err := Record([]byte(text))
		require.NoError(t, err)
		assert.Equal(t, kept, record.Plan != nil, text)
	}
}
