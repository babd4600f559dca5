//go:build upgrade

package upgrade

import (
	"net/http"
	"strings"

	"github.com/stretchr/testify/assert"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/tests/gitserver"
	"holdfast.dev/holdfast/tests/harness"
)

// examples are the last release's own.
var examples = map[string]func(*scenario){
	"example hello": func(s *scenario) {
		s.Apply(s.example("hello/program.yaml"))
		s.Apply(s.example("hello/stack.yaml"))
		s.comeThrough("hello")
		s.destroy("hello")
		assert.Contains(s.t, s.Run("holdfast", "logs", "hello"), "deleted", "the log of the first run since the upgrade")
	},

	"examples git and flux": func(s *scenario) {
		files := map[string]string{"site/Pulumi.yaml": s.example("git/project/Pulumi.yaml")}
		server := gitserver.Start(s.t)
		server.RequireBasicAuth("git", "your-token")
		repo := server.NewRepo("infra")
		repo.Commit("main", files)
		s.Apply(strings.ReplaceAll(s.example("git/stack.yaml"), "https://git.example.com/infra.git", repo.HTTPURL()))
		s.Apply(s.example("flux/stack.yaml"))
		s.Publish("gitrepository/infra", s.Artifact("main@sha1:1234", files))
		s.comeThrough("site", "site-preview")
		s.destroy("site", "site-preview")
	},

	"example prerequisites": func(s *scenario) {
		s.Apply(s.example("prerequisites/stacks.yaml"))
		s.comeThrough("network", "cluster")
		s.destroy("network", "cluster")
		assert.Equal(s.t, []string{"create network", "create cluster", "delete cluster", "delete network"}, s.Writes())
	},

	"example terraform": func(s *scenario) {
		s.Source("infra", map[string]string{"network/main.tf": s.example("terraform/network/main.tf")})
		s.Apply(s.example("terraform/runner.yaml"))
		s.Apply(strings.Replace(s.example("terraform/network.yaml"), "  interval: 10m\n",
			"  interval: 1h\n  runnerPodTemplate: {spec: {env: [{name: LOCALCLOUD_ENDPOINT, value: $CLOUD}]}}\n", 1))
		s.Apply(s.example("terraform/app.yaml"))
		s.Annotate("terraform/network", holdfastv1.ApproveAnnotation, s.AwaitPlan("terraform/network").Pending)
		s.comeThrough("terraform/network", "app")
		s.destroy("terraform/network", "app")
	},

	"example cloudformation": func(s *scenario) {
		moto := harness.StartMoto(s.t)
		s.UseAWS(moto.URL, "")
		s.Source("infra", map[string]string{"template.yaml": s.example("cloudformation/template.yaml")})
		s.Apply(s.example("cloudformation/stack.yaml"))
		s.comeThrough("cloudformationstack/assets")
		assert.Contains(s.t, moto.S3(http.MethodGet, "", ""), "example-assets")
		s.destroy("cloudformationstack/assets")
		assert.NotContains(s.t, moto.S3(http.MethodGet, "", ""), "example-assets")
	},

	"example rollout": func(s *scenario) {
		names := []string{"shop-canary", "shop-east", "shop-west"}
		s.Apply(s.example("rollout/fleet.yaml"))
		s.Apply(s.example("rollout/strategy.yaml"))
		for _, name := range names {
			s.AwaitReason(name, "HeldForRollout")
		}
		s.Run("holdfast", "rollout", "start", "first", "--strategy=waves", "-l", "app=shop")
		s.AwaitRollout("first", contract.RolloutWaiting, "first-before-production")
		s.onlyNew()
		assert.Equal(s.t, []string{"create shop-canary"}, s.Writes())
		s.Run("holdfast", "rollout", "approve", "first", "production")
		s.AwaitRollout("first", contract.RolloutSucceeded)
		assert.Equal(s.t, []string{"create shop-canary", "create shop-east", "create shop-west"}, s.Writes())
		s.destroy(names...)
	},
}

// example reads one, with its Stacks pointed at the scenario's cloud.
func (s *scenario) example(name string) string {
	return strings.ReplaceAll(readReleased(s.t, "examples/"+name), "  envRefs:\n", "  envRefs:\n    LOCALCLOUD_ENDPOINT: {type: Literal, literal: {value: $CLOUD}}\n")
}

// comeThrough waits for the objects to be ready, and checks that the whole upgrade runs none of them.
func (s *scenario) comeThrough(names ...string) {
	s.t.Helper()
	before := map[string]harness.Status{}
	for _, name := range names {
		before[name] = s.AwaitReady(name)
	}
	s.onlyNew()
	for _, name := range names {
		s.requireNoRun(name, before[name])
	}
}
