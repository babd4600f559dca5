package conformance

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/pulumiopts"
	"holdfast.dev/holdfast/internal/plandoc"
	"holdfast.dev/holdfast/tests/harness"
	"holdfast.dev/holdfast/tests/localcloud"
)

// pulumiChores carries out StackOperations on one stack, with the jobs that the runner would make.
type pulumiChores struct {
	*planner

	// files are the project as it is now.
	files map[string]string
	// seen is the observer of the latest job.
	seen *recordingObserver
}

type recordingObserver struct {
	stepObserver

	mu              sync.Mutex
	versions, ended []string
}

func (o *recordingObserver) Version(name, version string) {
	o.versions = append(o.versions, name+" "+version)
}

func (o *recordingObserver) Step(step engine.Step) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch name := step.Resource[strings.Index(step.Resource, " ")+1:]; {
	case step.Failed:
		o.ended = append(o.ended, step.Action+" "+name+" failed")
	case step.Done && !step.Planning && step.Action != "same":
		o.ended = append(o.ended, step.Action+" "+name)
	}
}

func newPulumiChores(p *planner) *pulumiChores {
	c := &pulumiChores{planner: p}
	p.program = func(int) map[string]string { return c.files }
	return c
}

func (c *pulumiChores) declare(resources object) {
	c.files = map[string]string{"Pulumi.yaml": jsonOf(object{
		"name": "app", "runtime": "yaml", "resources": resources, "outputs": object{"greeting": "hello"},
	})}
}

func (c *pulumiChores) inJob(edit func(*engine.Job), work func(engine.Engine)) {
	expected := expectNothing
	if c.deployed {
		expected = expectState
	}
	c.seen = &recordingObserver{}
	eng, _ := c.open(c.t, 0, expected, unlocking(), edit, func(job *engine.Job) { job.Observer = c.seen })
	defer eng.(engine.Closer).Close(c.t.Context())
	work(eng)
}

func (c *pulumiChores) update() (outcome engine.Outcome, err error) {
	c.inJob(func(*engine.Job) {}, func(eng engine.Engine) { outcome, err = eng.Apply(c.t.Context()) })
	c.deployed = true
	return outcome, err
}

// review plans an operation in a job of its own.
func (c *pulumiChores) review(op contract.StackOperation) (made planned, err error) {
	c.inJob(func(job *engine.Job) { job.StackOperation, job.PlanToApply, job.SavePlan = &op, true, true }, func(eng engine.Engine) {
		if made.Outcome, err = eng.Plan(c.t.Context()); err == nil {
			made.shown = *made.Document
		}
	})
	return made, err
}

func (c *pulumiChores) refusal(op contract.StackOperation) string {
	c.t.Helper()
	_, err := c.review(op)
	var problem *contract.Problem
	require.ErrorAs(c.t, err, &problem)
	require.Equal(c.t, contract.ReasonOperationRefused, problem.Reason, problem.Message)
	return problem.Message
}

// attempt plans an operation and applies it, in one job.
func (c *pulumiChores) attempt(op contract.StackOperation) (made planned, done engine.Outcome, err error) {
	c.inJob(func(job *engine.Job) { job.StackOperation, job.PlanToApply = &op, true }, func(eng engine.Engine) {
		if made.Outcome, err = eng.Plan(c.t.Context()); err == nil {
			made.shown = *made.Document
			done, err = eng.Apply(c.t.Context())
		}
	})
	return made, done, err
}

func (c *pulumiChores) do(op contract.StackOperation) (planned, engine.Outcome) {
	c.t.Helper()
	made, done, err := c.attempt(op)
	require.NoError(c.t, err)
	require.Equal(c.t, made.Changes, done.Changes)
	require.NotNil(c.t, done.State)
	return made, done
}

// reviewAndDo also checks that a plan leaves the state alone, and comes out the same in the job that applies it.
func (c *pulumiChores) reviewAndDo(op contract.StackOperation) (planned, engine.Outcome) {
	c.t.Helper()
	before := c.load()
	reviewed, err := c.review(op)
	require.NoError(c.t, err)
	require.Equal(c.t, before, c.load())
	made, done := c.do(op)
	require.False(c.t, made.Rejoined)
	require.Equal(c.t, reviewed.identity(), made.identity())
	return made, done
}

