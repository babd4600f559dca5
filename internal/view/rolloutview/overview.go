package rolloutview

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/view"
)

// Overview says what each strategy's stages run, and what is on its way.
type Overview struct {
	// Strategies are sorted by namespace and name. One that only its rollouts tell of is among them.
	Strategies []StrategyOverview
	// Unread names what was left out, because the user may not list it.
	Unread []string
}

// StrategyOverview is one strategy's part of an Overview. Scripts read its JSON.
type StrategyOverview struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Automatic bool   `json:"automatic"`
	// Missing says that the strategy does not exist, or could not be read. Its stages are then those of its newest rollout.
	Missing bool            `json:"missing,omitempty"`
	Message string          `json:"message,omitempty"`
	Stages  []StageOverview `json:"stages"`
	// Held lists the objects that hold a change which no rollout is about to promote.
	Held []contract.ObjectRef `json:"held,omitempty"`
	// Rollouts come newest first.
	Rollouts []Row `json:"rollouts"`
}

// StageOverview says what a stage's objects run.
type StageOverview struct {
	Name    string `json:"name"`
	Objects int    `json:"objects"`
	// Repositories are sorted by name.
	Repositories []RepositoryRevisions `json:"repositories,omitempty"`
}

// Row is a rollout in an Overview.
type Row struct {
	view.Summary

	Created   time.Time                    `json:"created"`
	Ended     bool                         `json:"ended"`
	Stage     string                       `json:"stage,omitempty"`
	Revisions []holdfastv1.RolloutRevision `json:"revisions,omitempty"`
	// Succeeded counts those of the Targets that have their change.
	Succeeded int `json:"succeeded"`
	Targets   int `json:"targets"`

	Suggestions []view.Suggestion `json:"-"`
}

// ReadOverview reads the strategies and rollouts of a namespace, or of all, and the objects that accept those rollouts. It
// fails if the user may list neither strategies nor rollouts.
func ReadOverview(ctx context.Context, r *view.Reader, namespace string) (Overview, error) {
	index := NewIndex(r, false)
	strategies, strategiesErr := index.strategiesIn(ctx, namespace)
	rollouts, rolloutsErr := index.rolloutsIn(ctx, namespace)
	overview := Overview{Strategies: []StrategyOverview{}}
	if strategiesErr != nil && rolloutsErr != nil {
		return overview, rolloutsErr
	}
	err := cmp.Or(overview.note(strategiesErr, StrategyResource.Resource), overview.note(rolloutsErr, Resource.Resource))
	if err != nil {
		return overview, err
	}

	groups := groupByStrategy(strategies, rollouts)
	if len(groups) == 0 {
		return overview, nil
	}
	objects, err := listOptedIn(ctx, r, namespace, rollouts, &overview)
	if err != nil {
		return overview, err
	}
	for _, group := range groups {
		overview.Strategies = append(overview.Strategies, group.overview(objects[group.ref.Namespace], rollouts))
	}
	return overview, nil
}

// note records what a refusal has left out, and returns any other error.
func (v *Overview) note(err error, what string) error {
	if !apierrors.IsForbidden(err) {
		return err
	}
	v.Unread = append(v.Unread, what)
	return nil
}

// listOptedIn lists objects by each namespace whose rollouts they accept. An object of any namespace may accept them, so
// a user who may not list all gets those of the rollouts' own namespace and of their targets'.
func listOptedIn(
	ctx context.Context, r *view.Reader, namespace string, rollouts []*indexedRollout, v *Overview,
) (map[string][]*view.Object, error) {
	accepting := map[string][]*view.Object{}
	add := func(listing view.Listing, where string) {
		for _, kind := range listing.Forbidden {
			v.Unread = append(v.Unread, kind.Resource.Resource+where)
		}
		for _, o := range listing.Objects {
			for _, from := range rolloutNamespaces(o) {
				accepting[from] = append(accepting[from], o)
			}
		}
	}
	everywhere, err := r.List(ctx, view.Scope{})
	if refused := apierrors.IsForbidden(err) || len(everywhere.Forbidden) > 0; !refused || namespace == metav1.NamespaceAll {
		add(everywhere, "")
		return accepting, v.note(err, "objects")
	}

	namespaces := map[string]bool{namespace: true}
	for _, rollout := range rollouts {
		for ref := range rollout.targets {
			namespaces[ref.Namespace] = true
		}
	}
	for _, each := range slices.Sorted(maps.Keys(namespaces)) {
		listing, err := r.List(ctx, view.Scope{Namespace: each})
		if err := v.note(err, "objects in "+each); err != nil {
			return nil, err
		}
		add(listing, " in "+each)
	}
	v.Unread = append(v.Unread, "objects in other namespaces, if any accept these rollouts")
	return accepting, nil
}

