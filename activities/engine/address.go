package engine

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/agext/levenshtein"

	"holdfast.dev/holdfast/internal/contract"
)

const (
	maxNearest = 3
	// comparedRunes bounds the cost of one comparison. Addresses differ at their ends, so those are compared.
	comparedRunes = 200
)

var instanceKey = regexp.MustCompile(`\[[^\]]*\]`)

// Refused returns the error of a StackOperation that cannot be done as it is written.
func Refused(format string, args ...any) *contract.Problem {
	return contract.Problemf(contract.ReasonOperationRefused, format, args...)
}

// UnknownAddress refuses a StackOperation whose address is none of the known ones, and names the nearest of those.
func UnknownAddress(address string, known []string) error {
	nearest := nearestAddresses(address, known)
	switch len(nearest) {
	case 0:
		return Refused("The stack has no resource %s, nor any other.", address)
	case 1:
		return Refused("The stack has no resource %s. The nearest address is %s.", address, nearest[0])
	default:
		return Refused("The stack has no resource %s. The nearest addresses are %s.", address, strings.Join(nearest, ", "))
	}
}

// nearestAddresses returns the known addresses that a person may have meant, the likeliest first.
func nearestAddresses(address string, known []string) []string {
	type candidate struct {
		address string
		edits   int
	}
	typed := comparedPart(address)
	var best []candidate
	limit := comparedRunes
	for _, other := range known {
		edits := editsTo(typed, other, limit)
		if edits > limit || slices.Contains(best, candidate{other, edits}) {
			continue
		}
		best = append(best, candidate{other, edits})
		slices.SortFunc(best, func(a, b candidate) int {
			return cmp.Or(cmp.Compare(a.edits, b.edits), cmp.Compare(len(a.address), len(b.address)), cmp.Compare(a.address, b.address))
		})
		// Beside a near address, far ones would only distract.
		limit = min(limit, 2*best[0].edits)
		if len(best) >= maxNearest {
			best = best[:maxNearest]
			limit = min(limit, best[maxNearest-1].edits)
		}
	}
	var nearest []string
	for _, c := range best {
		if c.edits <= limit {
			nearest = append(nearest, c.address)
		}
	}
	return nearest
}

// editsTo counts the edits from what was typed to an address, or returns more than limit. Leaving out the address's
// leading parts or its indexes costs nothing, since that is how people shorten one.
func editsTo(typed []rune, address string, limit int) int {
	fewest := limit + 1
	for _, form := range slices.Compact([]string{address, instanceKey.ReplaceAllString(address, "")}) {
		runes := comparedPart(form)
		for start := range runes {
			tail := runes[start:]
			startsPart := start == 0 || strings.ContainsRune(".:$", runes[start-1])
			if startsPart && max(len(tail)-len(typed), len(typed)-len(tail)) < fewest {
				edits, _, _ := levenshtein.Calculate(typed, tail, 0, 1, 1, 1)
				fewest = min(fewest, edits)
			}
		}
	}
	return fewest
}

func comparedPart(address string) []rune {
	runes := []rune(strings.ToLower(address))
	return runes[max(0, len(runes)-comparedRunes):]
}
