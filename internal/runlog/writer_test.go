package runlog_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/runlog"
	"holdfast.dev/holdfast/internal/runlog/runlogtest"
	"holdfast.dev/holdfast/internal/runrecord"
)

var succeeded = runrecord.Attempt{Format: runrecord.Format, Outcome: contract.Succeeded}

// withWriter runs a test on a fake clock, from two seconds before the first live chunk is due.
func withWriter(t *testing.T, test func(t *testing.T, r *rig, w *runlog.Writer)) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		w := r.NewWriter(run, began)
		pass(3 * time.Second)
		test(t, r, w)
	})
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func TestAShortRunIsOneWrite(t *testing.T) {
	withWriter(t, func(t *testing.T, r *rig, w *runlog.Writer) {
		w.Line("one")
		w.Line("")
		w.Line("two\nthree")
		pass(time.Second)
		record := runrecord.Attempt{Format: runrecord.Format, Outcome: contract.Failed, Steps: []runrecord.Step{{Description: "Installing"}}}
		w.Close(record)
		w.Line("too late")
		w.Close(succeeded)
		pass(time.Hour)

		assert.Equal(t, 1, r.requests)
		assert.Equal(t, attempt(contract.Failed, "one", "", "two", "three"), read(t, r.log()))
		records, omitted := r.log().Records()
		assert.Equal(t, []runrecord.Attempt{record}, records)
		assert.Zero(t, omitted)
	})
}

func TestASixHourRunStaysWithinBounds(t *testing.T) {
	withWriter(t, func(t *testing.T, r *rig, w *runlog.Writer) {
		// A line every two seconds for half an hour, and then one a minute.
		const busy, lines = 900, 900 + 330
		for i := range lines {
			w.Line(runlogtest.NoiseLine(i))
			if pass(2 * time.Second); i >= busy {
				pass(58 * time.Second)
			}
			if i == 0 {
				assert.Equal(t, []string{"<began>", runlogtest.NoiseLine(0)}, read(t, r.log()), "a live run can be read")
			}
		}
		w.Close(succeeded)
		pass(time.Second)

		assert.Less(t, len(r.created), busy/3+lines-busy, "the writes slow down")
		assert.LessOrEqual(t, r.mostChunks, int64(17))
		assert.Len(t, r.chunks(), 1)
		assert.Zero(t, requireNoise(t, read(t, r.log()), lines))
		assert.Zero(t, requireNoise(t, r.followed(), lines))
	})
}

func TestASilentRunWritesNothing(t *testing.T) {
	withWriter(t, func(t *testing.T, r *rig, w *runlog.Writer) {
		w.Line("creating")
		pass(time.Hour)
		assert.Equal(t, 1, r.requests)
		w.Close(succeeded)
	})
}

func TestAFloodKeepsItsStartAndItsEnd(t *testing.T) {
	withWriter(t, func(t *testing.T, r *rig, w *runlog.Writer) {
		const lines, perSecond = 120_000, 2_000
		for i := range lines {
			if w.Line(runlogtest.NoiseLine(i)); i%perSecond == 0 {
				pass(time.Second)
			}
		}
		w.Close(succeeded)
		pass(time.Second)

		assert.LessOrEqual(t, r.mostBytes, int64(3*runlog.MaxBytes))
		assert.Less(t, len(r.created), 10, "large chunks lengthen the pause")
		require.Len(t, r.chunks(), 1)
		summary, _ := runlog.SummaryOf(&r.chunks()[0])
		assert.InDelta(t, runlog.MaxBytes-32<<10, summary.LogBytes, 32<<10)
		text := read(t, r.log())
		assert.Equal(t, 1, requireNoise(t, text, lines))
		assert.Equal(t, runlogtest.NoiseLine(2000), text[2001])
		assert.Equal(t, runlogtest.NoiseLine(lines-2000), text[len(text)-2001])
		assert.False(t, r.log().Whole())
		requireNoise(t, r.followed(), lines)
	})
}

func TestALogIsWholeUpToTheLimit(t *testing.T) {
	// Each block has to spell these lines out again, so the blocks together are larger than the whole.
	noise := runlogtest.Noise(100)
	var lines []string
	var whole bytes.Buffer
	zipped := gzip.NewWriter(&whole)
	for i := 0; whole.Len() < runlog.MaxBytes*8/10; i++ {
		lines = append(lines, noise[i%100], noise[i*i%97], noise[i*i*i%89], fmt.Sprint(i*i))
		_, _ = zipped.Write([]byte(strings.Join(lines[len(lines)-4:], "\n") + "\n"))
	}
	require.NoError(t, zipped.Close())
	require.Less(t, whole.Len(), runlog.MaxBytes)

	withWriter(t, func(t *testing.T, r *rig, w *runlog.Writer) {
		for _, line := range lines {
			w.Line(line)
		}
		w.Close(succeeded)
		require.True(t, r.log().Whole())
		assert.Len(t, read(t, r.log()), len(lines)+2)
	})
}

func TestALineThatIsTooLargeIsCutAlone(t *testing.T) {
	withWriter(t, func(t *testing.T, r *rig, w *runlog.Writer) {
		w.Line("before")
		w.Line(strings.Join(runlogtest.Noise(15_000), " "))
		w.Line("after")
		w.Close(succeeded)
		assert.Equal(t, attempt(contract.Succeeded, "before", "<cut 1>", "after"), read(t, r.log()))
	})
}