// strategyGroup is a strategy with its rollouts, newest first. strategy is nil if it is missing.
type strategyGroup struct {
	ref      contract.ObjectRef
	strategy *Strategy
	rollouts []*indexedRollout
}

func groupByStrategy(strategies []*Strategy, rollouts []*indexedRollout) []strategyGroup {
	groups := map[contract.ObjectRef]strategyGroup{}
	for _, strategy := range strategies {
		groups[strategy.ref()] = strategyGroup{ref: strategy.ref(), strategy: strategy}
	}
	for _, rollout := range rollouts {
		group := groups[strategyOf(rollout)]
		group.ref, group.rollouts = strategyOf(rollout), append(group.rollouts, rollout)
		groups[group.ref] = group
	}
	return slices.SortedFunc(maps.Values(groups), func(x, y strategyGroup) int {
		return cmp.Or(cmp.Compare(x.ref.Namespace, y.ref.Namespace), cmp.Compare(x.ref.Name, y.ref.Name))
	})
}

// overview takes the objects that accept the strategy's rollouts, and the rollouts of all strategies.
func (g strategyGroup) overview(objects []*view.Object, all []*indexedRollout) StrategyOverview {
	v := StrategyOverview{Namespace: g.ref.Namespace, Name: g.ref.Name, Missing: g.strategy == nil, Rollouts: []Row{}}
	if s := g.strategy; s != nil {
		v.Automatic, v.Message = s.Spec.Automatic != nil, cmp.Or(s.Status.Message, s.problem())
	}
	objects = slices.DeleteFunc(slices.Clone(objects), func(o *view.Object) bool {
		if v.Automatic {
			return !g.strategy.startsFor(o)
		}
		return !slices.ContainsFunc(g.rollouts, func(r *indexedRollout) bool { return r.selects(o) })
	})
	for _, o := range objects {
		if o.Held() && !pinned(o, all) {
			v.Held = append(v.Held, o.Ref)
		}
	}
	v.Stages = g.stages(objects)
	for _, rollout := range g.rollouts {
		v.Rollouts = append(v.Rollouts, rollout.row())
	}
	return v
}

// pinned reports whether one of the rollouts is about to promote the object, or a rollout that is not among them.
func pinned(o *view.Object, rollouts []*indexedRollout) bool {
	unknown := func(ref contract.ObjectRef) bool {
		return !slices.ContainsFunc(rollouts, func(r *indexedRollout) bool { return Ref(r.StackRollout) == ref.WithoutUID() })
	}
	return slices.ContainsFunc(o.State().Blockers, unknown) || slices.ContainsFunc(rollouts, func(r *indexedRollout) bool {
		return slices.Contains(rolloutNamespaces(o), r.Namespace) && r.willPromote(o)
	})
}

func (g strategyGroup) stages(objects []*view.Object) []StageOverview {
	stages := []StageOverview{}
	repositories := repositoriesOf(objects, g.rollouts)
	add := func(name string, belongs func(*view.Object) bool) {
		members := slices.DeleteFunc(slices.Clone(objects), func(o *view.Object) bool { return !belongs(o) })
		stages = append(stages, StageOverview{Name: name, Objects: len(members), Repositories: countRevisions(members, repositories)})
	}
	if g.strategy != nil {
		for _, stage := range g.strategy.Spec.Stages {
			selector := selectorOf(stage.LabelSelector)
			add(stage.Name, func(o *view.Object) bool { return selector.Matches(labels.Set(o.Labels)) })
		}
	} else if newest := first(g.rollouts, func(r *indexedRollout) bool { return len(r.targets) > 0 }); newest != nil {
		for i, stage := range newest.Status.Stages {
			add(stage.Name, func(o *view.Object) bool { return newest.has(o) && newest.targets[o.Ref].Stage == i })
		}
	}
	return stages
}

func (r *indexedRollout) row() Row {
	row := Row{
		Summary: Summary(r.StackRollout), Created: r.CreationTimestamp.UTC(), Ended: r.over, Stage: CurrentStage(r.StackRollout),
		Revisions: r.Status.Revisions, Targets: len(r.targets), Suggestions: Suggestions(r.StackRollout),
	}
	for _, target := range r.targets {
		if target.In(contract.TargetSucceeded) {
			row.Succeeded++
		}
	}
	return row
}
