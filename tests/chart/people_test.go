package chart

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	rbacv1 "k8s.io/api/rbac/v1"

	"holdfast.dev/holdfast/internal/kinds"
)

const aggregateTo = "rbac.authorization.k8s.io/aggregate-to-"

// verbs lists what a role may do to each resource.
func verbs(role rbacv1.ClusterRole) map[string][]string {
	all := map[string][]string{}
	for _, rule := range role.Rules {
		for _, resource := range rule.Resources {
			all[resource] = append(all[resource], rule.Verbs...)
		}
	}
	return all
}

func TestRolesForPeople(t *testing.T) {
	roles := objects[rbacv1.ClusterRole](t, render(t, trial, "--set=aggregateRoles=true"), "ClusterRole")
	of := func(name string) map[string][]string { return verbs(roles["holdfast-"+name]) }
	reading := []string{"get", "list", "watch"}

	for _, name := range []string{"viewer", "log-reader", "editor", "aggregate-to-view", "aggregate-to-edit"} {
		assert.NotEmpty(t, of(name), name)
		for resource, granted := range of(name) {
			assert.NotRegexp(t, `/|\*|secrets|orphanrecords`, resource, name)
			readOnly := resource == "runlogs" || resource == "stageapprovals" || name == "aggregate-to-view" ||
				resource != "stackqueries" && (name == "viewer" || name == "log-reader")
			if readOnly {
				assert.Subset(t, reading, granted, "%s on %s", name, resource)
			}
		}
	}
	for _, kind := range kinds.All() {
		assert.Equal(t, reading, of("viewer")[kind.Resource.Resource])
		assert.Contains(t, of("aggregate-to-edit")[kind.Resource.Resource], "patch")
	}
	assert.NotContains(t, of("viewer"), "runlogs")
	assert.Equal(t, reading, of("aggregate-to-view")["runlogs"], "as with pods/log")
	assert.Contains(t, of("aggregate-to-edit")["stackqueries"], "create")
	assert.Equal(t, "true", roles["holdfast-aggregate-to-view"].Labels[aggregateTo+"view"])
	assert.Equal(t, "true", roles["holdfast-aggregate-to-edit"].Labels[aggregateTo+"edit"])

	manifests := render(t, trial)
	assert.NotContains(t, manifests, aggregateTo, "an upgrade gives nobody a new right")
	assert.Subset(t, slices.Collect(maps.Keys(objects[rbacv1.ClusterRole](t, manifests, "ClusterRole"))),
		[]string{"holdfast-viewer", "holdfast-log-reader", "holdfast-editor"})
}
