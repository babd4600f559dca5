// Package chaos changes a graph of stacks while it kills Holdfast's processes and
// restores its stores, and then audits the cloud's own log. The flags' defaults are the short form.
package chaos

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/devenv"
	"holdfast.dev/holdfast/internal/ledger"
	"holdfast.dev/holdfast/tests/harness"
	"holdfast.dev/holdfast/tests/localcloud"
)

var (
	// The default deletes a stack and cuts a create short within its few rounds.
	seed   = flag.Uint64("seed", 113, "Decides the graph, the changes and the kills.")
	stacks = flag.Int("stacks", 4, "How many stacks exist at any time.")
	kills  = flag.Int("kills", 5, "How many kills there are.")
)

const (
	// writeTime is how long the cloud takes over each write, so that kills find some in flight.
	writeTime = time.Second
	// longestLull ends the wait for a write in a round that may cause none.
	longestLull = 25 * time.Second
)

func TestMain(m *testing.M) { harness.MainWithKMS(m) }

// trial is one run of a plan.
type trial struct {
	*harness.World
	*plan
	t   *testing.T
	aws *harness.Moto
	s3  string
	// reported holds the thing of each interrupted create in an orphan record.
	reported []string
	approved []string
	// lost holds the names of the snapshots' Secrets that the test has deleted.
	lost []string
	// undestroyed names the stacks whose records could not be finished without those snapshots. Their states must still be whole.
	undestroyed []string
	// settledAt holds when each object's creates were last settled, and settled counts those requests.
	settledAt                    map[string]time.Time
	settled                      int
	killed, killedBusy, restored int
}

func TestChaos(t *testing.T) {
	t.Logf("seed %d, %d stacks, %d kills", *seed, *stacks, *kills)
	c := &trial{World: harness.Isolated(t, devenv.Options{ControllerArgs: []string{"--sweep-interval=3s", "--snapshot-grace=5s"}}), plan: newPlan(*seed, *stacks, *kills), t: t}
	c.aws, c.settledAt = harness.StartMoto(t), map[string]time.Time{}
	c.s3 = c.aws.Bucket("state")
	for _, op := range []localcloud.Op{localcloud.Create, localcloud.Update, localcloud.Delete} {
		c.Cloud.Delay(op, "", writeTime)
	}

	began := time.Now()
	for _, r := range c.rounds {
		putBack := c.backUp(r.restore)
		c.change(r)
		c.awaitWrite()
		time.Sleep(r.pause)
		for _, v := range r.victims {
			c.kill(v)
		}
		putBack()
		c.settleHeld()
		require.NoError(t, c.Audit())
	}
	calm := time.Now()
	c.converge()
	t.Logf("%d kills in %s, %d of them with runners at work, and %d restores; converged %s after the last",
		c.killed, calm.Sub(began).Round(time.Second), c.killedBusy, c.restored, time.Since(calm).Round(time.Second))
	c.t.Logf("%d plans waited for approval, and %d requests settled interrupted creates", len(c.approved), c.settled)
	c.audit()
}

func (c *trial) backend(s stack) string {
	if s.onS3 {
		return c.s3
	}
	return "file://" + c.StateDir(c.Namespace)
}

func (c *trial) change(r round) {
	for _, name := range r.remove {
		c.Delete(object(name))
	}
	for _, s := range slices.Concat(r.edit, r.create) {
		c.Revise(object(s.name), s.things())
	}
	for _, s := range r.create {
		var needs []holdfastv1.Dependency
		for _, parent := range s.prerequisites {
			needs = append(needs, holdfastv1.Dependency{Kind: map[bool]holdfastv1.KindName{false: "Stack", true: "Terraform"}[stack{name: parent}.isTerraform()], Name: parent})
		}
		if s.isTerraform() {
			c.Terraform(s.name, "", func(spec *terraformv1.TerraformSpec) {
				if spec.DependsOn, spec.RetryInterval = needs, ""; s.onS3 {
					c.UseS3(c.aws, "state", s.name+".tfstate")(spec)
				}
			})
			continue
		}
		c.Stack(s.name, func(spec *pulumiv1.StackSpec) {
			if s.onS3 {
				spec.Backend = c.s3
				c.aws.Use(spec)
			}
			for _, parent := range needs {
				spec.Prerequisites = append(spec.Prerequisites, pulumiv1.PrerequisiteRef{Kind: parent.Kind, Name: parent.Name})
			}
		})
	}
}

// awaitWrite paces the kills by the work. On a slow machine, kills paced by the
// clock would leave no time for an engine to start, and so prove nothing.
func (c *trial) awaitWrite() {
	before, since := len(c.Cloud.Writes()), time.Now()
	c.Await("a write", func() error {
		return harness.Unless(len(c.Cloud.Writes()) > before || time.Since(since) > longestLull, "there is none")
	})
}

