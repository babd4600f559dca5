package queries

import (
	"strconv"
	"testing"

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
