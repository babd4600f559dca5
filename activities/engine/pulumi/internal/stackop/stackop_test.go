package stackop

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/contract"
)

// short spells out the words with which the tests write URNs.
var short = strings.NewReplacer(
	"ROOT", "urn:pulumi:dev::app::pulumi:pulumi:Stack::app-dev", "PROVIDER/", "urn:pulumi:dev::app::pulumi:providers:cloud::",
	"THING/", "urn:pulumi:dev::app::cloud:index:Thing::", "SITE/", "urn:pulumi:dev::app::my:index:Site::",
	"PART/", "urn:pulumi:dev::app::my:index:Site$cloud:index:Thing::", "UNKNOWN", sig.UnknownStringValue,
)

const deployed = `
	{"urn": "ROOT"},
	{"urn": "PROVIDER/default", "custom": true, "id": "p1"},
	{"urn": "PROVIDER/west", "custom": true, "id": "p2", "parent": "ROOT"},
	{"urn": "THING/net", "custom": true, "id": "n1", "parent": "ROOT", "provider": "PROVIDER/west::p2", "protect": true},
	{"urn": "SITE/web", "parent": "ROOT"},
	{"urn": "PART/page", "custom": true, "id": "g1", "parent": "SITE/web", "provider": "PROVIDER/default::p1"},
	{"urn": "PART/db", "custom": true, "id": "d1", "parent": "SITE/web", "provider": "PROVIDER/default::p1"},
	{"urn": "THING/db", "custom": true, "id": "d2", "parent": "ROOT", "provider": "PROVIDER/default::p1", "later": 12345678901234567890,
		"dependencies": ["THING/net", "PROVIDER/west"], "propertyDependencies": {"net": ["THING/net"]}, "deletedWith": "THING/net"}`

// leftover is what a replacement leaves behind if it cannot delete the old resource.
const leftover = `, {"urn": "THING/db", "custom": true, "id": "d0", "delete": true, "parent": "ROOT", "provider": "PROVIDER/default::p1"}`

const interrupted = `{"type": "creating", "resource": {"urn": "PART/late", "custom": true, "parent": "SITE/web"}}`

func stateOf(t *testing.T, resources, pending string) State {
	t.Helper()
	const exported = `{"version": 3, "deployment": {"manifest": {}, "resources": [%s], "pending_operations": [%s], "secrets_providers": {}}}`
	s, err := Parse([]byte(short.Replace(fmt.Sprintf(exported, resources, pending))))
	require.NoError(t, err)
	return s
}

func assertRefused(t *testing.T, err error, because string) {
	t.Helper()
	var problem *contract.Problem
	if assert.ErrorAs(t, err, &problem, because) {
		assert.Equal(t, contract.ReasonOperationRefused, problem.Reason)
		assert.Contains(t, problem.Message, short.Replace(because))
	}
}

func assertAre(t *testing.T, want string, got []Resource) {
	t.Helper()
	assert.Equal(t, short.Replace(want), strings.Join(addresses(got), " "))
}

func TestAnAddressNamesOneResource(t *testing.T) {
	s := stateOf(t, deployed+leftover, "")
	for address, id := range map[string]string{
		"net": "n1", "THING/db": "d2", "PART/db": "d1", "cloud:index:Thing page": "g1", "west": "p2",
		"THING/db (replaced d0)": "d0", "db (replaced d0)": "d0",
	} {
		r, err := resolve(short.Replace(address), s.Resources)
		require.NoError(t, err, address)
		assert.Equal(t, id, r.ID, address)
	}
	for address, because := range map[string]string{
		"db": "addresses: THING/db, PART/db.", "pgae": "PART/page", "THING/*": "has no resource", "app-dev": "has no resource",
		"default": "has no resource", "": "has no resource",
	} {
		_, err := resolve(short.Replace(address), s.Resources)
		assertRefused(t, err, because)
	}
	_, err := s.ToReplace(nil)
	assertRefused(t, err, "no address")
}

