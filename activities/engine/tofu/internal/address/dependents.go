package address

import (
	"regexp"
	"slices"
	"strings"
)

// Graph has, for each node of a module's graph, the nodes that refer to it. A resource's node is named as its block is.
type Graph map[string][]string

var edge = regexp.MustCompile(`(?m)^\s*"\[root\] (.+)" -> "\[root\] (.+)"`)

// ReadGraph reads what `graph -type=plan` prints. A state lists dependencies too, but lacks them after an import or a move.
func ReadGraph(dot []byte) Graph {
	node := func(label []byte) string { return strings.TrimSuffix(string(label), " (expand)") }
	graph := Graph{}
	for _, found := range edge.FindAllSubmatch(dot, -1) {
		graph[node(found[2])] = append(graph[node(found[2])], node(found[1]))
	}
	return graph
}

// Dependents returns those of the instances that may depend on any of the subjects, directly or not.
func (g Graph) Dependents(subjects, instances []Address) (dependents []Address) {
	reachedFrom := map[string]map[string]bool{}
	reached := make([]map[string]bool, len(subjects))
	for i, subject := range subjects {
		block := subject.block()
		if reachedFrom[block] == nil {
			reachedFrom[block] = map[string]bool{}
			g.reach(reachedFrom[block], block)
		}
		reached[i] = reachedFrom[block]
	}
	for _, instance := range instances {
		block := instance.block()
		for i, subject := range subjects {
			if reached[i][block] && !inSiblingModules(subject, instance) && !slices.ContainsFunc(subjects, instance.Equal) {
				dependents = append(dependents, instance)
				break
			}
		}
	}
	return dependents
}

func (g Graph) reach(reached map[string]bool, from string) {
	for _, node := range g[from] {
		if !reached[node] {
			reached[node] = true
			g.reach(reached, node)
		}
	}
}

// inSiblingModules reports whether the two lie in different instances of one module call, which do not refer to each other.
func inSiblingModules(a, b Address) bool {
	for i := range min(len(a.Modules), len(b.Modules)) {
		if a.Modules[i] != b.Modules[i] {
			return a.Modules[i].Name == b.Modules[i].Name
		}
	}
	return false
}
