package kind_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"holdfast.dev/holdfast/controller/cloudformation"
	"holdfast.dev/holdfast/controller/internal/kind"
	"holdfast.dev/holdfast/controller/internal/object"
	"holdfast.dev/holdfast/controller/internal/refs"
	"holdfast.dev/holdfast/controller/internal/source"
	"holdfast.dev/holdfast/controller/stack"
	"holdfast.dev/holdfast/controller/terraform"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/tests/gitserver"
)

const (
	repoURL  = "url: https://git.invalid/infra"
	fromFlux = "sourceRef: {kind: GitRepository, name: infra}"
)

func translate(t *testing.T, k kind.Kind, fields string) *object.Object {
	t.Helper()
	resource := k.New()
	manifest := "{metadata: {namespace: team, name: app}, spec: {stackName: app, interval: 1h, " + fields + "}}"
	require.NoError(t, yaml.Unmarshal([]byte(manifest), resource))
	return object.New(k, resource)
}

func eachKindWithGit(t *testing.T, test func(*testing.T, kind.Kind)) {
	for _, k := range []kind.Kind{terraform.Kind(), cloudformation.Kind(cloudformation.Defaults{})} {
		t.Run(k.Name, func(t *testing.T) { test(t, k) })
	}
}

func TestAWrongSourceNamesTheCause(t *testing.T) {
	withAuth := func(auth string) string { return "git: {" + repoURL + ", auth: " + auth + "}" }
	eachKindWithGit(t, func(t *testing.T, k kind.Kind) {
		for fields, phrase := range map[string]string{
			"":                                    "Set one of spec.git and spec.sourceRef",
			"git: {" + repoURL + "}, " + fromFlux: "spec.git and spec.sourceRef are both set",
			"git: {" + repoURL + ", branch: a, commit: " + strings.Repeat("a", 40) + "}": "spec.git.branch and spec.git.commit are both set",
			"git: {" + repoURL + ", commit: main}":                                       "all 40 characters",
			"git: {" + repoURL + ", commit: 4f2a9c1}":                                    "all 40 characters",
			"git: {" + repoURL + ", interval: 1d}":                                       "spec.git.interval",

			withAuth("{}"): "spec.git.auth has 0 forms",
			withAuth("{secretRef: {name: a}, accessToken: {type: Literal, literal: {value: b}}}"):  "spec.git.auth has 2 forms",
			withAuth("{accessToken: {type: Env, env: {name: HOME}}}"):                              "spec.git.auth.accessToken has the type Env",
			withAuth("{accessToken: {type: Secret, secret: {name: a, key: ''}}}"):                  "empty key",
			withAuth("{accessToken: {type: Secret, secret: {name: a, key: b, namespace: other}}}"): `"other". An object reads only its own: copy the Secret to "team" and remove secret.namespace.`,
		} {
			if problem := translate(t, k, fields).Spec.Problem; assert.NotNil(t, problem, fields) {
				assert.Equal(t, contract.ReasonSpecInvalid, problem.Reason, fields)
				assert.Contains(t, problem.Message, phrase, fields)
			}
		}
	})
}

func TestWhatAGitSourceFollows(t *testing.T) {
	commit := strings.Repeat("aB", 20)
	eachKindWithGit(t, func(t *testing.T, k kind.Kind) {
		for fields, want := range map[string]struct {
			ref, field string
			poll       time.Duration
		}{
			"":                          {"", "spec.git.branch", 0},
			"branch: v1, interval: 10m": {"v1", "spec.git.branch", 10 * time.Minute},
			"commit: " + commit:         {commit, "spec.git.commit", 0},
		} {
			spec := translate(t, k, "git: {"+repoURL+", "+fields+"}").Spec
			require.Nil(t, spec.Problem)
			require.NotNil(t, spec.Source.Git)
			assert.Nil(t, spec.Source.Flux)
			assert.Equal(t, want.ref, spec.Source.Git.Ref)
			assert.Equal(t, want.field, spec.Source.Git.RefField)
			assert.Equal(t, want.poll, spec.Source.Git.Poll)
		}
	})
}

