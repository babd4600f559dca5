package request

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/mask"
	"holdfast.dev/holdfast/internal/view"
)

// Resolutions says how to settle interrupted creates. It names resources as view.Object.InterruptedResources does.
type Resolutions struct {
	// Import maps a resource to the id of the cloud object that it should adopt.
	Import map[string]string
	// Discard lists resources that are not in the cloud.
	Discard []string
	// DiscardPlanned also discards every create that was not seen to begin, unless it is in Import.
	DiscardPlanned bool
}

// CompletedDiscards lists the discarded creates that are known to have completed. Nothing else tells of those
// resources, so a front end should ask for confirmation if there are any.
func (r Resolutions) CompletedDiscards(o *view.Object) []holdfastv1.InterruptedCreate {
	var completed []holdfastv1.InterruptedCreate
	for _, create := range o.Status.InterruptedCreates {
		discarded := slices.ContainsFunc(r.Discard, func(resource string) bool { return mask.Plain(resource) == create.Resource })
		if discarded && create.Progress == string(contract.CreateCompleted) {
			completed = append(completed, create)
		}
	}
	return completed
}

// Resolve settles interrupted creates. It is answered only when the engine has run.
func (c Client) Resolve(o *view.Object, resolutions Resolutions) (*Request, error) {
	if err := refuseSuspended(o); err != nil {
		return nil, err
	}
	if err := resolutions.check(o); err != nil {
		return nil, err
	}
	asked := holdfastv1.ResolveRequest{RequestedAt: c.newToken(), Import: resolutions.Import, Discard: resolutions.allDiscards(o)}
	named := slices.AppendSeq(slices.Clone(asked.Discard), maps.Keys(asked.Import))
	if len(named) == 0 {
		return nil, view.Errorf(BadResolution, o.Action(view.Resolve), "every interrupted create has begun")
	}
	value, err := json.Marshal(asked)
	if err != nil {
		return nil, err
	}
	token := mask.Plain(contract.RequestToken(string(value))) // As a view.Object's record will have it.
	answer := func(current *view.Object) (Answer, error) {
		if current.Record.Handled.Resolve != token {
			return Answer{}, nil
		}
		remaining := current.InterruptedResources()
		if slices.ContainsFunc(named, func(resource string) bool { return slices.Contains(remaining, resource) }) {
			return Answer{}, view.Errorf(NotAllSettled, o.Action(view.Resolve), "not all were settled: %s", whyNotSettled(current.Record))
		}
		return Answer{Outcome: Resolved, Settled: len(named), Remaining: len(remaining)}, nil
	}
	return c.annotate(o, annotation{name: holdfastv1.ResolveAnnotation, value: string(value), answer: answer, ifGone: ObjectGone}), nil
}

func (r Resolutions) check(o *view.Object) error {
	refuse := func(format string, args ...any) error {
		return view.Errorf(BadResolution, o.Action(view.Resolve), format, args...)
	}
	named := slices.Concat(slices.Sorted(maps.Keys(r.Import)), r.Discard)
	if len(named) == 0 && !r.DiscardPlanned {
		return refuse("no interrupted create is named")
	}
	interrupted := o.InterruptedResources()
	for i, resource := range named {
		id, imported := r.Import[resource]
		switch {
		case !slices.Contains(interrupted, resource):
			return refuse("%q names no interrupted create", resource)
		case slices.Contains(named[:i], resource):
			return refuse("%q names an interrupted create for the second time", resource)
		case imported && strings.TrimSpace(id) == "":
			return refuse("the import of %q has no id", resource)
		}
	}
	return nil
}

// allDiscards is Discard, followed by the resources that DiscardPlanned adds.
func (r Resolutions) allDiscards(o *view.Object) []string {
	discards := slices.Clone(r.Discard)
	if !r.DiscardPlanned {
		return discards
	}
	for i, resource := range o.InterruptedResources() {
		_, imported := r.Import[resource]
		planned := o.Status.InterruptedCreates[i].Progress == string(contract.CreatePlanned)
		if planned && !imported && !slices.Contains(discards, resource) {
			discards = append(discards, resource)
		}
	}
	return discards
}

func whyNotSettled(record contract.Record) string {
	if i := slices.IndexFunc(record.History, func(run contract.Run) bool { return run.Operation == contract.Resolve }); i >= 0 {
		return record.History[i].Message
	}
	return "the request was ignored"
}