func (c *trial) kill(v victim) {
	runners := len(c.Runners(c.Worker))
	c.killed, c.killedBusy = c.killed+1, c.killedBusy+min(runners, 1)
	c.t.Logf("kill %d: %s, with %d runners at work, after %d writes", c.killed, v, runners, len(c.Cloud.Writes()))
	process := map[victim]*devenv.Process{controller: c.Controller, temporal: c.Temporal, worker: c.Worker, container: c.Worker}[v]
	if v == container {
		c.KillContainer(process)
	} else {
		c.Kill(process)
	}
	c.Revive(process)
}

// converge waits until every stack is as the plan left it, and nothing else remains.
func (c *trial) converge() {
	// Dependents come later, and go first.
	for _, s := range slices.Backward(c.removed) {
		c.Await(s.name+" to be gone", func() error {
			left, err := c.Exists(object(s.name))
			c.forgetOrphans()
			return errors.Join(err, harness.Unless(!left, "it is still there"))
		})
	}
	for _, s := range c.live {
		status := c.AwaitStatus(object(s.name), "to be ready at "+s.value(), func(status harness.Status) bool {
			c.approve(s, status)
			c.settle(object(s.name), status)
			revision := fmt.Sprint(s.version)
			if s.isTerraform() {
				revision = harness.RevisionOf(map[string]string{"main.tf": s.things().Module()})
			}
			return status.Ready() && len(status.History) > 0 && status.History[0].Revision == revision
		})
		assert.Empty(c.t, status.InterruptedCreates)
		for _, run := range status.History {
			// What a kill leaves of a plan is planned again, which ends that plan's run. So does the loss of a snapshot that it is about to read.
			excused := run.Operation == "resolve" || strings.HasPrefix(run.Message, "The plan is no longer") ||
				slices.ContainsFunc(c.lost, func(secret string) bool { return strings.Contains(run.Message, "/"+secret+" is gone") })
			assert.True(c.t, run.Outcome == "succeeded" || excused, "a kill is no failure of %s: %s", s.name, run.Message)
		}
	}
	for _, s := range c.removed {
		c.expireLedger(object(s.name))
		c.AwaitNoTrace(object(s.name))
	}
	c.Await("the scratch folders to go", func() error { return harness.Unless(len(c.Scratch(c.Worker)) == 0, "%v", c.Scratch(c.Worker)) })
}

// expireLedger lets the day pass for which a deleted stack's ledger is kept if a kill cut one of its runs short.
func (c *trial) expireLedger(name string) {
	for _, secret := range c.Kept(name) {
		uid, isLedger := strings.CutPrefix(secret, ledger.Name(contract.ObjectRef{}))
		if !isLedger {
			continue
		}
		err := (&ledger.Store{Client: c.Client, Namespace: devenv.Namespace}).Update(c.t.Context(), contract.ObjectRef{UID: uid}, func(l *ledger.Ledger) error {
			if slices.ContainsFunc(l.Attempts, func(a ledger.Attempt) bool { return !a.Orderly }) {
				l.ClosedAt = time.Now().Add(-24 * time.Hour)
			}
			return nil
		})
		if !errors.Is(err, ledger.ErrClosed) {
			require.NoError(c.t, client.IgnoreNotFound(err))
		}
	}
}

// approve stands in for the person that a plan may wait for after a restore.
func (c *trial) approve(s stack, status harness.Status) {
	if plan := status.Plan; plan != nil && plan.Pending != "" && !slices.Contains(c.approved, plan.Pending) {
		c.approved = append(c.approved, plan.Pending)
		c.Annotate(object(s.name), holdfastv1.ApproveAnnotation, plan.Pending)
	}
}

// settle stands in for the person that an interrupted create waits for. A kill may lose a request's one try, so it is made again after a while.
func (c *trial) settle(name string, status harness.Status) {
	if status.Held() && time.Since(c.settledAt[name]) > 10*time.Second {
		c.settledAt[name], c.settled = time.Now(), c.settled+1
		c.removeUndeclared(status)
		c.Settle(name, status.InterruptedCreates)
	}
}

// removeUndeclared deletes by hand what could not be imported because an edit has since dropped it from the module.
func (c *trial) removeUndeclared(status harness.Status) {
	for _, create := range status.InterruptedCreates {
		refusal := fmt.Sprintf("%q does not exist in the configuration", create.Resource)
		if thing, found := c.LookFor(create); found && len(status.History) > 0 && strings.Contains(status.History[0].Message, refusal) {
			c.Cloud.Remove(thing.Name)
		}
	}
}

