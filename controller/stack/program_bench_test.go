package stack

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"runtime"
	"runtime/metrics"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	"holdfast.dev/holdfast/internal/jsonshape"
	"holdfast.dev/holdfast/internal/source/tarball"
)

func entries(n int, value string) string {
	all := make([]string, n)
	for i := range all {
		all[i] = fmt.Sprintf(`"%x":%s`, i, value)
	}
	return "{" + strings.Join(all, ",") + "}"
}

// BenchmarkWorstPrograms reports the peak of the heap, garbage included, while a Program
// at the limits is decoded, and then rendered and packed for Stacks that are reconciled at once.
func BenchmarkWorstPrograms(b *testing.B) {
	const most = jsonshape.MaxValues - jsonshape.MaxDepth
	noise := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise) // It never fails.
	for _, shape := range []struct{ name, body string }{
		{"variables", `{"variables":` + entries(most, "{}") + `}`},
		{"resources", `{"resources":` + entries(most/2, `{"type":"a"}`) + `}`},
		{"configuration", `{"configuration":` + entries(most, "{}") + `}`},
		{"indented", `{"variables":` + nested(16, entries(most, "{}")) + `}`},
		{"chains", `{"variables":` + entries(most/36, nested(35, "{}")) + `}`},
		{"deepest", `{"variables":` + nested(jsonshape.MaxDepth-2, entries(20_000, "1")) + `}`},
		{"noise", `{"variables":{"a":"` + base64.StdEncoding.EncodeToString(noise) + `"}}`},
	} {
		text := []byte(`{"metadata":{"name":"app"},"program":` + shape.body + `}`)
		for _, stacks := range []int{1, 25} {
			b.Run(fmt.Sprintf("%s/stacks=%d", shape.name, stacks), func(b *testing.B) {
				_, _ = render(&pulumiv1.Program{}) // It takes the place of the last one.
				stop := watchHeap()
				for b.Loop() {
					program := &pulumiv1.Program{}
					require.NoError(b, json.Unmarshal(text, program))
					program.Name += fmt.Sprint(rand.Int()) // No earlier rendering will do.
					var reconciles sync.WaitGroup
					for range stacks {
						reconciles.Go(func() {
							files, err := render(program)
							assert.NoError(b, err)
							_, err = tarball.PackFiles(files)
							assert.NoError(b, err)
						})
					}
					reconciles.Wait()
				}
				b.ReportMetric(stop(), "peak-MiB")
			})
		}
	}
}

// watchHeap samples the heap until stop, which returns how many MiB it grew by at most.
func watchHeap() (stop func() float64) {
	runtime.GC()
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	read := func() uint64 {
		metrics.Read(sample)
		return sample[0].Value.Uint64()
	}
	base, result := read(), make(chan float64)
	go func() {
		for peak := base; ; {
			select {
			case result <- float64(peak-base) / (1 << 20):
				return
			case <-time.After(200 * time.Microsecond):
				peak = max(peak, read())
			}
		}
	}()
	return func() float64 { return <-result }
}
