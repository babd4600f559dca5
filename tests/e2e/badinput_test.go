package e2e

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	"holdfast.dev/holdfast/tests/gitserver"
	"holdfast.dev/holdfast/tests/harness"
)

// silentServer accepts requests and never answers them.
func silentServer(t *testing.T) (url string, asked <-chan struct{}) {
	reached := make(chan struct{})
	arrive := sync.OnceFunc(func() { close(reached) })
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		arrive()
		select {
		case <-r.Context().Done():
		case <-t.Context().Done():
		}
	}))
	t.Cleanup(server.Close)
	return server.URL, reached
}

func TestStackThatCouldNeverStartIsDeletedWithoutADestroy(t *testing.T) {
	t.Parallel()
	for name, arrange := range map[string]func(*testing.T, *harness.World){
		"missing Secret": func(_ *testing.T, w *harness.World) {
			w.Stack("app", func(s *spec) { s.EnvRefs["TOKEN"] = harness.FromSecret("absent", "token") })
			w.AwaitReason("app", "SpecInvalid", "spec.envRefs.TOKEN", `Secret "absent" does not exist`)
		},
		"bad repository": func(t *testing.T, w *harness.World) {
			repo := gitserver.Start(t).NewRepo("gone")
			repo.Remove()
			w.Stack("app", fromGit(repo.HTTPURL(), "main"))
			w.AwaitReason("app", "SourceUnavailable", "spec.projectRepo", "gone")
		},
		"repository that never answers": func(t *testing.T, w *harness.World) {
			url, _ := silentServer(t)
			w.Stack("app", fromGit(url+"/repo", "main"))
			w.AwaitReason("app", "StackProcessing", "Looking up the source")
		},
		"unreachable backend": func(_ *testing.T, w *harness.World) {
			w.Stack("app", func(s *spec) { s.Backend = "file://" + filepath.Join(w.StateDir(w.Namespace), "absent") })
			w.AwaitReason("app", "WorkspaceFailed", "spec.backend", "a folder that the worker does not have")
		},
		"backend that never answers": func(t *testing.T, w *harness.World) {
			url, asked := silentServer(t)
			w.Stack("app", func(s *spec) { s.Backend = "s3://state?region=us-east-1&use_path_style=true&endpoint=" + url })
			w.Await("the backend to be asked", func() error {
				select {
				case <-asked:
					return nil
				default:
					return assert.AnError
				}
			})
		},
		"invalid program": func(_ *testing.T, w *harness.World) {
			w.Program("app", things{"bucket": "${nowhere.id}"})
			w.Stack("app")
			w.AwaitReason("app", "RetryingAfterFailure", "nowhere")
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := harness.Shared(t)
			w.Program("app", things{"bucket": "a"})
			arrange(t, w)

			start := time.Now()
			w.Run("kubectl", "delete", "stack/app")
			t.Log("gone after", time.Since(start))
			assert.NotContains(t, w.Operations("app"), "Destroy")
			assert.Empty(t, w.Orphans())
			assert.Empty(t, w.Writes())
		})
	}
}

func TestBadInputIsNamedAndHeals(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		edit    func(*spec)
		program things
		reason  string
		phrases []string
		// fix is nil where putting the spec right does it.
		fix func(*harness.World)
	}{
		"no source": {
			edit: func(s *spec) { s.ProgramRef = nil }, reason: "SpecInvalid", phrases: []string{"no source", "spec.programRef"},
		},
		"two sources": {
			edit:   func(s *spec) { s.ProjectRepo, s.Branch = "https://git.invalid/infra", "main" },
			reason: "SpecInvalid", phrases: []string{"spec.projectRepo and spec.programRef", "only one"},
		},
		"another namespace": {
			edit: func(s *spec) {
				s.EnvRefs["TOKEN"] = harness.FromSecret("credentials", "user")
				s.EnvRefs["TOKEN"].Secret.Namespace = "kube-system"
			},
			reason: "SpecInvalid", phrases: []string{"spec.envRefs.TOKEN", "kube-system", "copy the Secret"},
		},
		"missing key": {
			edit: func(s *spec) {
				s.SecretsRef = map[string]pulumiv1.ResourceRef{"password": harness.FromSecret("credentials", "password")}
			},
			reason: "SpecInvalid", phrases: []string{"spec.secretsRef.password", `no key "password"`, "Its keys are: user"},
			fix: func(w *harness.World) { w.Secret("credentials", map[string]string{"password": "now it is there"}) },
		},
		"missing Program": {
			edit:   func(s *spec) { s.ProgramRef.Name = "later" },
			reason: "SourceUnavailable", phrases: []string{"spec.programRef", `"later" does not exist`},
			fix: func(w *harness.World) { w.Program("later", things{"bucket": "a"}) },
		},
		"broken program": {
			edit: func(*spec) {}, program: things{"bucket": "${nowhere.id}"},
			reason: "RetryingAfterFailure", phrases: []string{"nowhere"},
			fix: func(w *harness.World) { w.Program("app", things{"bucket": "a"}) },
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := harness.Shared(t)
			w.Secret("credentials", map[string]string{"user": "someone"})
			if test.program == nil {
				test.program = things{"bucket": "a"}
			}
			w.Program("app", test.program)
			w.Stack("app", test.edit)
			t.Log(w.AwaitReason("app", test.reason, test.phrases...).Message)
			if test.reason == "SpecInvalid" {
				w.AwaitEvent("app", "StackConfigInvalid", test.phrases...)
			}
			assert.Empty(t, w.Writes())

			if test.fix != nil {
				test.fix(w)
			} else {
				w.Edit("app", func(s *spec) { *s = w.NewStack("app").Spec })
			}
			w.AwaitReady("app")
			assert.Equal(t, []string{"bucket"}, w.Names())
		})
	}
}
