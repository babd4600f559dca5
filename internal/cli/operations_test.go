package cli

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/url"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	clienttesting "k8s.io/client-go/testing"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/view/operationview"
	"holdfast.dev/holdfast/internal/view/viewtest"
)

// operationGoes names each new StackOperation "op", and has it take on these statuses. It returns the one last created.
func (c *cluster) operationGoes(statuses ...holdfastv1.StackOperationStatus) *holdfastv1.StackOperation {
	created := &holdfastv1.StackOperation{}
	c.PrependReactor("create", operationview.Resource.Resource, func(action clienttesting.Action) (bool, runtime.Object, error) {
		raw := action.(clienttesting.CreateAction).GetObject().(*unstructured.Unstructured)
		raw.SetName("op")
		*created = holdfastv1.StackOperation{}
		return true, raw, runtime.DefaultUnstructuredConverter.FromUnstructured(raw.Object, created)
	})
	c.PrependReactor("get", operationview.Resource.Resource, func(clienttesting.Action) (bool, runtime.Object, error) {
		return true, viewtest.Unstructured(c.t, created), nil
	})
	c.PrependWatchReactor(operationview.Resource.Resource, func(clienttesting.Action) (bool, watch.Interface, error) {
		watcher := watch.NewRaceFreeFake()
		for _, status := range statuses {
			version := created.DeepCopy()
			version.Status = status
			watcher.Modify(viewtest.Unstructured(c.t, version))
		}
		return true, watcher, nil
	})
	return created
}

func standing(status holdfastv1.StackOperationStatus, succeeded metav1.ConditionStatus, reason, message string) holdfastv1.StackOperationStatus {
	status.Conditions = []metav1.Condition{{Type: holdfastv1.SucceededCondition, Status: succeeded, Reason: reason, Message: message}}
	return status
}

// answersQueries has the controller answer every StackQuery at once.
func (c *cluster) answersQueries(answer holdfastv1.StackQueryStatus) {
	c.PrependReactor("create", "stackqueries", func(clienttesting.Action) (bool, runtime.Object, error) {
		return true, viewtest.Unstructured(c.t, &holdfastv1.StackQuery{Status: answer}), nil
	})
}

func textOfPlan(id, text string) *corev1.ConfigMap {
	return &corev1.ConfigMap{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}, ObjectMeta: metav1.ObjectMeta{Namespace: viewtest.Namespace, Name: "text"},
		Data: map[string]string{holdfastv1.PlanIDKey: id, holdfastv1.PlanKey: text},
	}
}

func TestEachCommandCreatesItsOperationForThatVeryObject(t *testing.T) {
	for line, want := range map[string]holdfastv1.StackOperationSpec{
		"replace app a b --yes":              {Replace: []string{"a", "b"}},
		"forget app a --yes":                 {Forget: []string{"a"}},
		"import app a id --type t":           {Import: &holdfastv1.Import{Resource: "a", ID: "id", Type: "t"}},
		"move app a b":                       {Move: &holdfastv1.Move{From: "a", To: "b"}},
		"refresh app":                        {Refresh: true},
		"update app --target a,1 --target b": {Targets: []string{"a,1", "b"}},
	} {
		c := newCluster(t, viewtest.Stack("app", viewtest.Failing))
		created := c.operationGoes()
		assert.Contains(t, c.expect(0, append(strings.Fields(line), "--timeout=0")...), "kubectl describe stackoperation/op -n team")
		want.StackRef = holdfastv1.StackRef{Kind: "Stack", Name: "app", UID: "uid"}
		assert.Equal(t, want, created.Spec, line)
		owners := []metav1.OwnerReference{{APIVersion: "pulumi.com/v1", Kind: "Stack", Name: "app", UID: "uid"}}
		if want.Forget != nil {
			owners = nil // Or a deletion in the foreground would withdraw it, and then destroy what it is to save.
		}
		assert.Equal(t, owners, created.OwnerReferences, line)
	}
}

