package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRolloutStartIsToldWhichStacks(t *testing.T) {
	for says, choices := range map[string][][]string{
		"give -l to select the objects, or --all": {nil, {"--review"}, {"--all=false"}, {"-l", ""}, {"-l", " "}},
		"give -l or --all, not both":              {{"--all", "-l", "app=shop"}},
		"waves":                                   {{"--all"}, {"-l", "app=shop"}}, // They get as far as the missing strategy.
	} {
		for _, flags := range choices {
			c := newCluster(t)
			assert.Contains(t, c.expect(1, append([]string{"rollout", "start", "first", "--strategy=waves"}, flags...)...), says, flags)
			assert.Empty(t, c.Writes())
		}
	}
}