func TestARefusalIsLoggedOnceAndNotRetried(t *testing.T) {
	for name, refusal := range map[string]error{
		"terminating": apierrors.NewForbidden(runlog.Resource.GroupResource(), "x", errors.New("namespace team is being terminated")),
		"quota":       apierrors.NewForbidden(runlog.Resource.GroupResource(), "x", errors.New("exceeded quota: all")),
		"no CRD":      apierrors.NewNotFound(runlog.Resource.GroupResource(), ""),
	} {
		t.Run(name, func(t *testing.T) {
			withWriter(t, func(t *testing.T, r *rig, w *runlog.Writer) {
				r.failWith(func(string) error { return refusal })
				for range 100 {
					w.Line("line")
					pass(time.Second)
				}
				w.Close(succeeded)
				pass(time.Hour)
				assert.Equal(t, 2, r.requests, "the first chunk, and the last")
				assert.Equal(t, 1, r.logged)
			})
		})
	}
}

func TestTheLastChunkMakesRoomForItselfUnderAQuota(t *testing.T) {
	withWriter(t, func(t *testing.T, r *rig, w *runlog.Writer) {
		r.failWith(func(verb string) error {
			if verb == "create" && len(r.chunks()) >= 2 {
				return apierrors.NewForbidden(runlog.Resource.GroupResource(), "x", errors.New("exceeded quota: count"))
			}
			return nil
		})
		for _, line := range runlogtest.Noise(20) {
			w.Line(line)
			pass(time.Second)
		}
		w.Close(succeeded)
		pass(time.Minute)
		assert.Equal(t, attempt(contract.Succeeded, runlogtest.Noise(20)...), read(t, r.log()))
	})
}

func TestAnOutageDelaysNoRunAndLosesNoLine(t *testing.T) {
	withWriter(t, func(t *testing.T, r *rig, w *runlog.Writer) {
		hang := func(string) error {
			time.Sleep(10 * time.Second)
			return errors.New("timeout")
		}
		start := time.Now()
		for i, line := range runlogtest.Noise(100) {
			switch i {
			case 20, 90:
				r.failWith(hang)
			case 50:
				r.failWith(nil)
			}
			w.Line(line)
			pass(time.Second)
		}
		w.Close(succeeded)
		assert.Equal(t, 102*time.Second, time.Since(start))

		pass(time.Minute)
		r.failWith(nil)
		pass(time.Hour)
		assert.Len(t, r.chunks(), 1)
		assert.Equal(t, attempt(contract.Succeeded, runlogtest.Noise(100)...), r.followed())
		assert.Equal(t, 1, r.logged)
	})
}

func TestChunksThatCannotBeDeletedStopTheLiveWrites(t *testing.T) {
	withWriter(t, func(t *testing.T, r *rig, w *runlog.Writer) {
		r.failWith(func(verb string) error {
			if verb == "delete" {
				return errors.New("no")
			}
			return nil
		})
		for _, line := range runlogtest.Noise(200) {
			w.Line(line)
			pass(time.Second)
		}
		w.Close(succeeded)
		pass(time.Second)
		assert.Len(t, r.chunks(), 18)
		assert.Equal(t, attempt(contract.Succeeded, runlogtest.Noise(200)...), read(t, r.log()), "overlaps are read once")
	})
}

func TestALargeRecordKeepsItsFailures(t *testing.T) {
	withWriter(t, func(t *testing.T, r *rig, w *runlog.Writer) {
		record := succeeded
		for _, address := range runlogtest.Noise(5000) {
			record.Resources = append(record.Resources, runrecord.Resource{Address: address, Outcome: contract.Succeeded})
		}
		record.Resources[4999].Outcome = contract.Failed
		w.Close(record)

		records, omitted := r.log().Records()
		kept := records[0].Resources
		assert.Positive(t, omitted)
		assert.Len(t, kept, 5000-omitted)
		assert.Equal(t, record.Resources[0], kept[0])
		assert.Equal(t, record.Resources[4999], kept[len(kept)-1])
	})
}

func TestARecordThatCompressesVeryWellCanStillBeRead(t *testing.T) {
	withWriter(t, func(t *testing.T, r *rig, w *runlog.Writer) {
		record := succeeded
		record.Resources = slices.Repeat([]runrecord.Resource{{Address: strings.Repeat("a", 500)}}, 10_000)
		w.Close(record)
		records, omitted := r.log().Records()
		require.Len(t, records, 1)
		assert.Len(t, records[0].Resources, 10_000-omitted)
	})
}

func TestTheLongestNamesAreValid(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		long := runlog.Run{
			Object: contract.ObjectRef{Kind: "CloudFormationStack", Namespace: "team", Name: strings.Repeat("a.", 126) + "a"},
			Name:   strings.Repeat("a.", 120) + "a-1ba60d33800",
		}
		runlogtest.Write(r.Store, long, began, contract.Succeeded)
		chunk := r.chunks()[0]
		assert.Empty(t, validation.IsDNS1123Subdomain(chunk.Name+"-99999"))
		for _, value := range chunk.Labels {
			assert.Empty(t, validation.IsValidLabelValue(value))
		}
		assert.Equal(t, began, r.log().Started())
	})
}

func BenchmarkWriter50MB(b *testing.B) {
	store, lines := runlogtest.NewStore(b, interceptor.Funcs{}), runlogtest.Noise(700_000)
	b.SetBytes(int64(len(strings.Join(lines, "\n"))))
	for at := began; b.Loop(); at = at.Add(time.Second) {
		runlogtest.Write(store, run, at, contract.Succeeded, lines...)
	}
}
