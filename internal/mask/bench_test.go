package mask

import (
	"fmt"
	"strings"
	"testing"
)

// BenchmarkSecrets masks a line for each of many secrets. Its time should grow as their number does.
func BenchmarkSecrets(b *testing.B) {
	for _, count := range []int{200, 2000, 20000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				masker := New()
				for i := range count {
					secret := fmt.Sprintf("password-%06d-of-the-stack", i)
					masker.Add(secret)
					masker.Clean(`  + password = "` + secret + `" # forces replacement`)
				}
			}
		})
	}
}

// BenchmarkText masks 1 MiB: of a plan, and of the text that matches a long secret at most places.
func BenchmarkText(b *testing.B) {
	for name, piece := range map[string]string{"plan": `      + policy = "{\"Resource\": \"arn:aws:s3:::shop-assets/a%20b\"}"` + "\n", "repetitive": "x"} {
		b.Run(name, func(b *testing.B) {
			masker, text := New("hunter2!", strings.Repeat("x", 128<<10)), strings.Repeat(piece, 1<<20/len(piece))
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				masker.Clean(text)
			}
		})
	}
}