// repeat does what the attempt after a killed one would, if that had made its edit.
func (c *pulumiChores) repeat(op contract.StackOperation) {
	c.t.Helper()
	before := c.load()
	made, _ := c.do(op)
	assert.True(c.t, made.Rejoined, op)
	assert.Equal(c.t, before, c.load())
}

// writesSince lists what has been done to the cloud since it had seen that many writes.
func (c *pulumiChores) writesSince(earlier int) (writes []string) {
	for _, w := range c.cloud.Writes()[earlier:] {
		writes = append(writes, string(w.Op)+" "+w.Name)
	}
	return writes
}

// interruptCreates adds pending creates to the state, as a killed update leaves them.
func (c *pulumiChores) interruptCreates(names ...string) {
	var stored object
	require.NoError(c.t, json.Unmarshal([]byte(c.load()), &stored))
	var pending []object
	for _, name := range names {
		pending = append(pending, object{"type": "creating", "resource": object{"urn": pulumiURN(name), "type": pulumiThing, "custom": true}})
	}
	stored["checkpoint"].(object)["latest"].(object)["pending_operations"] = pending
	c.store(jsonOf(stored))
}

func pulumiDeclaration(name string, value any, options object) object {
	declaration := object{"type": pulumiThing, "properties": object{"name": name, "value": value}}
	if options != nil {
		declaration["options"] = options
	}
	return declaration
}

func asking(action contract.Action, addresses ...string) contract.StackOperation {
	return contract.StackOperation{Action: action, Addresses: addresses}
}

func askingImport(address, id string) contract.StackOperation {
	return contract.StackOperation{Action: contract.ActionImport, Addresses: []string{address}, ImportID: id}
}

func askingMove(from, to string) contract.StackOperation {
	return contract.StackOperation{Action: contract.ActionMove, Addresses: []string{from}, To: to}
}

func TestPulumiOperations(t *testing.T) {
	aws := harness.StartMoto(t)
	useEngines(t, aws)
	t.Run("updates of a failing stack", func(t *testing.T) { pulumiUpdatesOfAFailingStack(t, newPulumiChores(pulumiPlanner(t, aws))) })
	t.Run("edits of the state", func(t *testing.T) { pulumiEditsOfTheState(t, newPulumiChores(pulumiPlanner(t, aws))) })
	t.Run("imports of secrets", func(t *testing.T) { pulumiImportsOfSecrets(t, newPulumiChores(pulumiPlanner(t, aws))) })
	t.Run("on Pulumi Cloud", pulumiOperationsOnCloud)
}

