package waitview_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/view"
	"holdfast.dev/holdfast/internal/view/viewtest"
	"holdfast.dev/holdfast/internal/view/waitview"
)

func TestWhatCountsAsStuck(t *testing.T) {
	prerequisite := func(names ...string) contract.Status {
		return viewtest.WaitingFor(contract.ReasonPrerequisite, names...)
	}
	dependent := viewtest.WaitingFor(contract.ReasonDependents, "b")
	edited := func(s *pulumiv1.Stack, _ *contract.Record) {
		s.Generation, s.CreationTimestamp = 2, metav1.NewTime(viewtest.Now)
	}
	ignored := func(s *pulumiv1.Stack, _ *contract.Record) { s.Status.Conditions = nil }
	for name, test := range map[string]struct {
		objects []runtime.Object
		stuck   bool
	}{
		"ready":                         {[]runtime.Object{viewtest.Stack("a", viewtest.Ready)}, false},
		"running":                       {[]runtime.Object{viewtest.Stack("a", viewtest.Running)}, false},
		"just edited":                   {[]runtime.Object{viewtest.Stack("a", viewtest.Ready, edited)}, false},
		"never reported on":             {[]runtime.Object{viewtest.Stack("a", viewtest.Ready, ignored)}, true},
		"behind a run":                  {[]runtime.Object{viewtest.Stack("a", prerequisite("b")), viewtest.Stack("b", viewtest.Running)}, false},
		"behind a diamond":              {[]runtime.Object{viewtest.Stack("a", prerequisite("b", "c")), viewtest.Stack("b", prerequisite("c")), viewtest.Stack("c", viewtest.Running)}, false},
		"behind a failure":              {[]runtime.Object{viewtest.Stack("a", prerequisite("b")), viewtest.Stack("b", viewtest.Failing)}, true},
		"behind one that will not run":  {[]runtime.Object{viewtest.Stack("a", prerequisite("b")), viewtest.Stack("b", viewtest.Ready)}, true},
		"behind nothing that exists":    {[]runtime.Object{viewtest.Stack("a", prerequisite("b"))}, true},
		"in a cycle":                    {[]runtime.Object{viewtest.Stack("a", prerequisite("b")), viewtest.Stack("b", prerequisite("a"))}, true},
		"behind a destroy":              {[]runtime.Object{viewtest.Stack("a", dependent, viewtest.Deleting), viewtest.Stack("b", viewtest.Running, viewtest.Deleting)}, false},
		"behind a dependent that stays": {[]runtime.Object{viewtest.Stack("a", dependent, viewtest.Deleting), viewtest.Stack("b", viewtest.Ready)}, true},
	} {
		t.Run(name, func(t *testing.T) {
			c := viewtest.NewCluster(t, test.objects...)
			assert.Equal(t, test.stuck, waitview.Why(t.Context(), c.Reader(), c.Get("a")).Stuck)
			assert.Equal(t, test.stuck, waitview.Rows(t.Context(), c.Reader(), []*view.Object{c.Get("a")})[0].Stuck)
		})
	}
}

func TestSuggestions(t *testing.T) {
	on := func(name string, verb view.Verb) view.Action {
		return view.Action{Verb: verb, Object: viewtest.Ref(name)}
	}
	for name, test := range map[string]struct {
		objects []runtime.Object
		want    []view.Action
	}{
		"ready":   {[]runtime.Object{viewtest.Stack("a", viewtest.Ready)}, nil},
		"running": {[]runtime.Object{viewtest.Stack("a", viewtest.Running)}, []view.Action{on("a", view.Watch)}},
		"awaiting approval": {
			[]runtime.Object{viewtest.Stack("a", viewtest.WaitingFor(contract.ReasonAwaitingApproval), viewtest.Planned)},
			[]view.Action{on("a", view.ShowPlan), {Verb: view.Approve, Object: viewtest.Ref("a"), PlanID: "plan-abc"}},
		},
		"the root cause comes first": {
			[]runtime.Object{viewtest.Stack("a", viewtest.WaitingFor(contract.ReasonPrerequisite, "b"), viewtest.Interrupted("x")), viewtest.Stack("b", viewtest.Failing)},
			[]view.Action{on("b", view.ShowFailure), on("b", view.Retry), on("a", view.Resolve)},
		},
		"a missing prerequisite": {[]runtime.Object{viewtest.Stack("a", viewtest.WaitingFor(contract.ReasonPrerequisite, "b"))}, []view.Action{on("a", view.Edit)}},
		"a dependent that stays": {
			[]runtime.Object{viewtest.Stack("a", viewtest.WaitingFor(contract.ReasonDependents, "b"), viewtest.Deleting), viewtest.Stack("b", viewtest.Ready)},
			[]view.Action{on("b", view.Delete), on("a", view.ForceFinalize)},
		},
		"an orphaned dependent": {
			[]runtime.Object{viewtest.Stack("a", viewtest.WaitingFor(contract.ReasonDependents, "b"), viewtest.Deleting)},
			[]view.Action{on("b", view.ListOrphans), on("a", view.ForceFinalize)},
		},
		"no worker": {[]runtime.Object{viewtest.Stack("a", viewtest.Running, viewtest.Showing(viewtest.WaitingFor(contract.ReasonNoWorker)))}, []view.Action{{Verb: view.CheckPods}}},
	} {
		t.Run(name, func(t *testing.T) {
			c := viewtest.NewCluster(t, test.objects...)
			var actions []view.Action
			for _, suggestion := range waitview.Why(t.Context(), c.Reader(), c.Get("a")).Suggestions {
				actions = append(actions, suggestion.Action)
			}
			assert.Equal(t, test.want, actions)
		})
	}
}

func TestWhyTellsOfARefusalThatOnlyAnEventHas(t *testing.T) {
	for age, message := range map[time.Duration]string{time.Second: "request is too large", time.Hour: viewtest.Running.Message} {
		c := viewtest.NewCluster(t, viewtest.Stack("app", viewtest.Running), &corev1.Event{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Event"}, ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "app.1"},
			Message: "request is too large", LastTimestamp: metav1.NewTime(viewtest.Now.Add(-age)),
		})
		o := c.Get("app")
		assert.Equal(t, message, waitview.Why(t.Context(), c.Reader(), o).Message)
		assert.Empty(t, o.Annotations, "the caller's object is left alone")
	}
}

func TestWhyLeavesADestroyToTryTheDeployedCredentials(t *testing.T) {
	status := contract.Status{Phase: contract.PhaseStalled, Reason: contract.ReasonCredentialsChanged}
	c := viewtest.NewCluster(t, viewtest.Stack("a", status, viewtest.Deleting))
	assert.Empty(t, waitview.Why(t.Context(), c.Reader(), c.Get("a")).Suggestions)
}
