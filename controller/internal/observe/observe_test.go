package observe_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"testing"

	fluxmeta "github.com/fluxcd/pkg/apis/meta"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
	"holdfast.dev/holdfast/controller/internal/controllertest"
	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/controller/internal/source"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
)

// withProgram reads the object, and gives it a source that needs no Flux.
func withProgram(f *controllertest.Fixture, ref contract.ObjectRef, program string) *object.Object {
	o := f.Live(ref)
	o.Spec.Source = source.Spec{Files: map[string][]byte{"main.tf": []byte(program)}}
	return o
}

func readsSecret(tf *terraformv1.Terraform) {
	tf.Spec.VarsFrom = make([]terraformv1.VarsReference, 1)
	tf.Spec.VarsFrom[0].Kind, tf.Spec.VarsFrom[0].Name = "Secret", "values"
}

func setSecret(t *testing.T, f *controllertest.Fixture, value string) {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: controllertest.Namespace, Name: "values"}}
	require.NoError(t, controllertest.Err(controllerutil.CreateOrUpdate(t.Context(), f.Cluster, secret, func() error {
		secret.Data = map[string][]byte{"size": []byte(value)}
		return nil
	})))
}

func TestWhatIsObserved(t *testing.T) {
	dependsOn := func(name string) func(*terraformv1.Terraform) {
		return func(tf *terraformv1.Terraform) { tf.Spec.DependsOn = []holdfastv1.Dependency{{Name: name}} }
	}
	for name, test := range map[string]struct {
		edit         func(*terraformv1.Terraform)
		problem      contract.Reason
		unmet, cycle string
		held         string
	}{
		"a plain object":             {edit: func(*terraformv1.Terraform) {}},
		"an invalid spec":            {edit: func(tf *terraformv1.Terraform) { tf.Spec.Interval = "soon" }, problem: contract.ReasonSpecInvalid},
		"a Secret that is missing":   {edit: readsSecret, problem: contract.ReasonSpecInvalid},
		"a pool that it may not use": {edit: func(tf *terraformv1.Terraform) { tf.Spec.WorkerPool = "gpu" }, problem: contract.ReasonSpecInvalid},
		"a prerequisite in another namespace": {problem: contract.ReasonAccessDenied, edit: func(tf *terraformv1.Terraform) {
			tf.Spec.DependsOn = []holdfastv1.Dependency{{Namespace: "other", Name: "base"}}
		}},
		"a prerequisite that is missing":     {edit: dependsOn("absent"), unmet: "does not exist"},
		"a prerequisite that has not run":    {edit: dependsOn("new"), unmet: "is not ready"},
		"a prerequisite that is going":       {edit: dependsOn("deleted"), unmet: "is being deleted"},
		"a prerequisite that needs this one": {edit: dependsOn("circular"), unmet: "is not ready", cycle: "app -> circular -> app"},
		"a first change under rollouts":      {edit: func(tf *terraformv1.Terraform) { tf.Spec.Rollout = &holdfastv1.RolloutOptIn{} }, held: "its first deployment"},
	} {
		t.Run(name, func(t *testing.T) {
			f := controllertest.New(t)
			f.Create("new")
			f.Create("circular", dependsOn("app"))
			f.Delete(f.Create("deleted"), nil)
			ref := f.Create("app", test.edit)
			desired := f.Observe(withProgram(f, ref, "v1"))

			assert.Equal(t, test.problem, ptr.Deref(desired.Problem, contract.Problem{}).Reason, desired.Problem)
			if test.problem == "" {
				assert.Subset(t, f.SecretsOf(ref), desired.Change.Snapshots())
			} else {
				assert.Zero(t, desired.Change, "nothing may run from a part of a spec")
			}
			var first contract.Prerequisite
			if len(desired.Prerequisites) > 0 {
				first = desired.Prerequisites[0]
			}
			assert.Equal(t, test.unmet, first.Unmet)
			assert.Equal(t, test.cycle, first.Cycle)
			assert.Equal(t, test.held, desired.Promotion.Held)
		})
	}
}

