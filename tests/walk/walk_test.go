// Package walk does to stacks, in a seeded order, what people do. It expects no particular
// outcome: after each step it answers what Holdfast asks of a person, and has the audit judge.
package walk

import (
	"flag"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/devenv"
	"holdfast.dev/holdfast/tests/harness"
)

// The defaults are the short form.
var (
	seed   = flag.Uint64("seed", 1, "Decides the steps.")
	length = flag.Int("steps", 8, "How many steps there are.")
	only   = flag.String("only", "", "A pattern that the steps' names must match, beside those that a team cannot do without.")
)

// engines has CloudFormation less often, as fewer steps apply to it.
var engines = []string{pulumi, terraform, pulumi, terraform, cloudFormation}

func TestMain(m *testing.M) { harness.MainWithKMS(m) }

func TestWalk(t *testing.T) {
	// A stop is short, so that a drain or a cancel cuts short what the cloud is slow about.
	env := harness.Start(t, devenv.Options{WorkerArgs: []string{"--drain-timeout=1s", "--stop-timeout=1s"}, ControllerArgs: []string{"--sweep-interval=2s"}})
	random := rand.New(rand.NewPCG(*seed, 0))
	var deck []step
	for taken := 0; taken < *length; {
		// Each team is a test of its own, so that one run can find several faults.
		engine := engines[random.IntN(len(engines))]
		before := taken
		t.Run(strings.TrimSuffix(engine, "/"), func(t *testing.T) {
			team := newTeam(t, env, engine, random)
			for ; taken < *length && !team.disbanded; team.settle() {
				// Dealing from a deck lets a walk meet every step soon.
				for !slices.ContainsFunc(deck, team.can) {
					deck = append(deck, shuffled(random)...)
				}
				i := slices.IndexFunc(deck, team.can)
				next := deck[i]
				deck, taken = slices.Delete(deck, i, i+1), taken+1
				t.Logf("step %d: %s", taken, next.name)
				next.take(team)
			}
		})
		require.Greater(t, taken, before, "the team could not even deploy")
	}
}

func shuffled(random *rand.Rand) []step {
	wanted := regexp.MustCompile(*only + "|^(resume|create the object again|delete the namespace)$")
	deck := slices.DeleteFunc(slices.Clone(steps), func(s step) bool { return !wanted.MatchString(s.name) })
	random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
	return deck
}
