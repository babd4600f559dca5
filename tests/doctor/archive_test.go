package doctor_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTroubleWithTheArchiveIsAWarning(t *testing.T) {
	for says, arrange := range map[string]func(*cluster){
		"OK Archive: The controller reaches the archive gs://runs":              func(*cluster) {},
		"Warning Archive: The controller cannot write to .*: no space":          func(c *cluster) { c.answer.Archive.WriteFailure = "no space" },
		"Warning Archive: The controller cannot read .*: denied":                func(c *cluster) { c.answer.Archive.ReadFailure = "denied" },
		`Warning Archive: The outbox has entries .* \(3\)`:                      func(c *cluster) { c.answer.Archive.Late = 3 },
		"Warning Archive: .* pool default is none and the controller's is gs:":  func(c *cluster) { c.pool().Archive.Location = "" },
		"Warning Archive: The last upload of .* pool default failed.*: refused": func(c *cluster) { c.pool().Archive.WriteFailure = "refused" },
	} {
		c := healthy(t)
		c.answer.Archive.Location, c.pool().Archive.Location = "gs://runs", "gs://runs"
		arrange(c)
		assert.Regexp(t, says, lines(c.examine().Findings))
	}
}