func TestADigestCoversAllButTheManifest(t *testing.T) {
	digest := func(exported string) []byte {
		s, err := Parse([]byte(exported))
		require.NoError(t, err)
		return s.Digest()
	}
	first := digest(`{"deployment": {"manifest": {"time": 1}, "resources": [{"urn": "a", "outputs": {"size": 1}}]}}`)
	assert.Equal(t, first, digest(`{"deployment": {"manifest": {"time": 2}, "resources": [{"urn":"a","outputs":{"size":1}}]}}`))
	assert.NotEqual(t, first, digest(`{"deployment": {"resources": [{"urn": "a", "outputs": {"size": 2}}]}}`))
	assert.Equal(t, State{}.Digest(), digest(`{"deployment": {"secrets_providers": {"type": "passphrase"}}}`))
	assert.Equal(t, State{}.Digest(), digest(`{"deployment": null}`))
}

func TestAComponentIsForgottenWithItsContents(t *testing.T) {
	s := stateOf(t, deployed, "")
	f, err := s.Forget([]string{"web"}, true)
	require.NoError(t, err)
	assertAre(t, "PART/db PART/page SITE/web", f.Gone)
	assert.Nil(t, f.Rewritten)

	f, err = s.Forget([]string{"web"}, false)
	require.NoError(t, err)
	rewritten, err := Parse(f.Rewritten)
	require.NoError(t, err)
	assertAre(t, "THING/db THING/net PROVIDER/west", addressable(rewritten.Resources))
	assert.True(t, rewritten.HasForgotten([]string{"web", "page"}))
	assert.False(t, rewritten.HasForgotten([]string{"web", "net"}))
	assert.False(t, State{}.HasForgotten([]string{"web"}), "a state that is lost has forgotten nothing")
}

func TestDependentsLoseOnlyTheirDependencies(t *testing.T) {
	f, err := stateOf(t, deployed, "").Forget([]string{"net"}, true)
	require.NoError(t, err)
	assertAre(t, "THING/db", f.Dependents)
	rewritten, err := Parse(f.Rewritten)
	require.NoError(t, err)
	db := rewritten.Resources[len(rewritten.Resources)-1]
	assert.Equal(t, short.Replace("[PROVIDER/west]"), fmt.Sprint(db.dependsOn()))
	assert.Contains(t, string(f.Rewritten), `"later":12345678901234567890`)
	assert.Contains(t, string(f.Rewritten), `"secrets_providers"`)
}

func TestAReplacedResourceIsForgottenApartFromItsReplacement(t *testing.T) {
	const user = `, {"urn": "THING/user", "custom": true, "id": "u1", "dependencies": ["THING/db"]}`
	s := stateOf(t, deployed+leftover+user, "")
	f, err := s.Forget([]string{short.Replace("THING/db (replaced d0)")}, true)
	require.NoError(t, err)
	assert.Empty(t, f.Dependents)
	assert.NotContains(t, string(f.Rewritten), `"d0"`)
	assert.Contains(t, string(f.Rewritten), `"d2"`)

	f, err = s.Forget([]string{short.Replace("THING/db")}, true)
	require.NoError(t, err)
	assert.Contains(t, string(f.Rewritten), `"d0"`)
	assert.NotContains(t, string(f.Rewritten), `"d2"`)
}

func TestWhatCannotBeForgotten(t *testing.T) {
	const child = `, {"urn": "THING/rule", "custom": true, "id": "r1", "parent": "PART/page"},
		{"urn": "THING/route", "custom": true, "id": "r2", "parent": "THING/db"}`
	s := stateOf(t, deployed+child+leftover, interrupted)
	for address, because := range map[string]string{
		"west":             "forget them too: THING/net.",
		"page":             "forget them too: THING/rule.",
		"web":              "settle them first: PART/late.",
		"net":              "forgotten: THING/db. Forget them too, or first settle the interrupted creates: PART/late.",
		"db (replaced d0)": "settle these first: PART/late.",
	} {
		_, err := s.Forget([]string{address}, true)
		assertRefused(t, err, because)
	}
}