func TestGitCredentialsAreWatchedAndFluxIsNot(t *testing.T) {
	key := "{type: Secret, secret: {name: git, key: a}}"
	eachKindWithGit(t, func(t *testing.T, k kind.Kind) {
		for _, auth := range []string{
			"secretRef: {name: git}", "accessToken: " + key, "sshAuth: {sshPrivateKey: " + key + "}",
			"basicAuth: {userName: " + key + ", password: " + key + "}",
			"githubApp: {appID: " + key + ", installationID: " + key + ", privateKey: " + key + "}",
		} {
			o := translate(t, k, "git: {"+repoURL+", auth: {"+auth+"}}")
			require.Nil(t, o.Spec.Problem, auth)
			assert.Contains(t, o.Keys(), string(object.Reading(schema.GroupKind{Kind: "Secret"}, "team", "git")), auth)
			assert.NotContains(t, strings.Join(o.Keys(), "\n"), "source.toolkit.fluxcd.io")
		}
	})
}

func TestSwitchingToGitKeepsTheInputsAndTheLikeness(t *testing.T) {
	const rest = ", path: app, templatePath: app/template.yaml, backendConfig: {disable: true}"
	eachKindWithGit(t, func(t *testing.T, k kind.Kind) {
		before, after := translate(t, k, fromFlux+rest).Spec, translate(t, k, "git: {"+repoURL+"}"+rest).Spec
		require.NotNil(t, after.Source.Git)
		assert.Equal(t, before.Inputs, after.Inputs)
		assert.Equal(t, before.RenameFingerprint, after.RenameFingerprint)
	})
}

// What a webhook is sent is among the inputs, so a credential there would also start a run when it is rotated.
func TestWebhooksGetNoGitCredentials(t *testing.T) {
	o := translate(t, terraform.Kind(), `webhooks: [{url: "http://127.0.0.1", testExpression: "true"}],
		git: {url: "https://ada:in-the-url@git.invalid/infra", branch: main, auth: {accessToken: {type: Literal, literal: {value: the-token}}}}`)
	require.Nil(t, o.Spec.Problem)
	inputs, err := json.Marshal(o.Spec.Inputs)
	require.NoError(t, err)
	assert.Contains(t, string(inputs), `"git":{"url":"https://git.invalid/infra","branch":"main"}`)
	assert.NotContains(t, string(inputs), "in-the-url")
	assert.NotContains(t, string(inputs), "the-token")
}

func TestEveryKindSharesOnePoll(t *testing.T) {
	server := gitserver.Start(t)
	repo := server.NewRepo("infra")
	commit := repo.Commit("main", map[string]string{"main.tf": ""})
	server.RequireBasicAuth("git", "the-token")
	const auth = "{accessToken: {type: Literal, literal: {value: the-token}}}"
	git := fmt.Sprintf("git: {url: %q, branch: main, auth: %s}", strings.TrimSuffix(repo.HTTPURL(), ".git"), auth)
	objects := []*object.Object{
		translate(t, stack.Kind(), fmt.Sprintf("projectRepo: %q, branch: main, gitAuth: %s", repo.HTTPURL(), auth)),
		translate(t, terraform.Kind(), git),
		translate(t, cloudformation.Kind(cloudformation.Defaults{}), git),
	}
	answered := make(chan string, len(objects))
	resolver := source.Resolver{Poller: source.NewPoller(func(name string) { answered <- name }), GitSchemes: []string{"http"}}
	resolve := func(o *object.Object) (source.Resolved, error) {
		return resolver.Resolve(t.Context(), source.Request{Spec: o.Spec.Source, Refs: &refs.Reader{}, Subscriber: o.Ref.Kind})
	}
	for _, o := range objects {
		_, err := resolve(o)
		require.ErrorIs(t, err, source.ErrPending)
	}
	go func() { _ = resolver.Poller.Start(t.Context()) }()
	for range objects {
		<-answered
	}
	for _, o := range objects {
		resolved, err := resolve(o)
		require.NoError(t, err)
		assert.Equal(t, commit, resolved.Revision)
		assert.Equal(t, objects[0].Spec.Source.Stream(), resolved.Stream)
	}
	assert.Equal(t, 1, server.RefLookups())
}
