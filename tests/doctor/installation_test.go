package doctor_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	authorizationv1 "k8s.io/api/authorization/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/diagnosis"
	"holdfast.dev/holdfast/internal/doctor"
)

func TestAHealthyInstallationPassesEveryCheck(t *testing.T) {
	report := healthy(t).examine()
	assert.Equal(t, doctor.OK, report.Level, lines(report.Findings))
	var checks []doctor.Check
	for _, f := range report.Findings {
		checks = append(checks, f.Check)
	}
	assert.Equal(t, []doctor.Check{
		doctor.Controller, doctor.CRDs, doctor.Roles, doctor.Temporal, doctor.Pools, doctor.Tools, doctor.Sandbox, doctor.Artifacts, doctor.Archive,
		doctor.ReplacedOperators,
	}, checks)
	assert.Contains(t, lines(report.Findings), "has pulumi 3.277.0, tofu 1.12.6.")
}

func deployment(name, image string, replicas int) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s, namespace: old},
		spec: {replicas: %d, template: {spec: {containers: [{name: manager, image: "%s"}]}}}}`, name, replicas, image)
}

func lease(name string, renewed time.Time) string {
	return fmt.Sprintf(`{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: %s, namespace: old},
		spec: {holderIdentity: laptop, leaseDurationSeconds: 3600, renewTime: "%s"}}`, name, renewed.UTC().Format(metav1.RFC3339Micro))
}

func TestWhatIsWrongWithAnInstallationIsNamed(t *testing.T) {
	add := func(manifests ...string) func(*cluster) {
		return func(c *cluster) { c.manifests = append(c.manifests, manifests...) }
	}
	outage := func(cause diagnosis.Cause) func(*cluster) {
		return func(c *cluster) { c.answer.Temporal.Outage = &diagnosis.Outage{Cause: cause, Message: "no"} }
	}
	download := func(download contract.Download, used bool) func(*cluster) {
		return func(c *cluster) {
			source := diagnosis.Source{Group: "source.toolkit.fluxcd.io", Kind: "GitRepository", Namespace: "team", Name: "infra"}
			c.pool().Artifacts = []diagnosis.Artifact{{Source: source, Host: "flux", Download: download}}
			if used {
				add(runnerAccount, gitRepository("infra", artifactURL), terraform("net", fromFlux))(c)
			}
		}
	}
	for name, test := range map[string]struct {
		arrange func(*cluster)
		level   doctor.Level
		says    string
	}{
		"own CRD missing":    {func(c *cluster) { delete(c.crds, "orphanrecords") }, doctor.Failure, `CRDs: The CRD orphanrecords.* is missing.*crds/holdfast.dev_orphanrecords.yaml`},
		"served CRD missing": {func(c *cluster) { delete(c.crds, "programs") }, doctor.Failure, `CRDs: The CRD programs.pulumi.com is missing`},
		"kind done without": {func(c *cluster) {
			delete(c.crds, "cloudformationstacks")
			c.answer.Served = c.answer.Served[:2]
		}, doctor.Warning, `no CloudFormationStack can be created`},
		"old operator's CRD": {func(c *cluster) { c.leaveToOldOperator("terraforms", "v1alpha1") }, doctor.Failure,
			`another operator's.* does not serve v1alpha2, lacks spec.finalizeTimeout, status.lifecycle`},
		"CRD lacks a nested field": {func(c *cluster) {
			delete(c.crds["stacks"].Spec.Versions[1].Schema.OpenAPIV3Schema.Properties["spec"].Properties["healthChecks"].Items.Schema.Properties, "url")
		}, doctor.Failure, `lacks spec.healthChecks.url in v1alpha1\.`},
		"unknown stored version": {func(c *cluster) { c.crds["stacks"].Status.StoredVersions = []string{"v1beta9", "v1"} }, doctor.Failure, `stored as v1beta9`},
		"conversion webhook": {func(c *cluster) {
			c.crds["stacks"].Spec.Conversion = &apiextensionsv1.CustomResourceConversion{Strategy: apiextensionsv1.WebhookConverter}
		}, doctor.Failure, `converted by a webhook`},
		"CRD came after the start": {func(c *cluster) { c.answer.Served = c.answer.Served[1:] }, doctor.Failure, `serves no Stack. Restart`},

		"worker lacks a right": {func(c *cluster) {
			c.lacking = func(user string, r authorizationv1.ResourceAttributes) bool {
				return user == "system:serviceaccount:ops:hf-worker" && (r.Subresource == "exec" || r.Resource == "secrets")
			}
		}, doctor.Failure, `ops/hf-worker may not create pods/exec, create/get/update secrets in ops\.`},
		"rights only in the watched namespaces": {func(c *cluster) {
			c.answer.Settings.WatchNamespaces = []string{"team", "other"}
			c.lacking = func(_ string, r authorizationv1.ResourceAttributes) bool {
				return r.Resource == "configmaps" && r.Verb == "get" && !slices.Contains([]string{"team", "ops"}, r.Namespace)
			}
		}, doctor.Failure, `ops/hf-controller may not get configmaps in other\.`},

		"Temporal down":     {outage(diagnosis.Unreachable), doctor.Failure, `(?s)cannot reach Temporal.*temporal.address.*Unchecked Pools`},
		"Temporal refuses":  {outage(diagnosis.Refused), doctor.Failure, `temporal.apiKey`},
		"no namespace":      {outage(diagnosis.NoNamespace), doctor.Failure, `no namespace "holdfast"`},
		"search attributes": {func(c *cluster) { c.answer.Temporal.BadAttributes = []string{"HoldfastName"} }, doctor.Warning, `HoldfastName are missing`},
		"pollers of another version": {func(c *cluster) {
			c.answer.Temporal.Workflows = diagnosis.Pollers{Queue: "q", OtherVersions: []string{"0.1.0"}}
		}, doctor.Failure, `No worker polls the task queue q.*version 0.1.0`},
		"pollers unknown": {func(c *cluster) { c.answer.Temporal.Controllers = diagnosis.Pollers{Unknown: "denied"} }, doctor.Unchecked, `who polls.*denied`},

		"pool absent":  {func(c *cluster) { c.pool().Absent = true }, doctor.Failure, `(?s)No worker of the pool default.*Unchecked Tools`},
		"no runner":    {func(c *cluster) { c.pool().RunnerFailure = "disk full" }, doctor.Failure, `Sandbox: .*disk full`},
		"sandbox off":  {func(c *cluster) { c.pool().Settings.Sandbox = false }, doctor.Warning, `has no sandbox`},
		"no paths":     {func(c *cluster) { c.pool().Layout = "folder" }, doctor.Warning, `cannot give them the fixed paths`},
		"pool's CLI":   {func(c *cluster) { c.pool().Settings.TerraformCLI = "Terraform" }, doctor.Failure, `has no terraform on its PATH`},
		"flux blocked": {download(contract.Download{Failure: "no answer in 5s"}, true), doctor.Failure, `cannot download from flux.*no answer in 5s.*flux.namespace`},
		"flux proxied": {download(contract.Download{Status: 403}, true), doctor.Failure, `HTTP 403 Forbidden`},
		"flux unused":  {download(contract.Download{Failure: "refused"}, false), doctor.Warning, `No object in scope has such a source`},
		"flux untried": {download(contract.Download{}, true), doctor.Unchecked, `given no artifact`},

		"Pulumi operator": {add(deployment("x", "mirror:5000/a/pulumi-kubernetes-operator:v2.9.0@sha256:00", 1)), doctor.Failure,
			`Pulumi Kubernetes Operator is running.*kubectl -n old scale deployment/x --replicas=0`},
		"tofu-controller": {add(deployment("x", "ghcr.io/weaveworks/tf-controller:v0.15.1", 2)), doctor.Failure, `tofu-controller is running`},
		"branch planner":  {add(deployment("x", "ghcr.io/flux-iac/branch-planner:v0.16.0", 1)), doctor.Failure, `branch planner is running`},
		"cfn controller":  {add(deployment("cfn-controller", "own/build", 1)), doctor.Failure, `CloudFormation controller for Flux is running`},
		"only its lease":  {add(lease("operator.pulumi.com", time.Now())), doctor.Failure, `laptop holds its Lease old/operator.pulumi.com`},
		"stopped, or another's": {add(deployment("x", "flux-iac/tofu-controller", 0), deployment("ctf-controller", "ctf-controller", 1),
			lease("operator.pulumi.com", time.Now().Add(-2*time.Hour))), doctor.OK, `None of the three`},

		"controller silent": {func(c *cluster) { c.askErr = errors.New("no answer in 8s") }, doctor.Unchecked, `(?s)no answer in 8s.*Unchecked Temporal.*Unchecked Pools`},
		"another release":   {func(c *cluster) { c.answer.Version = "9.0.0" }, doctor.Warning, `command of the version 9.0.0`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := healthy(t)
			test.arrange(c)
			report := c.examine()
			assert.Equal(t, test.level, report.Level, lines(report.Findings))
			assert.Regexp(t, test.says, lines(report.Findings))
			for _, f := range report.Findings {
				assert.Equal(t, f.Level != doctor.OK, f.Fix != "", "%+v", f)
			}
		})
	}
}

func TestACheckThatTheUserMayNotMakeIsNeverHealthy(t *testing.T) {
	for kind, checks := range map[string][]doctor.Check{
		"CustomResourceDefinition": {doctor.CRDs},
		"SubjectAccessReview":      {doctor.Roles},
		"Lease":                    {doctor.ReplacedOperators},
		"Stack":                    {doctor.Objects},
		"Pod":                      {doctor.Controller, doctor.Temporal, doctor.Pools},
		"Deployment":               {doctor.Controller, doctor.Roles, doctor.Temporal, doctor.Pools, doctor.ReplacedOperators},
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			c := healthy(t)
			c.forbidden = []string{kind}
			report := c.examine()
			assert.Equal(t, doctor.Unchecked, report.Level)
			assert.Contains(t, lines(report.Findings), "Run this as someone who may")
			for _, check := range checks {
				assert.Contains(t, lines(report.Findings), "Unchecked "+string(check))
				assert.NotContains(t, lines(report.Findings), "OK "+string(check))
			}
		})
	}
}