func TestWhichEditsAreSignalledAndWhichStartARun(t *testing.T) {
	for name, test := range map[string]struct {
		edit            func(*terraformv1.Terraform)
		secret, program string
		signals, runs   bool
	}{
		"nothing":         {},
		"a label":         {edit: func(tf *terraformv1.Terraform) { tf.Labels = map[string]string{"tier": "web"} }},
		"the run timeout": {edit: func(tf *terraformv1.Terraform) { tf.Spec.RunTimeout = "1m" }, signals: true},
		"a cancel": {edit: func(tf *terraformv1.Terraform) {
			tf.Annotations = map[string]string{holdfastv1.CancelAnnotation: "now"}
		}, signals: true},
		"a rotated Secret": {secret: "rotated", signals: true, runs: true},
		"the program":      {program: "v2", signals: true, runs: true},
		"a reconcile request": {signals: true, runs: true, edit: func(tf *terraformv1.Terraform) {
			tf.Annotations = map[string]string{fluxmeta.ReconcileRequestAnnotation: "now"}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			f := controllertest.New(t)
			setSecret(t, f, "small")
			ref := f.Create("app", readsSecret)
			before := f.Observe(withProgram(f, ref, "v1"))
			f.SetRecord(ref, contract.Record{Reconciled: &contract.Reconciled{Change: before.Change}})

			setSecret(t, f, cmp.Or(test.secret, "small"))
			if test.edit != nil {
				tf := f.Live(ref).Resource.(*terraformv1.Terraform)
				test.edit(tf)
				require.NoError(t, f.Cluster.Update(t.Context(), tf))
			}
			after := f.Observe(withProgram(f, ref, cmp.Or(test.program, "v1")))
			assert.Equal(t, test.signals, after.Digest != before.Digest)
			assert.Equal(t, test.runs, !after.Record.UpToDate(after.Change))
		})
	}
}

func TestAnObservationThatStopsYieldsNoDesiredState(t *testing.T) {
	prepare := func(t *testing.T, f *controllertest.Fixture) contract.ObjectRef {
		setSecret(t, f, "small")
		ref := f.Create("app", readsSecret, func(tf *terraformv1.Terraform) {
			tf.Spec.Rollout = &holdfastv1.RolloutOptIn{}
			require.NoError(t, json.Unmarshal([]byte(`{"writeOutputsToSecret": {"name": "outputs"}}`), &tf.Spec))
		})
		deployed := controllertest.Deployment("app")
		deployed.Attempted = true
		deployed.Change = contract.Change{Inputs: f.Put(ref, &snapshot.Inputs{}), Source: f.Put(ref, &snapshot.Source{}), Content: "v0"}
		f.SetRecord(ref, contract.Record{Deployed: deployed, Outputs: f.Put(ref, &snapshot.Outputs{"url": {Value: []byte(`"web"`)}})})
		return ref
	}
	undisturbed := controllertest.New(t)
	want := undisturbed.Observe(withProgram(undisturbed, prepare(t, undisturbed), "v1"))
	require.Nil(t, want.Problem)
	require.NotEmpty(t, want.Promotion.Held)

	controllertest.AtEveryWrite(t, func(t *testing.T, f *controllertest.Fixture) (func() error, func(bool)) {
		ref := prepare(t, f)
		var err error
		operation := func() error {
			_, err = f.Observer.Observe(t.Context(), withProgram(f, ref, "v1"))
			return err
		}
		return operation, func(finished bool) {
			if !finished {
				assert.ErrorIs(t, err, controllertest.ErrStopped)
			}
			assert.Equal(t, want.Digest, f.Observe(withProgram(f, ref, "v1")).Digest, "the next observation is as if none had failed")
			assert.Equal(t, "outputs", f.Live(ref).Status().OutputsSecret)
		}
	})
}

func TestAnIdleObjectIsObservedWithoutAWrite(t *testing.T) {
	f := controllertest.New(t)
	ref := f.Create("app")
	f.Observe(withProgram(f, ref, "v1"))
	f.BeforeWrites(func(o client.Object) error { return fmt.Errorf("wrote %s", o.GetName()) })
	assert.Nil(t, f.Observe(withProgram(f, ref, "v1")).Problem)
}

func TestPeersAndLostSnapshotsAreObserved(t *testing.T) {
	f := controllertest.New(t)
	owner, ref, deployed := f.Create("owner"), f.Create("app"), controllertest.Deployment("shared")
	f.SetRecord(owner, contract.Record{Deployed: deployed})
	f.SetRecord(ref, contract.Record{Fetched: &deployed.Fetched, Outputs: "outputs-gone"})
	desired := f.Observe(withProgram(f, ref, "v1"))
	assert.Equal(t, []contract.Peer{{Object: owner, Identity: deployed.Identity, Claim: contract.ClaimOwns}}, desired.Peers)
	assert.Equal(t, []string{"outputs-gone"}, desired.LostSnapshots)
}

func TestOutputsThatAPrerequisiteWritesDuringAnObservationAreInTheChange(t *testing.T) {
	f := controllertest.New(t)
	setSecret(t, f, "old")
	ref := f.Create("app", readsSecret, func(tf *terraformv1.Terraform) { tf.Spec.DependsOn = []holdfastv1.Dependency{{Name: "base"}} })
	// The first write stores the inputs that have just been read.
	var stop func()
	stop = f.BeforeWrites(func(client.Object) error {
		stop()
		setSecret(t, f, "new")
		return nil
	})
	during := f.Observe(withProgram(f, ref, "v1"))
	assert.Equal(t, f.Observe(withProgram(f, ref, "v1")).Change, during.Change)
}
