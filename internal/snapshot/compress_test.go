package snapshot

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDataPastTheLimitIsRefusedAndNotCut(t *testing.T) {
	packed := Compress([]byte("0123456789"))
	for _, limit := range []int64{10, 11, math.MaxInt64} {
		plain, err := Decompress(packed, limit)
		require.NoError(t, err)
		assert.Equal(t, "0123456789", string(plain))
	}
	_, err := Decompress(packed, 9)
	assert.ErrorIs(t, err, ErrTooLarge)
}
