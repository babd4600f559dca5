package queries

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func isGranted(s *share) bool {
	select {
	case <-s.granted:
		return true
	default:
		return false
	}
}

func TestANamespaceWaitsForItsOwnAnswers(t *testing.T) {
	var b budget
	first, second, third, fourth := b.ask("a"), b.ask("a"), b.ask("a"), b.ask("a")
	require.True(t, isGranted(first) && isGranted(second))
	assert.False(t, isGranted(third), "two are at work")
	first.settle(maxAnswerBytes)
	second.settle(maxAnswerBytes)
	assert.False(t, isGranted(third), "the answers fill the namespace's room")

	third.release()
	first.release()
	assert.True(t, isGranted(fourth))
	assert.False(t, isGranted(third))
	second.release()
	fourth.release()
	assert.Zero(t, b.total)
	assert.Empty(t, b.accounts)
}

func TestBusyNamespacesLeaveRoomForOthers(t *testing.T) {
	var b budget
	for namespace := range 12 {
		for range 20 {
			if s := b.ask(strconv.Itoa(namespace)); isGranted(s) {
				s.settle(maxAnswerBytes)
			}
		}
	}
	assert.True(t, isGranted(b.ask("quiet")))
	for namespace := range 100 {
		if s := b.ask("more" + strconv.Itoa(namespace)); isGranted(s) {
			s.settle(maxAnswerBytes)
		}
	}
	assert.InDelta(t, totalBytes-maxAnswerBytes/2, b.total.bytes, maxAnswerBytes/2)
}

func TestNamespacesTakeTurns(t *testing.T) {
	var b budget
	var working []*share
	for namespace := range totalWorking {
		working = append(working, b.ask(strconv.Itoa(namespace)))
	}
	busy1, busy2, late := b.ask("busy"), b.ask("busy"), b.ask("late")
	require.False(t, isGranted(busy1))
	working[0].release()
	require.True(t, isGranted(busy1))
	busy1.release()
	assert.True(t, isGranted(late))
	assert.False(t, isGranted(busy2))
}

// etcd keeps a deleted answer until a compaction, for up to ten minutes.
func TestReadingAHugeLogDoesNotFillEtcd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b budget
		read := func(namespace string, bytes int64) (waited time.Duration) {
			start, s := time.Now(), b.ask(namespace)
			<-s.granted
			s.settle(bytes)
			s.release()
			return time.Since(start)
		}
		start, mebibytes := time.Now(), 0
		for ; time.Since(start) < 10*time.Minute && mebibytes < 2048; mebibytes++ {
			switch waited := read("reader", 1<<20); {
			case mebibytes < 100:
				require.Zero(t, waited, "a log of ordinary size comes at full speed")
			default:
				require.Less(t, waited, 5*time.Second, "the client would give up")
			}
			require.Zero(t, read("other", 4<<10))
		}
		assert.InDelta(t, 430, mebibytes, 20)
		time.Sleep(time.Minute)
		b.mu.Lock()
		defer b.mu.Unlock()
		assert.Empty(t, b.accounts)
	})
}
