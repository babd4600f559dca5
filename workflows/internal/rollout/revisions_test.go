package rollout

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"holdfast.dev/holdfast/internal/contract"
)

func TestWhichCommitEachTargetGets(t *testing.T) {
	v1, v2 := strings.Repeat("1", 40), strings.Repeat("2", 40)
	flux := func(ref, commit string) contract.Surveyed {
		return contract.Surveyed{Head: contract.Head{Repository: "host/infra", Ref: ref, Commit: commit}}
	}
	git := func(ref, commit string) contract.Surveyed {
		return contract.Surveyed{Head: contract.Head{Repository: "host/infra", Ref: ref, Commit: commit, Seekable: true}}
	}
	running := func(s contract.Surveyed) contract.Surveyed {
		s.Runs = true
		return s
	}
	elsewhere := contract.Surveyed{Head: contract.Head{Repository: "host/other", Commit: v1}}

	for name, test := range map[string]struct {
		revision           string
		canary, production contract.Surveyed
		gets               []string
		waits              string
	}{
		"two sources agree":                {canary: git("main", v2), production: flux("main", v2), gets: []string{v2, v2}},
		"the canary's source lags":         {canary: running(flux("main", v1)), production: git("main", v2), waits: "the same commit"},
		"production's source lags":         {canary: git("", v2), production: running(flux("main", v1)), waits: "the same commit"},
		"production follows another ref":   {canary: git("main", v1), production: git("release", v2), waits: "no earlier stage would prove"},
		"production keeps its hotfix":      {canary: git("main", v2), production: running(git("hotfix", v1)), gets: []string{v2, v1}},
		"two repositories":                 {canary: git("main", v2), production: elsewhere, gets: []string{v2, v1}},
		"an older commit is named":         {revision: v1, canary: git("main", v2), production: git("main", v2), gets: []string{v1, v1}},
		"Flux has only a newer one":        {revision: v1, canary: git("main", v2), production: flux("main", v2), waits: "when it has " + v1},
		"a head is abbreviated":            {revision: v1[:7], canary: git("main", v2), production: flux("main", v1), gets: []string{v1, v1}},
		"an older commit is abbreviated":   {revision: v1[:7], canary: git("main", v2), production: git("main", v2), waits: "whole hash"},
		"the named commit has yet to come": {revision: v2, canary: flux("main", v1), production: flux("main", v1), waits: "No target's source"},
	} {
		r := &rollout{Rollout: contract.Rollout{Revision: test.revision, Targets: make([]contract.Target, 2)}}
		targets := []surveyed{{Surveyed: test.canary}, {Surveyed: test.production, position: 1, stage: 1}}
		if awaited := r.agree(targets); test.waits != "" {
			assert.Contains(t, awaited, test.waits, name)
		} else if assert.Empty(t, awaited, name) {
			for i, target := range targets {
				assert.Equal(t, test.gets[i], target.Head.Commit, name)
			}
		}
	}
}
