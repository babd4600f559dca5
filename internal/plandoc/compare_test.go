package plandoc_test

import (
	"testing"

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
	assert.NotEmpty(t, plandoc.Moved(adds, alsoRemoves))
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
		plandoc.Moved(earlier, later)
	}
}
