package conformance

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/mask"
	"holdfast.dev/holdfast/internal/plandoc"
	"holdfast.dev/holdfast/internal/snapshot"
	"holdfast.dev/holdfast/tests/localcloud"
)

// boundSecret is a secret that every job's masker knows, as it knows those of an object's Secrets.
const boundSecret = "hush-bound-5c1e7"

// planner plans and applies one stack of the local cloud through its real engine, with no operator around it.
type planner struct {
	*rig

	t     *testing.T
	cloud *localcloud.Cloud
	// inputs are the object's own variables.
	inputs []snapshot.Binding
	// onlyToLook plans as for a preview object.
	onlyToLook bool
	deployed   bool
	jobs       int
}

func newPlanner(t *testing.T, r *rig) *planner {
	cloud, err := localcloud.Start()
	require.NoError(t, err)
	t.Cleanup(cloud.Close)
	r.env["LOCALCLOUD_ENDPOINT"] = cloud.URL
	return &planner{rig: r, t: t, cloud: cloud}
}

// planned is a plan as the runner takes it from an engine.
type planned struct {
	engine.Outcome

	// shown is the document as its readers get it: masked, encoded and decoded again. encoded is its JSON.
	shown   plandoc.Document
	encoded string
}

// identity is what a plan's id is made from.
func (p planned) identity() string {
	return fmt.Sprintf("%x %q %x", p.Document.Fingerprint(), p.Document.Providers, p.Config)
}

// change returns the change of the resource with that name in its program.
func (p planned) change(t *testing.T, name string) plandoc.Change {
	t.Helper()
	i := slices.IndexFunc(p.shown.Changes, func(c plandoc.Change) bool { return lastName(c.Address) == name })
	require.GreaterOrEqual(t, i, 0, "%s does not change in %s", name, p.encoded)
	return p.shown.Changes[i]
}

// lastName is the part of an address that the program gives, in every engine's form.
func lastName(address string) string { return address[strings.LastIndexAny(address, ":.")+1:] }

// actions has the action of each change, by the resource's name.
func (p planned) actions() map[string]plandoc.Action {
	actions := map[string]plandoc.Action{}
	for _, c := range p.shown.Changes {
		actions[lastName(c.Address)] = c.Action
	}
	return actions
}

// job calls work with an engine in a fresh folder, as each run has.
func (p *planner) job(files map[string]string, work func(engine.Engine, *mask.Masker)) {
	p.t.Helper()
	dir, seen := p.t.TempDir(), &maskingObserver{masker: mask.New(boundSecret)}
	for name, content := range files {
		require.NoError(p.t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	options, err := json.Marshal(p.options)
	require.NoError(p.t, err)
	p.jobs++
	eng, err := p.factory(&engine.Job{
		Inputs: &snapshot.Inputs{Options: options, Env: p.inputs}, Root: dir, Dir: dir, Scratch: p.t.TempDir(), Cache: p.cache, Env: p.env,
		DefaultBackend: p.backend, StateExpected: p.deployed, PlanToApply: !p.onlyToLook, Approved: true,
		Run: fmt.Sprint("run-", p.jobs), StopTimeout: time.Minute, Observer: seen,
	})
	require.NoError(p.t, err)
	if closer, ok := eng.(engine.Closer); ok {
		defer closer.Close(p.t.Context())
	}
	_, err = eng.Inspect(p.t.Context())
	require.NoError(p.t, err)
	work(eng, seen.masker)
}

func (p *planner) planWith(eng engine.Engine, masker *mask.Masker) planned {
	p.t.Helper()
	outcome, err := eng.Plan(p.t.Context())
	require.NoError(p.t, err)
	require.NotNil(p.t, outcome.Document)
	require.Equal(p.t, outcome.Document.Counts(), outcome.Changes)
	encoded, err := json.Marshal(outcome.Document.Masked(masker))
	require.NoError(p.t, err)
	made := planned{Outcome: outcome, encoded: string(encoded)}
	require.NoError(p.t, json.Unmarshal(encoded, &made.shown))
	return made
}

func (p *planner) plan(files map[string]string) (made planned) {
	p.t.Helper()
	p.job(files, func(eng engine.Engine, masker *mask.Masker) { made = p.planWith(eng, masker) })
	return made
}

// apply applies with no plan.
func (p *planner) apply(files map[string]string) (outcome engine.Outcome) {
	p.t.Helper()
	p.job(files, func(eng engine.Engine, _ *mask.Masker) { outcome = p.applyWith(eng) })
	return outcome
}

func (p *planner) applyWith(eng engine.Engine) engine.Outcome {
	p.t.Helper()
	outcome, err := eng.Apply(p.t.Context())
	require.NoError(p.t, err)
	p.deployed = true
	return outcome
}

// carryOut plans and applies in one job, and checks that the apply counts the resources as the plan does.
func (p *planner) carryOut(files map[string]string) (made planned) {
	p.t.Helper()
	p.job(files, func(eng engine.Engine, masker *mask.Masker) {
		made = p.planWith(eng, masker)
		wanted, done := made.Changes, p.applyWith(eng).Changes
		wanted.Other, done.Other = 0, 0
		require.Equal(p.t, wanted, done, made.encoded)
	})
	return made
}

// id is the cloud's id of the thing with that name, or is empty if there is none.
func (p *planner) id(name string) string {
	for _, thing := range p.cloud.Things() {
		if thing.Name == name {
			return thing.ID
		}
	}
	return ""
}

type maskingObserver struct {
	stepObserver

	masker *mask.Masker
}

func (o *maskingObserver) Masker() *mask.Masker { return o.masker }

func encode(t *testing.T, value plandoc.Value) string {
	t.Helper()
	text, err := json.Marshal(value)
	require.NoError(t, err)
	return string(text)
}
