package stack

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	"holdfast.dev/holdfast/controller/internal/kind"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/pulumiopts"
	"holdfast.dev/holdfast/internal/snapshot"
)

const (
	program = "programRef: {name: app}\n"
	repo    = "projectRepo: https://git.invalid/infra\n"
)

// stackOf is a Stack named "dev", unless the spec says otherwise.
func stackOf(t *testing.T, spec, status string) adapter {
	t.Helper()
	stack := &pulumiv1.Stack{Spec: pulumiv1.StackSpec{Stack: "dev"}}
	stack.Namespace, stack.Name, stack.Generation = "team", "app", 3
	require.NoError(t, yaml.UnmarshalStrict([]byte(spec), &stack.Spec))
	require.NoError(t, yaml.UnmarshalStrict([]byte(status), &stack.Status))
	return adapter{stack}
}

func translate(t *testing.T, spec string) (translated kind.Spec, options pulumiopts.Options) {
	t.Helper()
	translated = stackOf(t, spec, "").Spec()
	require.Nil(t, translated.Problem)
	require.NoError(t, json.Unmarshal(translated.Inputs.Options, &options))
	return translated, options
}

func fields(bindings []snapshot.Binding) (names []string) {
	for _, binding := range bindings {
		names = append(names, binding.Field)
	}
	return names
}

func TestInvalidSpecsNameTheCause(t *testing.T) {
	for spec, phrase := range map[string]string{
		"{}":                            "names no source",
		repo:                            "needs one of spec.branch and spec.commit",
		repo + "branch: a\ncommit: b":   "both set",
		repo + "branch: a\ngitAuth: {}": "spec.gitAuth is empty",
		repo + program + "branch: a":    "spec.projectRepo and spec.programRef",
		program + "repoDir: infra":      "belong to spec.projectRepo",
		program + "stack: --help":       "spec.stack",
		program + "environment: [-x]":   "spec.environment",
		program + "config: [a]":         "spec.config is not a map",
		program + "runTimeout: 0s":      "spec.runTimeout",

		program + "envRefs: {A: {type: Env, env: {name: HOME}}}":                                  "spec.envRefs.A has the type Env",
		program + "envRefs: {A: {type: secret}}":                                                  "Use Secret or Literal",
		program + "secretsRef: {a: {type: Secret}}":                                               "needs the field secret",
		program + "secretsRef: {a: {type: Secret, secret: {name: s, key: ''}}}":                   "empty key",
		program + "envRefs: {A: {type: Secret, secret: {name: s, key: k, namespace: x}}}":         `the namespace "x"`,
		program + "updateTemplate: {spec: {type: import}}":                                        "spec.updateTemplate.spec.type",
		program + "workspaceTemplate: {spec: {podTemplate: {spec: {nodeSelectr: {}}}}}":           `unknown field "spec.nodeSelectr"`,
		program + "workspaceTemplate: {spec: {securityProfile: loose}}":                           "Use restricted or baseline",
		program + "prerequisites: [{name: a, requirement: {succeededWithinDuration: 1d}}]":        "not a duration",
		"fluxSource: {sourceRef: {apiVersion: v1, kind: Secret, name: a}}":                        "apiVersion",
		"workspaceTemplate: {spec: {flux: {url: 'http://flux.invalid/a'}}}":                       "needs both url and digest",
		"workspaceTemplate: {spec: {git: {url: 'https://git.invalid/a', auth: {githubApp: {}}}}}": "githubApp needs",
	} {
		if problem := stackOf(t, spec, "").Spec().Problem; assert.NotNil(t, problem, spec) {
			assert.Equal(t, contract.ReasonSpecInvalid, problem.Reason, spec)
			assert.Contains(t, problem.Message, phrase, spec)
		}
	}
}

func TestFieldsWithNoEffectAreNamed(t *testing.T) {
	for spec, phrase := range map[string]string{
		"shallow: true":                                     "spec.shallow",
		"workspaceReclaimPolicy: Retain":                    "workspaceReclaimPolicy",
		"workspaceTemplate: {metadata: {name: a}}":          "workspaceTemplate.metadata",
		"workspaceTemplate: {spec: {serviceTemplate: {}}}":  "serviceTemplate",
		"workspaceTemplate: {spec: {pulumiLogLevel: 11}}":   "pulumiLogLevel",
		"updateTemplate: {spec: {ttlAfterCompleted: 1h}}":   "ttlAfterCompleted",
		"preview: true\nupdateTemplate: {spec: {type: up}}": "spec.preview is set",
	} {
		translated, _ := translate(t, program+spec)
		require.Len(t, translated.Ignored, 1, spec)
		assert.Contains(t, translated.Ignored[0], phrase)
	}
}

