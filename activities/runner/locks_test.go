package runner

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/runnerapi"
)

func TestLockWithNoPIDIsOursOnlyAfterACrash(t *testing.T) {
	began := time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)
	attempt := runnerapi.DeadAttempt{Host: "worker", PIDs: []int{7}, From: began, To: began.Add(time.Minute)}
	lock := engine.Lock{Host: "worker", Since: began.Add(time.Second)}
	assert.True(t, leftBy(attempt, lock))
	assert.False(t, leftBy(attempt, engine.Lock{Host: "laptop", Since: lock.Since}))
	assert.False(t, leftBy(attempt, engine.Lock{Host: "worker", Since: began.Add(time.Hour)}))

	attempt.Orderly = true
	assert.False(t, leftBy(attempt, lock))
}

func TestALockTakenSinceTheJobBeganIsNoDeadAttempts(t *testing.T) {
	justDied := runnerapi.DeadAttempt{Host: "worker", From: time.Now().Add(-time.Minute), To: time.Now()}
	job := newTask(&runnerapi.Job{Dead: []runnerapi.DeadAttempt{justDied}}, nil, nil, "")
	assert.True(t, job.mayBreak(engine.Lock{Host: "worker", Since: justDied.To.Add(-time.Second)}))
	assert.False(t, job.mayBreak(engine.Lock{Host: "worker", Since: time.Now()}))
}