func TestAMoveChangesOnlyTheName(t *testing.T) {
	s := stateOf(t, deployed, "")
	for _, to := range []string{"home", "cloud:index:Thing home", "PART/home"} {
		r, urn, err := s.Move("page", short.Replace(to))
		require.NoError(t, err)
		assert.Equal(t, short.Replace("g1 PART/home"), r.ID+" "+string(urn))
	}
	assert.True(t, s.HasMoved("former", "page"))
	assert.False(t, s.HasMoved("net", "page"))
	assert.False(t, s.HasMoved("former", "home"))

	s = stateOf(t, deployed+leftover+`, {"urn": "THING/bound", "custom": true, "replaceWith": ["THING/net"]}`, interrupted)
	for _, test := range []struct{ from, to, because string }{
		{"page", "db", "already has a resource PART/db"},
		{"page", "THING/page", "another parent"},
		{"page", "cloud:index:Other page", "cannot change a resource's type"},
		{"page", "urn:pulumi:dev::app::my:index:Site$cloud:index:Other::page", "cannot change a resource's type"},
		{"page", "urn:pulumi:prod::app::my:index:Site$cloud:index:Thing::page", "another stack"},
		{"page", "urn:pulumi:dev", "neither a name nor a whole URN"},
		{"west", "default_1", "reserved"},
		{"THING/db", "data", "THING/db (replaced d0)"},
		{"net", "network", "THING/bound"},
		{"web", "site", "settle them first: PART/late"},
	} {
		_, _, err := s.Move(short.Replace(test.from), short.Replace(test.to))
		assertRefused(t, err, test.because)
	}
}

func TestWhatCannotBeReplaced(t *testing.T) {
	s := stateOf(t, deployed+leftover+`, {"urn": "THING/read", "custom": true, "external": true}`, "")
	for address, because := range map[string]string{
		"web": "PART/db, PART/page.", "west": "is a provider", "read": "only reads", "db (replaced d0)": "already been replaced",
	} {
		_, err := s.ToReplace([]string{address})
		assertRefused(t, err, because)
	}
}

const declaredToo = `,
	{"urn": "PROVIDER/default_2_0_0", "custom": true,
		"inputs": {"version": "2.0.0", "__internal": {"name": "bridge", "version": "1.0.0", "parameterization": "e30="}}},
	{"urn": "PROVIDER/east", "custom": true, "parent": "ROOT", "inputs": {"region": "east"}},
	{"urn": "PROVIDER/late", "custom": true, "parent": "ROOT", "inputs": {"region": "UNKNOWN"}},
	{"urn": "PART/logo", "custom": true, "parent": "SITE/web", "provider": "PROVIDER/default::p1"},
	{"urn": "SITE/blog", "parent": "ROOT"},
	{"urn": "PART/post", "custom": true, "parent": "SITE/blog", "provider": "PROVIDER/east::UNKNOWN"},
	{"urn": "PART/feed", "custom": true, "parent": "SITE/blog", "provider": "PROVIDER/default_2_0_0::UNKNOWN"},
	{"urn": "THING/far", "custom": true, "parent": "ROOT", "provider": "PROVIDER/late::UNKNOWN"},
	{"urn": "THING/below", "custom": true, "parent": "THING/far"}`

func TestTargetsMayBeNewInTheProgram(t *testing.T) {
	s, declared := stateOf(t, deployed, ""), stateOf(t, deployed+declaredToo, "").Resources
	for address, want := range map[string]string{
		"web": "PART/db PART/logo PART/page SITE/web", "post": "PART/post SITE/blog", "below": "THING/below", "net": "THING/net",
	} {
		targets, err := s.Targets([]string{address}, declared)
		require.NoError(t, err)
		assertAre(t, want, targets)
	}
}

func TestAnAsteriskMatchesNothingElse(t *testing.T) {
	known := stateOf(t, `{"urn": "THING/*.example"}, {"urn": "THING/www.example"}, {"urn": "THING/*.test"}, {"urn": "THING/a-test"}`, "").Resources
	require.NoError(t, RequireLiteral(URNs(known[2:3]), known))
	require.NoError(t, RequireLiteral(URNs(known[:2]), known))
	assertRefused(t, RequireLiteral(URNs(known[:1]), known), "also match THING/www.example.")
}