func TestUpdateTemplateBeatsTheSpec(t *testing.T) {
	_, options := translate(t, program+`
targets: [a]
targetDependents: true
refresh: true
runProgram: true
updateTemplate:
  spec: {stackName: org/other, type: refresh, target: [b], targetDependents: false, refresh: false, runProgram: false,
    replace: [c], parallel: 2, message: hi, expectNoChanges: true, continueOnError: true, remove: true}`)
	assert.Equal(t, pulumiopts.Options{
		Stack: pulumiopts.Stack{Name: "org/other", Create: true}, Verb: pulumiopts.Refresh, Targets: []string{"b"},
		Replace: []string{"c"}, Parallel: 2, Message: "hi", ExpectNoChanges: true, ContinueOnError: true, RemoveAfterDestroy: true,
	}, options)

	_, options = translate(t, program+"refresh: true")
	assert.True(t, options.Refresh)
	assert.False(t, options.RefreshOnDestroy)
}

func TestPeriods(t *testing.T) {
	translated, _ := translate(t, repo+"branch: main\nresyncFrequencySeconds: 5")
	assert.Equal(t, time.Minute, translated.Source.Git.Poll)
	assert.Zero(t, translated.Policy.Resync)

	translated, _ = translate(t, program+"continueResyncOnCommitMatch: true\nresyncFrequencySeconds: 300\nretryMaxBackoffDurationSeconds: 9223372036854775807")
	assert.Equal(t, 5*time.Minute, translated.Policy.Resync)
	assert.Greater(t, translated.Policy.MaxBackoff, 24*time.Hour)
}

func TestInputsAreListedWeakestFirst(t *testing.T) {
	translated, _ := translate(t, program+`
envRefs: {A: {type: Literal, literal: {value: a}}}
accessTokenSecret: token
backend: s3://state
envSecrets: [s]
envs: [c]
secretsRef: {k: {type: Literal, literal: {value: a}}}
secrets: {k: a}
configRef: {k: {name: c, key: k}}
config: {k: a}
workspaceTemplate:
  spec: {env: [{name: A}], envFrom: [{secretRef: {name: s}}], stacks: [{name: dev, config: [{key: k, value: a}]}]}`)
	assert.Equal(t, []string{
		templateSpec + ".envFrom", "spec.envs", "spec.envSecrets", "spec.backend", "spec.accessTokenSecret", "spec.envRefs.A", templateSpec + ".env.A",
	}, fields(translated.Inputs.Env))
	assert.Equal(t, []string{
		templateSpec + ".stacks[dev].config.k", "spec.config.k", "spec.configRef.k", "spec.secrets.k", "spec.secretsRef.k",
	}, fields(translated.Inputs.Config))
	assert.True(t, translated.Inputs.Config[3].Secret && translated.Inputs.Config[4].Secret)

	require.Error(t, translated.CheckEnv("PULUMI_OPTION_TARGET"))
	require.NoError(t, translated.CheckEnv("PULUMI_CONFIG_PASSPHRASE"))
}

func TestFirstGitCredentialWins(t *testing.T) {
	const secret = "{type: Secret, secret: {name: git, key: k}}"
	auth := repo + "branch: main\ngitAuth: {accessToken: " + secret + ", basicAuth: {userName: {type: FS}, password: " + secret + "}}\n"
	translated, _ := translate(t, auth)
	assert.Equal(t, []*snapshot.Binding{translated.Source.Git.Auth.Token}, translated.Source.Git.Auth.Bindings())

	translated, _ = translate(t, auth+"gitAuthSecret: old")
	assert.Equal(t, []*snapshot.Binding{translated.Source.Git.Auth.Secret}, translated.Source.Git.Auth.Bindings())
}

func TestTemplateSources(t *testing.T) {
	translated, _ := translate(t, repo+"branch: main\nrepoDir: a\nworkspaceTemplate: {spec: {git: {ref: v1, dir: b}}}")
	assert.Equal(t, []string{"https://git.invalid/infra", "v1", "b"}, []string{translated.Source.Git.URL, translated.Source.Git.Ref, translated.Inputs.Dir})

	translated, _ = translate(t, "workspaceTemplate: {spec: {projectInfo: {name: bare, runtime: yaml}}}")
	assert.JSONEq(t, `{"name": "bare", "runtime": "yaml"}`, string(translated.Source.Files[projectFile]))
}

func TestFolderHasOneSpelling(t *testing.T) {
	for dir, want := range map[string]string{"./a/b/": "a/b", "/a//b": "a/b", " a ": "a", ".": "", "./": "", "/": ""} {
		translated, _ := translate(t, repo+"branch: main\nrepoDir: '"+dir+"'")
		assert.Equal(t, want, translated.Inputs.Dir, dir)
	}
}