func TestACreateWithNoAnswerWarnsOfASecondOperation(t *testing.T) {
	const warning = "`kubectl get stackoperations -n team` before you run this again"
	for _, lost := range []error{&url.Error{Op: "Post", Err: io.EOF}, context.Canceled, apierrors.NewTimeoutError("slow", 0)} {
		c := newCluster(t, viewtest.Stack("app", viewtest.Ready))
		c.Refuse("stackoperations", lost)
		assert.Contains(t, c.expect(1, "replace", "app", "a", "--yes"), warning)
	}
	c := newCluster(t, viewtest.Stack("app", viewtest.Ready))
	c.Refuse("stackoperations", apierrors.NewForbidden(operationview.Resource.GroupResource(), "", errors.New("no")))
	assert.NotContains(t, c.expect(1, "replace", "app", "a", "--yes"), warning)
}

func TestAnOperationThatIsWrongOrNotConfirmedIsNotCreated(t *testing.T) {
	cloudFormation := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "cloudformation.contrib.fluxcd.io/v1alpha1", "kind": "CloudFormationStack",
		"metadata": map[string]any{"namespace": viewtest.Namespace, "name": "aws"},
	}}
	c := newCluster(t, viewtest.Stack("app", viewtest.Ready), cloudFormation)
	for want, args := range map[string][]string{
		"missing ADDRESS;":                     {"replace", "app"},
		"an address is empty":                  {"move", "app", "a", " "},
		"the id to import is empty":            {"import", "app", "a", ""},
		`"target" not set`:                     {"update", "app"},
		`CloudFormationStack cannot do "move"`: {"move", "aws", "a", "b"},
		"any data in them lost: a.":            {"replace", "app", "a"},
		"give --yes":                           {"forget", "app", "a"},
	} {
		assert.Contains(t, c.expect(1, args...), want)
	}
	assert.Empty(t, c.Writes())
}

func TestCancelNamesTheOperationThatItEnds(t *testing.T) {
	key := contract.OperationKey{Name: "op"}
	c := newCluster(t, viewtest.Stack("app", viewtest.Ready, func(_ *pulumiv1.Stack, r *contract.Record) {
		r.Operation = &contract.ActiveOperation{OperationKey: key}
	}))
	c.ThenBecomes(viewtest.Stack("app", viewtest.Ready, func(_ *pulumiv1.Stack, r *contract.Record) {
		r.Handled.Cancel, r.EndedOperations = viewtest.Token, []contract.EndedOperation{{OperationKey: key, Outcome: contract.Cancelled}}
	}))
	assert.Contains(t, c.expect(0, "cancel", "app"), "the StackOperation op is cancelled.")
}

func TestAnOperationIsFollowedThroughItsApproval(t *testing.T) {
	c := newCluster(t, textOfPlan("plan-1", "forget a"), viewtest.Stack("app", viewtest.Failing, func(s *pulumiv1.Stack, _ *contract.Record) {
		s.Status.Plan = &holdfastv1.Plan{ID: "plan-1", Pending: "plan-1", ConfigMap: "text", StackOperation: "op"}
	}))
	planned := holdfastv1.StackOperationStatus{PlanID: "plan-1", PlanRun: "app-1", StateBackup: "backup-1"}
	c.operationGoes(
		standing(holdfastv1.StackOperationStatus{}, metav1.ConditionUnknown, holdfastv1.OperationQueued, "It waits for \x1b[2Jolder."),
		standing(planned, metav1.ConditionUnknown, holdfastv1.OperationAwaitingApproval, "It waits."),
		standing(planned, metav1.ConditionTrue, holdfastv1.OperationDone, "It is done."),
	)
	output := c.expect(0, "forget", "app", "a", "--yes")
	assert.Regexp(t, `(?s)Queued: It waits for older.*forget a.*holdfast approve stack/app plan-1 -n team.*op: It is done.*backup-1`, output)
	assert.Equal(t, []string{"create"}, c.Writes(), "--yes approves nothing")
	assert.Regexp(t, `For: +the StackOperation op\n`, c.expect(0, "plan", "app"), "an approver is told whose plan it is")

	output = c.expect(0, "forget", "app", "a", "--yes", "-o", "json")
	var shown shownOperation
	_, document, _ := strings.Cut(output, "{")
	require.NoError(t, json.Unmarshal([]byte("{"+document), &shown))
	assert.Equal(t, metav1.ConditionTrue, shown.Succeeded)
	assert.Equal(t, "forget a", shown.Plan.Text)
}

