package report

import (
	"bufio"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/mask"
	"holdfast.dev/holdfast/internal/runnerapi"
)

// hear has a worker read all that a reporter is told, and returns after the result.
func hear(t testing.TB, masker *mask.Masker, tell func(*Reporter), observe func(runnerapi.Message)) {
	worker, out := io.Pipe()
	go func() {
		r := New(out, masker)
		tell(r)
		out.CloseWithError(r.Finish(runnerapi.Result{}))
	}()
	var last runnerapi.Message
	for messages := json.NewDecoder(bufio.NewReader(worker)); messages.More(); observe(last) {
		last = runnerapi.Message{}
		require.NoError(t, messages.Decode(&last))
	}
	require.NotNil(t, last.Result)
}

func logOf(t *testing.T, masker *mask.Masker, text string) (lines []string) {
	hear(t, masker, func(r *Reporter) { r.LogText(text) }, func(m runnerapi.Message) {
		if m.Log != "" {
			lines = append(lines, strings.TrimSuffix(m.Log, "\n"))
		}
	})
	return lines
}

// printLines logs numbered lines of 1000 bytes.
func printLines(r *Reporter, count int) {
	log := r.Log()
	defer log.Close()
	filler := strings.Repeat("word ", 198)
	for i := range count {
		_, _ = fmt.Fprintf(log, "%s%09d\n", filler, i)
	}
}

func TestBlankLinesAreLogged(t *testing.T) {
	assert.Equal(t, []string{"panic", "", "", "  at main"}, logOf(t, mask.New(), "panic\n\n \r\n  at main\n"))
}

func TestLongLinesAreLoggedWhole(t *testing.T) {
	long, endless := strings.Repeat("é ", 5000)+".", strings.Repeat("€", 1<<20)
	lines := logOf(t, mask.New(), long+"\n"+endless)
	assert.Equal(t, long, lines[0])
	assert.Zero(t, strings.Compare(endless, strings.Join(lines[1:], "")), "the parts are not the line")
	assert.False(t, slices.ContainsFunc(lines, func(line string) bool { return len(line) > runnerapi.MaxLogLine }))
}

func TestNoSecretShowsWhereAStreamIsCut(t *testing.T) {
	secret := strings.Repeat("QZ", 100)
	var wrapped string
	for piece := range slices.Chunk([]byte(base64.StdEncoding.EncodeToString([]byte(secret+"Q"))), 20) {
		wrapped += string(piece) + "\n"
	}
	for _, piece := range []string{secret + "Q.", wrapped + ".\n"} {
		count := 3 * logBatch / len(piece)
		shown := strings.Join(logOf(t, mask.New(secret+"Q"), strings.Repeat(piece, count)), "")
		assert.Equal(t, strings.Repeat(".", count), strings.ReplaceAll(shown, mask.Placeholder, ""))
	}
}

func TestAStreamThatNeverPausesIsHeardAsItGoes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, heard := time.Now(), 0
		hear(t, mask.New(), func(r *Reporter) {
			log := r.Log()
			defer log.Close()
			for range 500 {
				_, _ = fmt.Fprintln(log, time.Since(began))
				time.Sleep(logPause / 2)
			}
		}, func(m runnerapi.Message) {
			if printedAt, err := time.ParseDuration(strings.TrimSpace(m.Log)); err == nil {
				heard++
				assert.Less(t, time.Since(began)-printedAt, 3*logDelay)
			}
		})
		assert.Equal(t, 500, heard)
	})
}

func TestASlowWorkerGetsAllOf50MBWhichIsNeverInMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		heard := 0
		hear(t, mask.New(), func(r *Reporter) { printLines(r, 50_000) }, func(m runnerapi.Message) {
			if m.Log == "" {
				return
			}
			require.True(t, strings.HasSuffix(m.Log, fmt.Sprintf(" %09d\n", heard)), heard)
			if heard++; heard%1000 == 1 {
				time.Sleep(patience / 2)
			}
			if heard%10_000 == 1 {
				var memory runtime.MemStats
				runtime.GC()
				runtime.ReadMemStats(&memory)
				assert.Less(t, memory.HeapAlloc, uint64(maxQueued*3/2))
			}
		})
		assert.Equal(t, 50_000, heard)
	})
}

func TestAFrozenWorkerCostsLinesAndTheLogSaysHowMany(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const printed = 20_000
		thawed, began := make(chan struct{}), time.Now()
		var heard, lost, steps int
		hear(t, mask.New(), func(r *Reporter) {
			printLines(r, printed)
			assert.Equal(t, patience, time.Since(began))
			for range 10_000 {
				r.Step(engine.Step{Resource: "bucket"})
			}
			close(thawed)
		}, func(m runnerapi.Message) {
			<-thawed
			switch _, err := fmt.Sscanf(m.Log, "(%d lines are lost here", &lost); {
			case m.Step != nil:
				steps++
			case m.Log != "" && err != nil:
				heard++
			}
		})
		assert.Positive(t, lost)
		assert.Equal(t, printed, heard+lost)
		assert.Equal(t, 10_000, steps)
	})
}

func TestOnlyStepsThatDidSomethingCount(t *testing.T) {
	var counted []string
	hear(t, mask.New(), func(r *Reporter) {
		r.Step(engine.Step{Resource: "planned", Planning: true})
		r.BeginDryRun()
		r.Step(engine.Step{Resource: "checked"})
		r.EndDryRun()
		r.Step(engine.Step{Resource: "applied"})
		r.BeginDryRun()
		r.Step(engine.Step{Resource: "rejoined"})
	}, func(m runnerapi.Message) {
		if m.Step != nil && !m.Step.DryRun {
			counted = append(counted, m.Step.Resource)
		}
	})
	assert.Equal(t, []string{"applied", "rejoined"}, counted)
}

// BenchmarkLog masks and sends 50 MB of an apply's output, for a run that has 100 secrets.
func BenchmarkLog(b *testing.B) {
	const size, line = 50_000_000, `module.network.aws_subnet.private["eu-west-1a"]: Creation complete after 2s [id=subnet-0a1b2c3d4e5f]` + "\n"
	masker := mask.New()
	for i := range 100 {
		masker.Add(fmt.Sprintf("password-%06d-of-the-stack", i))
	}
	b.SetBytes(size)
	for b.Loop() {
		hear(b, masker, func(r *Reporter) {
			log := r.Log()
			defer log.Close()
			for range size / len(line) {
				_, _ = io.WriteString(log, line)
			}
		}, func(runnerapi.Message) {})
	}
}
