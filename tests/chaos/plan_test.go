package chaos

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"holdfast.dev/holdfast/tests/harness"
)

// stack is one version of a stack in the graph.
type stack struct {
	name          string
	onS3          bool
	prerequisites []string
	version       int
}

// things makes each new version update two things in turn, create one and delete one.
func (s stack) things() harness.Things {
	return harness.Things{
		s.name + "_a":            s.value(),
		s.name + "_b":            "${" + s.name + "_a.value}",
		s.name + "_" + s.value(): s.value(),
	}
}

func (s stack) value() string { return fmt.Sprint("v", s.version) }

// object is its name to the harness. Every third is a Terraform.
func object(name string) string {
	if n, _ := strconv.Atoi(name[1:]); n%3 == 2 {
		return "terraform/" + name
	}
	return name
}

func (s stack) isTerraform() bool { return object(s.name) != s.name }

// stackOf names the stack that a thing belongs to.
func stackOf(thing string) string {
	name, _, _ := strings.Cut(thing, "_")
	return name
}

type victim string

const (
	controller victim = "controller"
	temporal   victim = "Temporal"
	// worker leaves its runners to stop by themselves, and container takes them along.
	worker    victim = "worker"
	container victim = "worker with its runners"
)

var victims = []victim{controller, temporal, worker, container}

// restore is a store that goes back to the copy made before its round, or is lost.
type restore string

const (
	olderTemporal restore = "Temporal's database"
	// olderStatuses and lostSnapshots are what a restore of etcd does to Holdfast's own data. Its objects
	// stay, as a GitOps tool would bring them back, so that the plan still says what the cloud must hold.
	olderStatuses restore = "every status"
	lostSnapshots restore = "every snapshot"
)

var restores = []restore{olderTemporal, olderStatuses, lostSnapshots}

// round is some changes, a pause once a write has begun, and a burst of kills,
// of which the later ones strike during the recovery from the first.
type round struct {
	create, edit []stack
	remove       []string
	pause        time.Duration
	victims      []victim
	// restore, if set, follows the kills.
	restore restore
}

// plan follows from the seed alone. Only the timing differs between its runs.
type plan struct {
	rounds []round
	// live and removed are how it leaves the stacks.
	live, removed []stack

	random *rand.Rand
}

func newPlan(seed uint64, stacks, kills int) *plan {
	p := &plan{random: rand.New(rand.NewPCG(seed, 0))}
	// Dealing from a deck lets even a short run meet every victim.
	var deck []victim
	for len(deck) < kills {
		deck = append(deck, shuffled(p.random, victims)...)
	}
	for deck = deck[:kills]; len(deck) > 0; {
		burst := min(1+p.random.IntN(len(victims)), len(deck))
		r := round{victims: deck[:burst], pause: time.Duration(p.random.Int64N(int64(2 * writeTime)))}
		deck = deck[burst:]

		if len(p.live) > 0 {
			if i := p.random.IntN(len(p.live)); p.random.IntN(4) == 0 {
				r.remove = p.remove(p.live[i].name)
			} else {
				p.live[i].version++
				r.edit = []stack{p.live[i]}
			}
		}
		for len(p.live) < stacks {
			r.create = append(r.create, p.add())
		}
		p.rounds = append(p.rounds, r)
	}
	// The first round has nothing to go back to.
	for i := 1; i < len(p.rounds); i++ {
		if p.rounds[i].restore = restores[(i-1)%len(restores)]; i > len(restores) && p.random.IntN(2) == 0 {
			p.rounds[i].restore = ""
		}
	}
	return p
}

// add makes a stack that needs up to two others.
func (p *plan) add() stack {
	n := len(p.live) + len(p.removed)
	s := stack{name: fmt.Sprint("s", n), onS3: n%2 == 1, version: 1}
	for _, parent := range shuffled(p.random, p.live)[:min(len(p.live), max(0, p.random.IntN(4)-1))] {
		s.prerequisites = append(s.prerequisites, parent.name)
	}
	p.live = append(p.live, s)
	return s
}

// remove takes out a stack and all that need it, and names them in any order.
func (p *plan) remove(name string) []string {
	var names []string
	// A stack comes after its prerequisites, so one pass finds them all.
	p.live = slices.DeleteFunc(p.live, func(s stack) bool {
		goes := s.name == name || slices.ContainsFunc(s.prerequisites, func(parent string) bool { return slices.Contains(names, parent) })
		if goes {
			names, p.removed = append(names, s.name), append(p.removed, s)
		}
		return goes
	})
	return shuffled(p.random, names)
}

func shuffled[T any](random *rand.Rand, items []T) []T {
	items = slices.Clone(items)
	random.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items
}

func TestPlanFollowsFromItsSeed(t *testing.T) {
	rounds := func(seed uint64) []round { return newPlan(seed, 20, 100).rounds }
	first := rounds(1)
	assert.Equal(t, first, rounds(1))
	assert.NotEqual(t, first, rounds(2))
}
