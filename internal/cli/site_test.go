package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/view/viewtest"
)

func TestWhyAndHistorySayWhereARunTookPlace(t *testing.T) {
	site := &holdfastv1.Site{Place: "Pod", Reason: "AccountNamed", Message: "In a pod, for a reason."}
	c := newCluster(t, viewtest.Stack("app", viewtest.Failing, func(s *pulumiv1.Stack, _ *contract.Record) {
		s.Status.Site, s.Status.History = site, []holdfastv1.Run{{Name: "new", Site: site}, {Name: "old"}}
	}))
	assert.Contains(t, c.expect(3, "why", "app"), "\n  Ran:     In a pod, for a reason.\n")
	assert.Contains(t, c.expect(3, "why", "app", "-o", "json"), `"AccountNamed"`)
	assert.Regexp(t, `WHERE\nnew +Pod \(AccountNamed\)\nold `, c.expect(0, "history", "app"))
}