func (c *trial) settleHeld() {
	for _, live := range c.Objects() {
		var stored struct{ Status harness.Status }
		if json.Unmarshal(harness.JSON(live.Object).Raw, &stored) == nil && live.GetDeletionTimestamp() == nil {
			c.settle(object(live.GetName()), stored.Status)
		}
	}
}

// forgetOrphans notes what each record reports, finishes it if it has a state to destroy, and forgets it so that its snapshots can go.
func (c *trial) forgetOrphans() {
	for _, record := range c.Orphans() {
		c.note(record.Spec.InterruptedCreates)
		// Kills, or a restore of its status, can leave an object without proof that it made what its state holds.
		if record.Spec.Reason == "MayNeverHaveDeployed" || record.Spec.Reason == "NeverApplied" {
			said, _ := c.Try("holdfast", "orphans", "destroy", "--yes", record.Name) // It reports an error if creates remain. The audit judges.
			if c.t.Log(said); strings.Contains(said, "Nothing was retained") && len(c.lost) > 0 {
				c.undestroyed = append(c.undestroyed, record.Spec.Object.Name)
			}
		} else {
			assert.Contains(c.t, []string{"InterruptedCreates", "StateBehind"}, record.Spec.Reason, record.Spec.Message)
		}
		require.NoError(c.t, client.IgnoreNotFound(c.Client.Delete(c.t.Context(), &record)))
	}
}

func (c *trial) note(creates []holdfastv1.InterruptedCreate) {
	for _, create := range creates {
		c.reported = append(c.reported, create.Resource[strings.LastIndexAny(create.Resource, ":.")+1:])
	}
}

func (c *trial) audit() {
	writes, things := c.Cloud.Writes(), c.Cloud.Things()
	runs := spans(writes)
	assert.Empty(c.t, overlaps(runs))
	assert.Empty(c.t, c.Locks())

	var inState []string
	for _, s := range c.live {
		ids := c.state(s)
		inState = append(inState, ids...)
		wanted, actual := map[string]any{}, map[string]any{}
		for name := range s.things() {
			wanted[name] = s.value()
		}
		for _, thing := range things {
			if slices.Contains(ids, thing.ID) {
				actual[thing.Name] = thing.Value
			}
		}
		assert.Equal(c.t, wanted, actual, "what the state of %s points at", s.name)
		assert.Len(c.t, ids, len(wanted))
	}
	for _, s := range c.removed {
		if slices.Contains(c.undestroyed, s.name) {
			inState = append(inState, c.state(s)...)
		}
	}
	assert.Empty(c.t, unaccounted(things, inState, c.reported))

	cut := slices.DeleteFunc(slices.Clone(writes), func(write localcloud.Write) bool { return write.Error == "" })
	c.t.Logf("%d stacks made and %d deleted; %d engine runs made %d writes, of which %d were cut short",
		len(c.live)+len(c.removed), len(c.removed), len(runs), len(writes), len(cut))
	c.t.Logf("%d things in state and %d outside it; %d interrupted creates reported", len(inState), len(things)-len(inState), len(c.reported))
}

// state lists the ids of the things in a stack's state, read without Holdfast.
func (c *trial) state(s stack) (ids []string) {
	if s.isTerraform() {
		return c.terraformState(s)
	}
	export := c.Command("pulumi", "stack", "export", "--stack", "organization/"+s.name+"/dev")
	export.Env = slices.Concat(export.Env, c.aws.Environ(), []string{"PULUMI_BACKEND_URL=" + c.backend(s), "PULUMI_CONFIG_PASSPHRASE="})
	export.Dir = c.t.TempDir()
	var complaint strings.Builder
	export.Stderr = &complaint
	output, err := export.Output()
	require.NoError(c.t, err, complaint.String())
	var exported struct {
		Deployment struct {
			Resources []struct{ Type, ID string }
		}
	}
	require.NoError(c.t, json.Unmarshal(output, &exported))
	for _, resource := range exported.Deployment.Resources {
		if resource.Type == harness.ThingType {
			ids = append(ids, resource.ID)
		}
	}
	return ids
}

func (c *trial) terraformState(s stack) (ids []string) {
	var text string
	if s.onS3 {
		text = c.aws.S3(http.MethodGet, "state/"+s.name+".tfstate", "")
	} else {
		text = c.State("tfstate-default-" + s.name)
	}
	var state struct {
		Resources []struct {
			Instances []struct{ Attributes struct{ ID string } }
		}
	}
	require.NoError(c.t, json.Unmarshal([]byte(text), &state))
	for _, resource := range state.Resources {
		for _, instance := range resource.Instances {
			ids = append(ids, instance.Attributes.ID)
		}
	}
	return ids
}
