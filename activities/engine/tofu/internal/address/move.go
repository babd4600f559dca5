package address

import (
	"errors"
	"fmt"
	"slices"
)

// Move is a change of address.
type Move struct{ From, To Address }

// Moves is what a move comes to.
type Moves struct {
	// Instances has the old and the new address of each instance that moves.
	Instances []Move
	// Commands has the arguments of each `state mv`. The CLI moves only one instance of a module at a time.
	Commands []Move
}

// Expand works out what the move does to a state's instances, of which From must contain at least one. It fails where the
// CLI would.
func (m Move) Expand(instances []Address) (Moves, error) {
	switch {
	case m.From.Equal(m.To):
		return Moves{}, errors.New("the two addresses are the same")
	case m.From.IsModule() != m.To.IsModule():
		return Moves{}, errors.New("a module can only become a module, and a resource a resource")
	case m.From.IsModule():
		return m.ofModule(instances)
	case m.From.Type != m.To.Type || m.From.Data != m.To.Data:
		return Moves{}, errors.New("a resource cannot change its type. Forget it, and import it at the new address")
	}
	moving, moves := m.From.Within(instances), Moves{Commands: []Move{m}}
	if len(moving) == 1 && moving[0].Equal(m.From) {
		if slices.ContainsFunc(instances, m.To.Equal) {
			return Moves{}, taken(m.To)
		}
		moves.Instances = []Move{m}
		return moves, nil
	}
	if m.To.Resource.Key != "" {
		return Moves{}, needsKey(moving[0])
	}
	if there := m.To.Within(instances); len(there) > 0 {
		return Moves{}, taken(there[0])
	}
	for _, instance := range moving {
		to := m.To
		to.Resource.Key = instance.Resource.Key
		moves.Instances = append(moves.Instances, Move{instance, to})
	}
	return moves, nil
}

func (m Move) ofModule(instances []Address) (moves Moves, err error) {
	occupied, commanded := map[string]Address{}, map[string]bool{}
	for _, instance := range instances {
		occupied[Address{Modules: instance.Modules}.String()] = instance
	}
	depth := len(m.From.Modules)
	for _, instance := range m.From.Within(instances) {
		command := Move{Address{Modules: instance.Modules[:depth]}, Address{Modules: slices.Clone(m.To.Modules)}}
		if !command.From.Equal(m.From) {
			last := &command.To.Modules[len(m.To.Modules)-1]
			if last.Key != "" {
				return Moves{}, needsKey(command.From)
			}
			last.Key = instance.Modules[depth-1].Key
		}
		to := instance
		to.Modules = slices.Concat(command.To.Modules, instance.Modules[depth:])
		if there, exists := occupied[Address{Modules: to.Modules}.String()]; exists {
			return Moves{}, taken(there)
		}
		moves.Instances = append(moves.Instances, Move{instance, to})
		if !commanded[command.From.String()] {
			commanded[command.From.String()] = true
			moves.Commands = append(moves.Commands, command)
		}
	}
	return moves, nil
}

// Done reports whether a state's instances are as the move would leave them.
func (m Move) Done(instances []Address) bool {
	// One address may lie within the other, as when a resource gains or loses a count.
	left := func(instance Address) bool {
		return instance.Equal(m.From) || m.From.Contains(instance) && !m.To.Contains(instance)
	}
	if m.To.Contains(m.From) && !m.From.Contains(m.To) {
		left = m.From.Contains
	}
	return slices.ContainsFunc(instances, m.To.Contains) && !slices.ContainsFunc(instances, left)
}

func taken(instance Address) error { return fmt.Errorf("the state already has %s", instance) }

func needsKey(example Address) error {
	return fmt.Errorf("the new address has a key, so the old one must name one instance, such as %s", example)
}
