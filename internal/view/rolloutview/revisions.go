package rolloutview

import (
	"cmp"
	"maps"
	"slices"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/view"
)

// RepositoryRevisions counts a stage's objects of one repository by the revision that was promoted to them.
type RepositoryRevisions struct {
	// Repository is as a rollout names it, or else the source as the objects' specs name it.
	Repository string `json:"repository"`
	// Revisions begin with the one that most objects have. With more than one, the stage is mixed.
	Revisions []RevisionCount `json:"revisions"`
}

// RevisionCount counts the objects that have one revision.
type RevisionCount struct {
	// Revision is empty for objects to which nothing has been promoted.
	Revision string `json:"revision"`
	Objects  int    `json:"objects"`
	// Ran counts those of the Objects that have run the revision successfully.
	Ran int `json:"ran"`
}

// countRevisions takes the repository of each source that has a known one.
func countRevisions(objects []*view.Object, repositories map[string]string) (all []RepositoryRevisions) {
	counts := map[string]map[string]RevisionCount{}
	for _, o := range objects {
		source := o.Source()
		repository := cmp.Or(repositories[source], source)
		if counts[repository] == nil {
			counts[repository] = map[string]RevisionCount{}
		}
		revision, ran := released(o)
		count := counts[repository][revision]
		count.Revision = revision
		count.Objects++
		if ran {
			count.Ran++
		}
		counts[repository][revision] = count
	}
	for _, repository := range slices.Sorted(maps.Keys(counts)) {
		revisions := slices.SortedFunc(maps.Values(counts[repository]), func(x, y RevisionCount) int {
			return cmp.Or(cmp.Compare(y.Objects, x.Objects), cmp.Compare(x.Revision, y.Revision))
		})
		all = append(all, RepositoryRevisions{Repository: repository, Revisions: revisions})
	}
	return all
}

// released returns the revision that was promoted to the object, and whether it has run that or needed no run for it.
func released(o *view.Object) (revision string, ran bool) {
	if o.Status.Released == nil || o.Status.Released.Revision == "" {
		return "", false
	}
	revision, done := o.Status.Released.Revision, o.Record.Reconciled
	return bareRevision(revision), o.Record.SucceededRevision == revision || done != nil && done.Change.Revision == revision
}

// bareRevision spells a commit the same whether git or Flux has fetched it.
func bareRevision(revision string) string {
	if commit, ok := contract.FullCommit(revision); ok {
		return commit
	}
	return revision
}

// repositoriesOf finds the repositories of the objects' sources, by the revisions that rollouts have pinned for them. That
// spares the user the right to read Flux's sources.
func repositoriesOf(objects []*view.Object, rollouts []*indexedRollout) map[string]string {
	repositories := map[string]string{}
	for _, o := range objects {
		source := o.Source()
		for i := 0; i < len(rollouts) && repositories[source] == ""; i++ {
			if target, isTarget := rollouts[i].targets[o.Ref]; isTarget {
				repositories[source] = repositoryAt(rollouts[i].Status.Revisions, target.Revision)
			}
		}
	}
	return repositories
}

// repositoryAt is empty unless exactly one repository is at the revision. Two Programs may well be at one generation.
func repositoryAt(pinned []holdfastv1.RolloutRevision, revision string) string {
	pinned = slices.DeleteFunc(slices.Clone(pinned), func(r holdfastv1.RolloutRevision) bool {
		return r.Revision != revision && !(contract.Head{Commit: r.Revision}).Is(revision)
	})
	if len(pinned) != 1 {
		return ""
	}
	return pinned[0].Repository
}
