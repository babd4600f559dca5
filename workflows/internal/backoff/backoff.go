// Package backoff spaces retries and checks, with delays that are the same on replay.
package backoff

import (
	"hash/fnv"
	"time"
)

// Delay is the nth wait of a series that starts at first and doubles up to limit.
func Delay(first, limit time.Duration, n int, seed string) time.Duration {
	delay := min(first, limit)
	for ; n > 1 && delay < limit; n-- {
		delay += min(delay, limit-delay)
	}
	return Jitter(delay, seed)
}

// JitterFraction is the divisor of the most that Jitter takes off a delay.
const JitterFraction = 10

// Jitter takes up to a tenth off a delay, so that stacks that fail together do not retry together.
func Jitter(delay time.Duration, seed string) time.Duration {
	return delay - Portion(delay/JitterFraction, seed)
}

// Portion is a part of the whole, picked by the seed. Unlike a random number, it is the same on replay.
func Portion(whole time.Duration, seed string) time.Duration {
	const steps = 1000
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(seed)) // A hash never fails.
	return whole / steps * time.Duration(hash.Sum32()%steps)
}
