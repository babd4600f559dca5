package apiretry

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
)

func TestAnOutageIsRetriedWithCappedBackoffUntilTheContextEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
		defer cancel()
		outage, began := errors.New("no answer"), time.Now()
		var calls []int64
		err := Do(ctx, logr.Discard(), func() error {
			calls = append(calls, time.Since(began).Milliseconds())
			return outage
		})
		assert.Equal(t, outage, err)
		assert.Equal(t, []int64{0, 100, 300, 700, 1500, 3100, 6300, 11300, 16300}, calls)
	})
}