func pulumiUpdatesOfAFailingStack(t *testing.T, c *pulumiChores) {
	const odd = "--odd, *one*"
	resources := object{
		"base": pulumiDeclaration("base", "1", nil), "user": pulumiDeclaration("user", "${base.id}", nil),
		"other": pulumiDeclaration("other", "1", nil),
	}
	c.declare(resources)
	first, err := c.update()
	require.NoError(t, err)
	assert.Equal(t, []string{pulumiURN("base"), pulumiURN("other"), pulumiURN("user")}, first.Managed.Addresses)
	assert.Equal(t, []string{"pulumi 3.277.0", "localcloud 0.1.0"}, c.seen.versions)

	// From here on a whole update would fail, and the spec has options of its own for every update.
	maps.Copy(resources, object{
		"other": pulumiDeclaration("other", "2", nil), "invalid": pulumiDeclaration("", "", nil),
		"held": pulumiDeclaration("held", "1", nil), odd: object{"type": "pulumi:index:Stash", "properties": object{"input": "${held}"}},
		"new": pulumiDeclaration("new", "1", nil), "needy": pulumiDeclaration("needy", "${new.id}", nil),
	})
	c.declare(resources)
	options := c.options.(pulumiopts.Options)
	options.Targets, options.Replace, options.ExpectNoChanges = []string{pulumiURN("other")}, []string{pulumiURN("other")}, true
	c.options = options

	writes := len(c.cloud.Writes())
	made, done := c.reviewAndDo(asking(contract.ActionReplace, "base"))
	assert.Equal(t, map[string]plandoc.Action{"base": plandoc.Replace, "user": plandoc.Update}, made.actions())
	assert.Equal(t, []string{"create base", "update user", "delete base"}, c.writesSince(writes))
	assert.Contains(t, string(made.StateBackup), pulumiURN("base"))
	assert.JSONEq(t, `"hello"`, string(done.Outputs["greeting"].Value))

	// One target refers to another as a whole, which the plan cannot yet give an id.
	writes = len(c.cloud.Writes())
	made, _ = c.do(asking(contract.ActionTargets, odd, "held", pulumiURN("other")))
	assert.Equal(t, map[string]plandoc.Action{odd: plandoc.Create, "held": plandoc.Create, "other": plandoc.Update}, made.actions())
	assert.ElementsMatch(t, []string{"create held", "update other"}, c.writesSince(writes))

	c.cloud.Fail(localcloud.Create, "new", "over quota")
	_, _, err = c.attempt(asking(contract.ActionTargets, "new"))
	require.ErrorContains(t, err, "over quota")
	assert.Equal(t, []string{"create new failed"}, c.seen.ended)

	assert.Contains(t, c.refusal(asking(contract.ActionReplace, "bsae")), pulumiURN("base"))
	assert.Contains(t, c.refusal(asking(contract.ActionTargets, "needy")), "needs "+pulumiURN("new"))
	c.declare(object{"invalid": resources["invalid"]})
	assert.Contains(t, c.refusal(asking(contract.ActionTargets, "base")), "also delete "+pulumiURN("user"))
	assert.Contains(t, c.refusal(asking(contract.ActionReplace, "other")), "no longer declares")
}

