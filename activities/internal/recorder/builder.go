package recorder

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/mask"
	"holdfast.dev/holdfast/internal/plandoc"
	"holdfast.dev/holdfast/internal/runnerapi"
	"holdfast.dev/holdfast/internal/runrecord"
)

// What a record keeps at most. A runner is not trusted to keep within any bound.
const (
	maxStages, maxVersions = 200, 200
	maxText                = 512
	// maxResources is for those that went well. There is as much room again for the others.
	maxResources = 20_000
)

// drifted is the action of a resource that a drift check has found changed.
const drifted = "drifted"

// unchanging are the engines' words for steps that leave a resource as it is.
var unchanging = []string{"same", "noop", "read", "refresh"}

// builder makes an attempt's record from a runner's messages.
type builder struct {
	runrecord.Attempt

	// working has the steps that have begun and not ended, by their addresses, and inFlight counts them.
	working  map[string][]runrecord.Resource
	inFlight int
	omitted  int
}

func newBuilder(worker string) builder {
	now := time.Now()
	return builder{working: map[string][]runrecord.Resource{}, Attempt: runrecord.Attempt{
		Format: runrecord.Format, StartedAt: now, Worker: worker, Steps: []runrecord.Step{{Description: "Starting the runner", StartedAt: now}},
	}}
}

func clean(text string) string { return mask.Plain(contract.Clip(text, maxText)) }

// between keeps a time of the runner's, whose clock may be another machine's, between earliest and now.
func between(earliest, at time.Time) time.Time {
	if now := time.Now(); at.After(now) {
		return now
	}
	if at.Before(earliest) {
		return earliest
	}
	return at
}

func (b *builder) stage(stage runnerapi.Stage) {
	last, description := &b.Steps[len(b.Steps)-1], clean(stage.Description)
	if description == last.Description || len(b.Steps) >= maxStages {
		return
	}
	last.EndedAt = between(last.StartedAt, stage.At)
	b.Steps = append(b.Steps, runrecord.Step{Description: description, StartedAt: last.EndedAt})
}

func (b *builder) timings() map[string]float64 {
	seconds := map[string]float64{}
	for _, step := range b.Steps {
		seconds[step.Description] += cmp.Or(step.EndedAt, time.Now()).Sub(step.StartedAt).Seconds()
	}
	return seconds
}

func (b *builder) version(version runrecord.Version) {
	version = runrecord.Version{Name: clean(version.Name), Version: clean(version.Version)}
	if len(b.Versions) < maxVersions && !slices.Contains(b.Versions, version) {
		b.Versions = append(b.Versions, version)
	}
}

func (b *builder) step(step runnerapi.Step) {
	resource := runrecord.Resource{Address: clean(step.Resource), Action: clean(step.Action)}
	working := b.working[resource.Address]
	i := slices.IndexFunc(working, func(r runrecord.Resource) bool { return r.Action == resource.Action })
	if !step.Done {
		if i < 0 && b.inFlight < maxResources {
			resource.StartedAt = between(b.StartedAt, step.At)
			b.working[resource.Address] = append(working, resource)
			b.inFlight++
		}
		return
	}

	// An engine may end a step with another word than it began with, as Pulumi ends a refresh with what it has found.
	changedNothing := slices.Contains(unchanging, resource.Action)
	if len(working) > 0 {
		i = max(i, 0)
		resource = working[i]
		b.inFlight--
		if b.working[resource.Address] = slices.Delete(working, i, i+1); len(working) == 1 {
			delete(b.working, resource.Address)
		}
	}
	resource.Outcome, resource.EndedAt = contract.Succeeded, between(cmp.Or(resource.StartedAt, b.StartedAt), step.At)
	if step.Failed {
		resource.Outcome = contract.Failed
	}
	if step.Failed || !changedNothing {
		b.add(resource)
	}
}

func (b *builder) add(resource runrecord.Resource) {
	room := maxResources
	if resource.Outcome == contract.Failed || resource.Outcome == contract.Interrupted {
		room *= 2
	}
	if len(b.Resources) >= room {
		b.omitted++
		return
	}
	b.Resources = append(b.Resources, resource)
}

// finish returns the record of an attempt whose EndedAt is set. It lacks the size of the log.
func (b *builder) finish(operation contract.Operation, ended runnerapi.Result, plan *plandoc.Document) runrecord.Attempt {
	b.Outcome, b.Site, b.Message = ended.Outcome, ended.Site, mask.Plain(contract.Clip(ended.Message, contract.MaxMessage))
	b.Steps[len(b.Steps)-1].EndedAt = b.EndedAt

	// Some steps, such as those of Pulumi's components, have no end of their own.
	unended := contract.Interrupted
	if ended.Outcome == contract.Succeeded {
		unended = contract.Succeeded
	}
	for _, address := range slices.Sorted(maps.Keys(b.working)) {
		for _, resource := range b.working[address] {
			if resource.Outcome = unended; !slices.Contains(unchanging, resource.Action) {
				b.add(resource)
			}
		}
	}
	for _, address := range ended.Drifted {
		b.add(runrecord.Resource{Address: clean(address), Action: drifted})
	}
	if plan != nil {
		b.addPlanned(operation, plan)
	}
	if b.omitted > 0 {
		b.Message = strings.TrimSpace(fmt.Sprintf("%s (%d more resources are not listed.)", b.Message, b.omitted))
	}
	return b.Attempt
}

// addPlanned lists what a plan has found. Of a plan that was carried out, it lists what an engine does with no step.
func (b *builder) addPlanned(operation contract.Operation, plan *plandoc.Document) {
	stepped := map[string]bool{}
	for _, resource := range b.Resources {
		stepped[resource.Address] = true
	}
	for _, change := range plan.Changes {
		resource := runrecord.Resource{Address: clean(change.Label()), Action: clean(string(change.Action))}
		onlyInState := change.Action == plandoc.Import || change.Action == plandoc.Forget || change.Action == plandoc.Move
		switch {
		case !operation.Locks():
			b.add(resource)
		case onlyInState && b.Outcome == contract.Succeeded && !stepped[resource.Address]:
			resource.Outcome = contract.Succeeded
			b.add(resource)
		}
	}
}
