package plandoc_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"holdfast.dev/holdfast/internal/plandoc"
)

func TestAListWithAnUnknownItemHidesNoRemoval(t *testing.T) {
	plan := func(existing ...any) *plandoc.Document {
		after := plandoc.FromJSON(map[string]any{"ingress": []any{"office", "vpn", nil}})
		after.Fields["ingress"].Items[2] = plandoc.Value{Kind: plandoc.Unknown}
		before := plandoc.FromJSON(map[string]any{"ingress": existing})
		return plandoc.New(plandoc.Document{Changes: []plandoc.Change{{Address: "group", Action: plandoc.Update, Before: before, After: after}}})
	}
	adds, alsoRemoves := plan("office", "vpn"), plan("office", "vpn", "partner", "on-call")
	assert.NotEqual(t, adds.Fingerprint(), alsoRemoves.Fingerprint())
	assert.NotEmpty(t, plandoc.Compare(adds, alsoRemoves))
	assert.NotEmpty(t, plandoc.Moved(adds, alsoRemoves, nil))
}

func BenchmarkMovedOfTenThousandResources(b *testing.B) {
	plan := func(old string) *plandoc.Document {
		var d plandoc.Document
		tags := func(value string) plandoc.Value {
			return plandoc.FromJSON(map[string]any{"a": value, "b": value, "c": value})
		}
		for i := range 10_000 {
			address := string(plandoc.Path("module.app.aws_instance.worker").Item(i))
			d.Changes = append(d.Changes, plandoc.Change{Address: address, Action: plandoc.Update, Before: tags(old), After: tags("new")})
		}
		return plandoc.New(d)
	}
	earlier, later := plan("old"), plan("by hand")
	for b.Loop() {
		plandoc.Moved(earlier, later, nil)
	}
}

func TestOnlyTheTimeWithinAValueIsExcused(t *testing.T) {
	times := []string{"2027-01-01T05:00:01Z", "2027-02-03T06:07:08Z", "2027-02-03T06:07:09Z"}
	for _, layout := range []string{time.RFC3339, "20060102150405", "2006-01-02-15-04-05", "2006-01-02 15:04:05"} {
		for _, pattern := range []string{"repo/%s:%s", "app-%s-%s", `{"v": %q, "at": %q}`, "%s%s"} {
			for _, secret := range []bool{false, true} {
				plan := func(version string, at int) *plandoc.Document {
					made, _ := time.Parse(time.RFC3339, times[at])
					value := plandoc.FromJSON(fmt.Sprintf(pattern, version, made.Format(layout)))
					if secret {
						value = value.Concealed()
					}
					return plandoc.New(plandoc.Document{Changes: []plandoc.Change{{Action: plandoc.Create, After: value}}})
				}
				assert.Empty(t, plandoc.CompareLasting(plan("1.2.x", 0), plan("1.2.x", 1), plan("1.2.x", 2)), "%s %s", layout, pattern)
				for _, other := range []string{"1.3.x", "1.2.y"} {
					assert.NotEmpty(t, plandoc.CompareLasting(plan("1.2.x", 0), plan(other, 1), plan(other, 2)), "%s %s", layout, pattern)
				}
			}
		}
	}
}
