package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/mask"
)

// ordinal matches the end of a name such as "bucket-[secret]#2/3". An interrupted create whose address contains a secret
// is shown under its masked address, and where that fits several creates, the ordinal tells them apart. Unlike a digest,
// it reveals nothing of the secret. Once one of the creates is settled, the total changes, so an old name fits no create
// rather than the wrong one.
var ordinal = regexp.MustCompile(`#\d+/\d+$`)

// fitting matches all that masked text may stand for. It needs no masker, as the next run's may know other secrets.
func fitting(masked string) *regexp.Regexp {
	pattern := regexp.QuoteMeta(strings.ToValidUTF8(masked, ""))
	return regexp.MustCompile("(?s)^" + strings.ReplaceAll(pattern, regexp.QuoteMeta(mask.Placeholder), ".+") + "$")
}

// namesOf maps each address that the masked address fits to the name under which it is shown.
func namesOf(masked string, creates []contract.InterruptedCreate) map[string]string {
	var alike []string
	fits := fitting(masked)
	for _, create := range creates {
		if fits.MatchString(mask.Plain(create.Resource)) {
			alike = append(alike, create.Resource)
		}
	}
	slices.Sort(alike)
	alike = slices.Compact(alike)
	names := map[string]string{}
	for i, address := range alike {
		names[address] = masked
		if len(alike) > 1 {
			names[address] += fmt.Sprintf("#%d/%d", i+1, len(alike))
		}
	}
	return names
}

// tellApart gives distinct names to shown, the masked copies of the first creates.
func tellApart(shown, creates []contract.InterruptedCreate) {
	for i, create := range shown {
		if !strings.Contains(create.Resource, mask.Placeholder) {
			shown[i].Resource = creates[i].Resource // Masking drops control characters, and a resolution needs the exact address.
		} else if name, fits := namesOf(create.Resource, creates)[creates[i].Resource]; fits {
			shown[i].Resource = name
		}
	}
}

// Unmask puts the real address and id into a resolution that names them as they were shown.
func Unmask(resolution contract.Resolution, creates []contract.InterruptedCreate) contract.Resolution {
	if !slices.ContainsFunc(creates, func(c contract.InterruptedCreate) bool { return c.Resource == resolution.Resource }) {
		asked := resolution.Resource
		// An address may itself end like an ordinal.
		for _, masked := range []string{ordinal.ReplaceAllString(asked, ""), asked} {
			for address, name := range namesOf(masked, creates) {
				if name == asked {
					resolution.Resource = address
				}
			}
		}
	}
	var ids []string
	for _, create := range creates {
		if create.Resource == resolution.Resource && fitting(resolution.ImportID).MatchString(create.ID) {
			ids = append(ids, create.ID)
		}
	}
	if len(ids) == 1 {
		resolution.ImportID = ids[0]
	}
	return resolution
}
