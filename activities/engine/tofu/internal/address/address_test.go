package address

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func parseAll(t *testing.T, texts ...string) (addresses []Address) {
	t.Helper()
	for _, text := range texts {
		parsed, err := Parse(text)
		require.NoError(t, err, text)
		addresses = append(addresses, parsed)
	}
	return addresses
}

func TestAnAddressIsWrittenAsTheCLIWritesIt(t *testing.T) {
	for text, want := range map[string]string{
		"module.module.module.data.data.t.data": "module.module.module.data.data.t.data",
		` t.n[ 01 ] `:                           `t.n[1]`,
		`t.n["1"]`:                              `t.n["1"]`,
		`module.m["a.b] \"c\"\n\u00e9"].t.n`:    `module.m["a.b] \"c\"\né"].t.n`,
		`t.n["$${a} %%{b}"]`:                    `t.n["$${a} %%{b}"]`,
		`t.n["${file(\"x\")} %{b}"]`:            `t.n["$${file(\"x\")} %%{b}"]`,
	} {
		assert.Equal(t, want, parseAll(t, text)[0].String())
	}
}

func TestWhatIsNoAddressIsRefused(t *testing.T) {
	for _, text := range []string{
		"", "name", "module", "data.t", "t.n.id", "t[0].n", "t.n[0][1]", "t.n[-1]", "t.n[1.5]", "t.n[eu]", "t.n[*]", "module[0].m.t.n",
		"-destroy", "t.n -destroy", "t.n\n}\nresource \"t\" \"x\" {", "t.n[true]", "t.n[1e999999999]",
	} {
		_, err := Parse(text)
		assert.Error(t, err, text)
	}
}

func state(t *testing.T) []Address {
	return parseAll(t, "t.one", "t.many[0]", "t.many[1]", "data.t.one",
		`module.m["a"].t.x`, `module.m["a"].module.in.t.y`, `module.m["b"].t.x`, "module.mm.t.x")
}

func TestOnlyTheLastKeyMayBeLeftOut(t *testing.T) {
	for text, want := range map[string][]string{
		"t.one": {"t.one"}, "t.many": {"t.many[0]", "t.many[1]"}, "t.many[1]": {"t.many[1]"}, "t.one[0]": nil, `t.many["1"]`: nil,
		"module.m":                {`module.m["a"].t.x`, `module.m["a"].module.in.t.y`, `module.m["b"].t.x`},
		`module.m["a"].module.in`: {`module.m["a"].module.in.t.y`},
		"module.m.t.x":            nil, "module.m.module.in": nil,
	} {
		assert.Equal(t, want, Strings(parseAll(t, text)[0].Within(state(t))), text)
	}
}

func TestAMoveIsExpandedAndThenSeenToBeDone(t *testing.T) {
	for _, c := range []struct {
		from, to string
		want     []string
		commands int
	}{
		{"t.one", "t.one[0]", []string{"t.one[0]"}, 1},
		{"t.one", "t.many[2]", []string{"t.many[2]"}, 1},
		{"t.many[0]", "t.many", []string{"t.many"}, 1},
		{"t.many", "module.n.t.all", []string{"module.n.t.all[0]", "module.n.t.all[1]"}, 1},
		{"module.mm", "module.mm[0]", []string{"module.mm[0].t.x"}, 1},
		{"module.mm", "module.mm.module.in", []string{"module.mm.module.in.t.x"}, 1},
		{`module.m["b"]`, "module.m", []string{"module.m.t.x"}, 1},
		{"module.m", "module.n", []string{`module.n["a"].t.x`, `module.n["a"].module.in.t.y`, `module.n["b"].t.x`}, 2},
	} {
		ends, instances := parseAll(t, c.from, c.to), state(t)
		move := Move{ends[0], ends[1]}
		assert.False(t, move.Done(instances), c)
		moves, err := move.Expand(instances)
		require.NoError(t, err, c)
		assert.Len(t, moves.Commands, c.commands, c)
		var got []string
		for i, instance := range instances {
			for _, moved := range moves.Instances {
				if moved.From.Equal(instance) {
					instances[i], got = moved.To, append(got, moved.To.String())
				}
			}
		}
		assert.Equal(t, c.want, got)
		assert.True(t, move.Done(instances), c)
	}
}

func TestAMoveThatTheCLIWouldRefuseSaysWhy(t *testing.T) {
	for _, c := range [][3]string{
		{"t.one", "t.one", "the same"}, {"t.one", "u.one", "its type"}, {"t.one", "data.t.two", "its type"}, {"t.one", "module.n", "a module"},
		{"t.one", "t.many[1]", "already has t.many[1]"}, {"t.many", "t.one", "already has t.one"}, {"t.many", "t.n[0]", "such as t.many[0]"},
		{"module.m", "module.n[0]", `such as module.m["a"]`}, {`module.m["b"]`, "module.mm", "already has module.mm.t.x"},
	} {
		ends := parseAll(t, c[0], c[1])
		_, err := Move{ends[0], ends[1]}.Expand(state(t))
		assert.ErrorContains(t, err, c[2], c)
	}
}

func TestDependentsAreFoundThroughOtherNodesButNotInSiblingModules(t *testing.T) {
	graph := ReadGraph([]byte(`digraph {
		"[root] t.one (expand)" [label = "t.one", shape = "box"]
		"[root] module.m.module.in.t.y (expand)" -> "[root] module.m.t.x (expand)"
		"[root] module.m (close)" -> "[root] module.m.module.in.t.y (expand)"
		"[root] provider[\"r/k8s\"]" -> "[root] module.m (close)"
		"[root] t.many (expand)" -> "[root] provider[\"r/k8s\"]"
		"[root] module.m.t.x (expand)" -> "[root] t.one (expand)"
	}`))
	dependents := func(subject string) []string { return Strings(graph.Dependents(parseAll(t, subject), state(t))) }
	assert.Equal(t, []string{"t.many[0]", "t.many[1]", `module.m["a"].module.in.t.y`}, dependents(`module.m["a"].t.x`))
	assert.Equal(t, []string{"t.many[0]", "t.many[1]"}, dependents(`module.m["b"].t.x`))
	assert.Empty(t, dependents("t.many[0]"))
}
