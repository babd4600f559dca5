package main

import (
	"testing"
	"time"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTableReadsWhatPflagPrints(t *testing.T) {
	flags := pflag.NewFlagSet("test", pflag.ContinueOnError)
	flags.Bool("dry", false, "Change nothing.")
	flags.Duration("grace", time.Hour, "How long (at most).")
	flags.Int64("max-bytes", 8<<20, "The limit.")
	flags.StringSlice("schemes", []string{"http", "ssh"}, "Allowed; * is all.")
	flags.Duration("stop", 90*time.Second, "How long.")
	flags.String("work", "/tmp/x", "A folder.")

	rows, err := table("Usage of test:\n"+flags.FlagUsages(), map[string]note{"work": {Default: "a temporary one", More: "More."}})
	require.NoError(t, err)
	assert.Equal(t, []row{
		{"dry", "`false`", "Change nothing."},
		{"grace", "`1h`", "How long (at most)."},
		{"max-bytes", "8 MiB", "The limit."},
		{"schemes", "`http,ssh`", `Allowed; \* is all.`},
		{"stop", "`1m30s`", "How long."},
		{"work", "a temporary one", "A folder. More."},
	}, rows)

	_, err = table(flags.FlagUsages(), map[string]note{"gone": {}})
	require.ErrorContains(t, err, "--gone")
	_, err = table(flags.FlagUsages()+"      a second line\n", nil)
	require.ErrorContains(t, err, "a second line")
}