func pulumiEditsOfTheState(t *testing.T, c *pulumiChores) {
	const secret = "hush-value-71c3"
	resources := object{
		"west":   object{"type": "pulumi:providers:localcloud", "properties": object{"token": object{"fn::secret": secret}}},
		"parent": pulumiDeclaration("parent", "1", object{"provider": "${west}", "protect": true}),
		"child":  pulumiDeclaration("child", object{"fn::secret": secret}, object{"parent": "${parent}"}),
		"base":   pulumiDeclaration("base", "1", nil), "user": pulumiDeclaration("user", "${base.id}", nil),
	}
	c.declare(resources)

	// The stack does not exist yet, and nor does the provider that alone has the token.
	c.cloud.RequireToken(secret)
	parent, child := c.cloud.Add("parent", "1"), c.cloud.Add("child", secret)
	reviewed, err := c.review(askingImport("parent", parent.ID))
	require.NoError(t, err)
	assert.Empty(t, reviewed.StateBackup)
	made, done := c.do(askingImport("parent", parent.ID))
	assert.Equal(t, reviewed.identity(), made.identity())
	assert.JSONEq(t, `{"name":"parent","value":"1"}`, encode(t, made.change(t, "parent").After))
	assert.Equal(t, []string{pulumiURN("parent")}, done.Managed.Addresses)
	assert.Contains(t, c.load(), `"protect":true`)
	assert.NotContains(t, c.load(), secret)
	c.deployed = true
	c.cloud.RequireToken("")
	c.repeat(askingImport("parent", parent.ID))

	// Another provider may have another resource with the same id, as in a second region.
	reviewed, err = c.review(askingImport("base", parent.ID))
	require.NoError(t, err)
	assert.Contains(t, reviewed.ApprovalCause, pulumiURN("parent"))

	assert.Contains(t, c.refusal(askingImport("chlid", child.ID)), "Thing::child")
	assert.Contains(t, c.refusal(askingImport("child", "no-such-id")), "does not exist")
	made, _ = c.do(askingImport("child", child.ID))
	assert.Equal(t, plandoc.Secret, made.change(t, "child").After.Fields["value"].Kind)
	updated, err := c.update()
	require.NoError(t, err)
	assert.Equal(t, 2, updated.Changes.Create, "only base and user")
	assert.Zero(t, updated.Changes.Replace+updated.Changes.Delete)

	// No edit changes the cloud, needs the program or loses another resource's interrupted create.
	writes := len(c.cloud.Writes())
	c.files = map[string]string{"Pulumi.yaml": "name: app\nruntime: uninstallable"}
	made, _ = c.do(asking(contract.ActionForget, "base"))
	assert.Equal(t, map[string]plandoc.Action{"base": plandoc.Forget}, made.actions())
	require.Len(t, made.shown.Warnings, 1)
	assert.Equal(t, pulumiURN("user"), made.shown.Warnings[0].Address)

	c.interruptCreates("base", "lost")
	made, _ = c.reviewAndDo(askingMove("parent", "-renamed, too"))
	assert.Equal(t, pulumiURN("parent"), made.change(t, "-renamed, too").PreviousAddress)
	assert.Contains(t, string(made.StateBackup), pulumiURN("parent"))
	assert.NotContains(t, string(made.StateBackup)+c.load(), secret)
	c.repeat(askingMove("parent", "-renamed, too"))

	// For a refresh and an import Pulumi starts the language's host.
	c.declare(object{"broken": pulumiDeclaration("broken", "${nothing.id}", nil)})
	c.cloud.Tamper("child", "another secret")
	c.cloud.Tamper("parent", "2")
	c.cloud.Remove("user")
	made, _ = c.reviewAndDo(asking(contract.ActionRefresh))
	assert.Equal(t, map[string]plandoc.Action{"child": plandoc.Update, "-renamed, too": plandoc.Update, "user": plandoc.Forget}, made.actions())
	assert.Equal(t, "2", made.change(t, "-renamed, too").After.Fields["value"].Text)
	assert.Equal(t, plandoc.Secret, made.change(t, "child").After.Fields["value"].Kind)
	assert.True(t, made.change(t, "user").Vanished)
	assert.Contains(t, c.seen.ended, "forget user")

	_, done = c.do(askingImport("base", c.id("base")))
	assert.Equal(t, []contract.InterruptedCreate{{Resource: pulumiURN("lost"), Type: pulumiThing}}, done.State.Interrupted)

	forget := asking(contract.ActionForget, "-renamed, too", "child")
	locks := filepath.Join(strings.TrimPrefix(c.backend, "file://"), ".pulumi/locks/organization/app/dev")
	require.NoError(t, os.MkdirAll(locks, 0o700))
	held := jsonOf(object{"pid": 1, "username": "carl", "hostname": "laptop", "timestamp": time.Time{}})
	require.NoError(t, os.WriteFile(filepath.Join(locks, "held.json"), []byte(held), 0o600))
	_, _, err = c.attempt(forget)
	require.ErrorContains(t, err, "locked by carl@laptop")
	require.NoError(t, os.RemoveAll(locks))

	_, done = c.do(forget)
	assert.ElementsMatch(t, []string{"forget child", "forget -renamed, too"}, c.seen.ended)
	assert.Equal(t, []string{pulumiURN("base")}, done.Managed.Addresses)
	assert.Len(t, done.State.Interrupted, 1)
	assert.JSONEq(t, `"hello"`, string(done.Outputs["greeting"].Value))
	c.repeat(forget)
	assert.Contains(t, c.refusal(forget), "has no resource")
	assert.Empty(t, c.writesSince(writes))
}

func pulumiOperationsOnCloud(t *testing.T) {
	r := newCloudRig(t, nil)
	c := newPulumiChores(newPlanner(t, r.rig))
	c.installPlugin("0.1.0")
	c.declare(object{
		"base": pulumiDeclaration("base", "1", nil), "user": pulumiDeclaration("user", object{"fn::secret": "${base.id}"}, nil),
	})
	c.do(askingImport("base", c.cloud.Add("base", "1").ID))
	_, err := c.update()
	require.NoError(t, err)
	c.do(askingMove("user", "renamed"))
	_, done := c.do(asking(contract.ActionForget, "base"))
	assert.Equal(t, []string{pulumiURN("renamed")}, done.Managed.Addresses)
	assert.Equal(t, []string{"create user"}, c.writesSince(0))

	history := r.cloud.History(cloudStack)
	r.cloud.Abandon(cloudStack, "carl", time.Now())
	_, _, err = c.attempt(asking(contract.ActionForget, "renamed"))
	require.ErrorContains(t, err, "locked by carl")
	assert.Equal(t, slices.Concat(history, []string{"update running"}), r.cloud.History(cloudStack))
}