func TestAnImportAddsTheComponentsAndProvidersThatItNeeds(t *testing.T) {
	s, program := stateOf(t, deployed, ""), Program{Resources: stateOf(t, deployed+declaredToo, "").Resources}
	require.NoError(t, json.Unmarshal([]byte(`{"resources": [
		{"type": "pulumi:providers:cloud", "name": "eastCloud", "logicalName": "east", "inputs": {"region": "east"}},
		{"type": "pulumi:providers:cloud", "name": "late"}]}`), &program.Creates))
	fileFor := func(address string) (string, error) {
		r, err := Import{Address: address}.Declared(program.Resources)
		require.NoError(t, err)
		require.NoError(t, s.CheckImport(r, "id"))
		file, missing := s.ImportFile(r, "id", program)
		encoded, err := json.Marshal(file)
		require.NoError(t, err)
		return string(encoded), missing
	}
	const blog = `{"type": "my:index:Site", "name": "r1", "logicalName": "blog", "component": true}`
	for address, want := range map[string]string{
		"logo": `{"nameTable": {"r1": "SITE/web", "r2": "PROVIDER/default"}, "resources": [
			{"type": "cloud:index:Thing", "name": "r0", "logicalName": "logo", "id": "id", "parent": "r1", "provider": "r2"}]}`,
		"post": `{"resources": [` + blog + `, {"type": "pulumi:providers:cloud", "name": "r2", "logicalName": "east", "inputs": {"region": "east"}},
			{"type": "cloud:index:Thing", "name": "r0", "logicalName": "post", "id": "id", "parent": "r1", "provider": "r2"}]}`,
		"feed": `{"resources": [` + blog + `, {"type": "cloud:index:Thing", "name": "r0", "logicalName": "feed", "id": "id", "parent": "r1",
			"version": "2.0.0", "parameterization": {"pluginName": "bridge", "pluginVersion": "1.0.0", "value": "e30="}}]}`,
	} {
		file, err := fileFor(address)
		require.NoError(t, err)
		assert.JSONEq(t, short.Replace(want), file, address)
	}
	for address, missing := range map[string]string{"far": "PROVIDER/late", "below": "THING/far"} {
		_, err := fileFor(address)
		assert.ErrorContains(t, err, short.Replace(missing))
	}
}

func TestWhatCannotBeImported(t *testing.T) {
	s, declared := stateOf(t, deployed, ""), stateOf(t, deployed+declaredToo, "").Resources
	for wanted, because := range map[Import]string{
		{Address: "lgoo"}:                        "must declare a resource before it is imported",
		{Address: "logo", Type: "cloud:index:X"}: "the type cloud:index:Thing, and not cloud:index:X",
		{Address: "logo", ID: "g1"}:              "that id, at PART/page",
		{Address: "feed", ID: "g1"}:              "that id, at PART/page",
		{Address: "page", ID: "g1"}:              "with that id",
		{Address: "page", ID: "g2"}:              "with another id",
		{Address: "blog"}:                        "is a component",
		{Address: "east"}:                        "is a provider",
		{Address: "db"}:                          "Several resources",
	} {
		r, err := wanted.Declared(declared)
		if err == nil {
			err = s.CheckImport(r, wanted.ID)
		}
		assertRefused(t, err, because)
	}
}

func TestWithoutTheProgramAnImportIsInferredAndProtected(t *testing.T) {
	s := stateOf(t, `{"urn": "ROOT"}, {"urn": "PROVIDER/west", "id": "p2"}, {"urn": "SITE/web"}`, "")
	root := s.Resources[0].URN
	r, err := s.Infer(Import{Address: short.Replace("PART/logo")}, root)
	require.NoError(t, err)
	assert.Equal(t, short.Replace("SITE/web PROVIDER/west::p2 true"), fmt.Sprint(r.Parent, " ", r.Provider, " ", r.Protect))
	r, err = s.Infer(Import{Address: "logo", Type: "cloud:index:Thing"}, root)
	require.NoError(t, err)
	assert.Equal(t, short.Replace("THING/logo"), r.Address())

	s = stateOf(t, deployed+`, {"urn": "SITE/blog"}`, "")
	for wanted, because := range map[Import]string{
		{Address: "logo"}:                                          "needs a type",
		{Address: "logo", Type: "Thing"}:                           "is not a type",
		{Address: "urn:pulumi:prod::app::cloud:index:Thing::logo"}: "not a URN of this stack",
		{Address: short.Replace("PART/logo")}:                      "which is the parent",
		{Address: short.Replace("THING/logo")}:                     "PROVIDER/default, PROVIDER/west.",
	} {
		_, err := s.Infer(wanted, root)
		assertRefused(t, err, because)
	}
}
