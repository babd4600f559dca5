package runlog_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/runlog"
	"holdfast.dev/holdfast/internal/runlog/runlogtest"
)

// writeAndDie leaves a live chunk for each line, as a worker that is killed does.
func (r *rig) writeAndDie(startedAt time.Time, lines ...string) {
	w := r.NewWriter(run, startedAt)
	for _, line := range lines {
		w.Line(line)
		pass(5 * time.Second)
	}
	r.failWith(func(string) error { return errors.New("killed") })
	w.Close(succeeded)
	pass(time.Hour)
	r.failWith(nil)
}

func TestAMergeMayStopAtAnyWrite(t *testing.T) {
	want := slices.Concat([]string{"<began>", "a", "b", "c"}, attempt(contract.Succeeded, "d"))
	for stopAt := range 6 {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t)
			r.writeAndDie(began, "a", "b", "c")
			runlogtest.Write(r.Store, run, began.Add(time.Minute), contract.Succeeded, "d")
			writes := 0
			r.failWith(func(string) error {
				if writes++; writes > stopAt {
					return errors.New("crashed")
				}
				return nil
			})
			assert.Equal(t, stopAt < 5, r.Merge(t.Context(), "team", r.names()) != nil)
			assert.Equal(t, want, read(t, r.log()))

			r.failWith(nil)
			require.NoError(t, r.Merge(t.Context(), "team", r.names()))
			assert.Len(t, r.chunks(), 1)
			assert.Equal(t, want, read(t, r.log()))
			assert.Equal(t, want, r.followed())
			records, _ := r.log().Records()
			assert.Len(t, records, 1)
		})
	}
}

func TestMergingALiveAttemptLosesNothing(t *testing.T) {
	withWriter(t, func(t *testing.T, r *rig, w *runlog.Writer) {
		for i, line := range runlogtest.Noise(6) {
			w.Line(line)
			if pass(3 * time.Second); i == 3 {
				require.NoError(t, r.Merge(t.Context(), "team", r.names()))
			}
		}
		assert.Zero(t, requireNoise(t, read(t, r.log()), 6))
		w.Close(succeeded)
		pass(time.Second)
		assert.Equal(t, attempt(contract.Succeeded, runlogtest.Noise(6)...), read(t, r.log()))
	})
}

func TestTheLimitHoldsForAllAttemptsTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		const attempts, each = 9, 4000
		noise := runlogtest.Noise(attempts * each)
		for i := range attempts {
			runlogtest.Write(r.Store, run, began.Add(time.Duration(i)*time.Minute), contract.Interrupted, noise[i*each:(i+1)*each]...)
			require.NoError(t, r.Merge(t.Context(), "team", r.names()))

			summary, _ := runlog.SummaryOf(&r.chunks()[0])
			assert.LessOrEqual(t, summary.LogBytes, int64(runlog.MaxBytes))
			text := read(t, r.log())
			assert.LessOrEqual(t, requireNoise(t, text, (i+1)*each), 3)
			assert.Equal(t, noise[0], text[1])
			assert.Equal(t, noise[(i+1)*each-1], text[len(text)-2])
		}
		assert.Zero(t, requireNoise(t, r.followed(), attempts*each), "a follower takes nothing for cut that it has read")
	})
}

func TestCountlessAttemptsStayBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		for i := range 2400 {
			runlogtest.Write(r.Store, run, began.Add(time.Duration(i)*time.Minute), contract.Blocked, fmt.Sprint("locked ", i))
			if i%800 == 799 {
				require.NoError(t, r.Merge(t.Context(), "team", r.names()))
			}
		}
		chunk := r.chunks()[0]
		summary, _ := runlog.SummaryOf(&chunk)
		assert.Less(t, len(chunk.Spec.Attempts), 1700)
		assert.Less(t, summary.StoredBytes, int64(512<<10))
		text := read(t, r.log())
		assert.Equal(t, attempt(contract.Blocked, "locked 0"), text[:3])
		assert.Equal(t, attempt(contract.Blocked, "locked 2399"), text[len(text)-3:])
	})
}