func TestASpentPlanComesFromTheArchiveAndAFailureNamesItsLog(t *testing.T) {
	c := newCluster(t, textOfPlan("plan-1", "update a"), viewtest.Stack("app", viewtest.Ready))
	ran := holdfastv1.StackOperationStatus{PlanID: "plan-1", PlanRun: "app-1", Run: "app-2"}
	c.operationGoes(standing(ran, metav1.ConditionFalse, holdfastv1.OperationFailed, "Quota exceeded."))
	var archived holdfastv1.StackQueryStatus
	require.NoError(t, json.Unmarshal([]byte(`{"result": "Answered", "runs": [{}], "plan": {"id": "plan-1", "configMap": "text"}}`), &archived))
	c.answersQueries(archived)
	assert.Regexp(t, `(?s)update a.*Failed: Quota exceeded.*holdfast logs stack/app --run app-2 -n team`, c.expect(1, "refresh", "app"))

	c.answersQueries(holdfastv1.StackQueryStatus{Result: holdfastv1.QueryNoArchive})
	assert.Regexp(t, `(?s)plan-1 cannot be shown.*no archive.*Quota exceeded`, c.expect(1, "refresh", "app"))
}

func TestAnOperationThatIsLeftSaysHowToWithdrawIt(t *testing.T) {
	c := newCluster(t, viewtest.Stack("app", viewtest.Running))
	c.operationGoes()
	assert.Contains(t, c.expect(4, "refresh", "app", "--timeout=1ms"), "kubectl delete stackoperation/op -n team")

	c.PrependReactor("get", operationview.Resource.Resource, func(clienttesting.Action) (bool, runtime.Object, error) {
		return true, nil, apierrors.NewForbidden(operationview.Resource.GroupResource(), "op", errors.New("cannot get resource"))
	})
	assert.Regexp(t, `(?s)op stands.*stackoperations.*cannot get.*ask an administrator`, c.expect(1, "refresh", "app"))
}

func TestAnOperationWaitsForASuspendedObject(t *testing.T) {
	c := newCluster(t, viewtest.Stack("app", viewtest.Ready, func(s *pulumiv1.Stack, _ *contract.Record) { s.Spec.Suspend = true }))
	c.operationGoes(
		standing(holdfastv1.StackOperationStatus{}, metav1.ConditionUnknown, string(contract.ReasonSuspended), "It is suspended."),
		standing(holdfastv1.StackOperationStatus{}, metav1.ConditionTrue, holdfastv1.OperationDone, "It is done."),
	)
	assert.Contains(t, c.expect(0, "move", "app", "a", "b"), "holdfast resume stack/app -n team")
}

func TestAddressesComplete(t *testing.T) {
	c := newCluster(t, viewtest.Stack("app", viewtest.Failing))
	c.answersQueries(holdfastv1.StackQueryStatus{
		Result: holdfastv1.QueryAnswered, Addresses: []string{"a.x", `a.y["k"]`, "a.z[[secret]]", "a.\x1b[2J", "a.t\tab", "b.x"},
	})
	offered := func(args ...string) string {
		names, _, _ := strings.Cut(c.expect(0, append([]string{"__complete"}, args...)...), ":4\n")
		return names
	}
	assert.Equal(t, "app\n", offered("replace", ""))
	assert.Equal(t, "a.x\na.y[\"k\"]\n", offered("replace", "app", "a"))
	assert.Equal(t, "a.y[\"k\"]\n", offered("forget", "app", "a.x", "a"))
	assert.Equal(t, "a.y[\"k\"]\n", offered("update", "app", "--target", "a.x", "--target", "a"))
	assert.Equal(t, "b.x\n", offered("move", "app", "b"))
	assert.Empty(t, offered("move", "app", "a.x", ""))
	c.Refuse("stackqueries", errors.New("refused"))
	assert.Empty(t, offered("replace", "app", ""))
}

func TestBashIsGivenEveryMatchEscaped(t *testing.T) {
	bash := exec.CommandContext(t.Context(), "bash", "--norc")
	bash.Stdin = strings.NewReader(newCluster(t).expect(0, "completion", "bash") + `
		completions=('a["x"]' 'a$b') cur=a
		__holdfast_handle_standard_completion_case
		printf '%s ' "${COMPREPLY[@]}"`)
	output, err := bash.Output()
	require.NoError(t, err)
	assert.Equal(t, `a\[\"x\"\] a\$b `, string(output))
}
