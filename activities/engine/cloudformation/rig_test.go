package cloudformation

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/cfnopts"
	"holdfast.dev/holdfast/internal/mask"
	"holdfast.dev/holdfast/internal/plandoc"
	"holdfast.dev/holdfast/internal/snapshot"
	"holdfast.dev/holdfast/tests/localaws"
	"holdfast.dev/holdfast/tests/localcloud"
)

// rig drives the stack "app" of a scripted AWS. Each call is a job of its own, made from the fields as they then are.
type rig struct {
	t     *testing.T
	aws   *localaws.Server
	cloud *localcloud.Cloud

	endpoint string
	template string
	options  cfnopts.Options
	// parameters are literals, and secrets the parameters that come from a Secret.
	parameters, secrets map[string]string
	refresh, approved   bool
	memo                string

	jobs   int
	masker *mask.Masker
	// seen is the latest job's observer.
	seen *observer
}

func newRig(t *testing.T, template string) *rig {
	t.Helper()
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	cloud, err := localcloud.Start()
	require.NoError(t, err)
	t.Cleanup(cloud.Close)
	aws := localaws.Start(t, cloud.URL)
	return &rig{t: t, aws: aws, cloud: cloud, endpoint: aws.URL, template: template, options: cfnopts.Options{
		Namespace: "team", Name: "app", StackName: "app", Template: "template", Region: "us-east-1", Poll: 8 * time.Millisecond,
	}}
}

// things is a template of resources written as name=value, or as name=value=attributes with further JSON fields.
func things(resources ...string) string {
	for i, resource := range resources {
		parts := append(strings.SplitN(resource, "=", 3), "")
		resources[i] = fmt.Sprintf(`%[1]q: {%[3]s "Type": %[4]q, "Properties": {"Name": %[1]q, "Value": %[2]q}}`,
			parts[0], parts[1], parts[2], localaws.ThingType)
	}
	return `{"Resources": {` + strings.Join(resources, ", ") + "}}"
}

func withParameters(declarations, template string) string {
	return `{"Parameters": {` + declarations + "}, " + template[1:]
}

// open returns an engine that has connected, and the function that ends its job.
func (r *rig) open() (engine.Engine, func()) {
	r.t.Helper()
	dir := r.t.TempDir()
	require.NoError(r.t, os.WriteFile(filepath.Join(dir, "template"), []byte(r.template), 0o600))
	options, err := json.Marshal(r.options)
	require.NoError(r.t, err)
	r.jobs++
	r.masker = mask.New()
	r.seen = &observer{masker: r.masker}
	for _, secret := range r.secrets {
		r.masker.Add(secret)
	}
	credentials := map[string]string{"AWS_ACCESS_KEY_ID": "dummy", "AWS_SECRET_ACCESS_KEY": "dummy", "AWS_ENDPOINT_URL": r.endpoint}
	eng, err := New(&engine.Job{
		Inputs: &snapshot.Inputs{
			Options: options, Env: []snapshot.Binding{{Values: credentials}},
			Config: []snapshot.Binding{{Values: r.parameters}, {Values: r.secrets, Secret: true}},
		},
		Root: dir, Dir: dir, Run: fmt.Sprint("run-", r.jobs), Refresh: r.refresh, Approved: r.approved, Memo: r.memo,
		PlanToApply: true, Observer: r.seen, StopTimeout: time.Minute,
	})
	require.NoError(r.t, err)
	_, err = eng.Inspect(r.t.Context())
	require.NoError(r.t, err)
	return eng, func() { eng.(engine.Closer).Close(r.t.Context()) }
}

func (r *rig) tryPlan() (engine.Outcome, error) {
	eng, end := r.open()
	defer end()
	return eng.Plan(r.t.Context())
}

func (r *rig) plan() engine.Outcome {
	r.t.Helper()
	outcome, err := r.tryPlan()
	require.NoError(r.t, err)
	require.NotNil(r.t, outcome.Document)
	require.Equal(r.t, outcome.Document.Counts(), outcome.Changes)
	return outcome
}

// identity is what a plan's id is made from, but for the inputs.
func (r *rig) identity() string {
	r.t.Helper()
	outcome := r.plan()
	return fmt.Sprintf("%x %x", outcome.Document.Fingerprint(), outcome.Config)
}

// shown plans, and returns the document as it leaves the runner.
func (r *rig) shown() (*plandoc.Document, string) {
	r.t.Helper()
	document := r.plan().Document.Masked(r.masker)
	return document, encoded(r.t, document)
}

func encoded[T any](t *testing.T, value T) string {
	t.Helper()
	text, err := json.Marshal(value)
	require.NoError(t, err)
	return string(text)
}

func (r *rig) tryApply() (engine.Outcome, error) {
	eng, end := r.open()
	defer end()
	outcome, err := eng.Apply(r.t.Context())
	if err == nil {
		r.memo = outcome.Memo
	}
	return outcome, err
}

func (r *rig) apply() engine.Outcome {
	r.t.Helper()
	outcome, err := r.tryApply()
	require.NoError(r.t, err)
	return outcome
}

func (r *rig) drift() ([]string, error) {
	memo := r.memo
	r.memo = ""
	eng, end := r.open()
	defer end()
	r.memo = memo
	return eng.Drift(r.t.Context())
}

type observer struct {
	masker *mask.Masker
	steps  []engine.Step
	log    []string
}

func (o *observer) Masker() *mask.Masker             { return o.masker }
func (o *observer) Step(step engine.Step)            { o.steps = append(o.steps, step) }
func (*observer) Stage(string)                       {}
func (*observer) Spawned(int)                        {}
func (*observer) LockInDoubt()                       {}
func (*observer) Version(string, string)             {}
func (*observer) Journal([]contract.JournalEntry)    {}
func (*observer) Advance(contract.InterruptedCreate) {}

func (o *observer) Log() io.WriteCloser {
	return &engine.Lines{Emit: func(line string) { o.log = append(o.log, line) }}
}
