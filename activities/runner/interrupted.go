package runner

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/mask"
)

// A create whose address holds a secret is shown under its masked address. Where that fits several, it
// ends in the create's place among them, as in "#2/3". Unlike a digest this tells nothing of the
// secret, and the count makes a name stale, rather than another's, once one of them is settled.
var place = regexp.MustCompile(`#\d+/\d+$`)

// fitting matches all that masked text may stand for. It needs no masker, as the next run's may know other secrets.
func fitting(masked string) *regexp.Regexp {
	pattern := regexp.QuoteMeta(strings.ToValidUTF8(masked, ""))
	return regexp.MustCompile("(?s)^" + strings.ReplaceAll(pattern, regexp.QuoteMeta(mask.Placeholder), ".+") + "$")
}

// namesOf gives each address that the masked one fits the name under which it is shown.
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
		if names[address] = masked; len(alike) > 1 {
			names[address] += fmt.Sprintf("#%d/%d", i+1, len(alike))
		}
	}
	return names
}

// tellApart names the masked copies of the first creates.
func tellApart(shown, creates []contract.InterruptedCreate) {
	for i, create := range shown {
		if !strings.Contains(create.Resource, mask.Placeholder) {
			shown[i].Resource = creates[i].Resource // It may have lost a control character, and must come back as it is.
		} else if name, fits := namesOf(create.Resource, creates)[creates[i].Resource]; fits {
			shown[i].Resource = name
		}
	}
}

// unmask gives a resolution the address, and the id, that it names in their masked form.
func unmask(resolution contract.Resolution, creates []contract.InterruptedCreate) contract.Resolution {
	if !slices.ContainsFunc(creates, func(c contract.InterruptedCreate) bool { return c.Resource == resolution.Resource }) {
		asked := resolution.Resource
		// An address may itself end as a place does.
		for _, masked := range []string{place.ReplaceAllString(asked, ""), asked} {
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

// resolve settles the interrupted creates that the request names.
func (t *task) resolve(ctx context.Context, eng engine.Engine) error {
	resolutions := slices.Clone(t.Run.Resolutions)
	isMasked := func(r contract.Resolution) bool { return strings.Contains(r.Resource+r.ImportID, mask.Placeholder) }
	if slices.ContainsFunc(resolutions, isMasked) {
		if err := t.take(eng.ReadState(ctx)); err != nil {
			return err
		}
		for i, resolution := range resolutions {
			resolutions[i] = unmask(resolution, t.result.State.Interrupted)
			// A journal that was lost is filled again from the status, which has only the masked forms.
			if resolution.ImportID != "" && isMasked(resolutions[i]) {
				return fmt.Errorf("%s: it is not an interrupted create whose whole address and id are on record; import it by hand, and then discard it", resolution.Resource)
			}
		}
	}
	return t.take(eng.Recover(ctx, resolutions))
}

// recover settles the interrupted creates that need nobody's word, and holds the run at any other if it is to.
func (t *task) recover(ctx context.Context, eng engine.Engine) error {
	// An import changes only the state, so the run has not reached a resource by it.
	t.reporter.beginPlanning()
	outcome, err := eng.Recover(ctx, nil)
	t.reporter.untouch()
	t.result.Events = append(t.result.Events, outcome.Events...)
	if t.takeSurvey(outcome); err != nil || !t.Run.HoldOnInterruptedCreate || outcome.ImportsInterrupted || outcome.State == nil || len(outcome.State.Interrupted) == 0 {
		return err
	}
	return holding(outcome.State.Interrupted)
}

func holding(found []contract.InterruptedCreate) error {
	names := make([]string, len(found))
	for i, create := range found {
		names[i] = create.Resource
	}
	return contract.Problemf(contract.ReasonInterruptedCreates, "These may exist in the cloud and not in the state: %s.", strings.Join(names, ", "))
}
