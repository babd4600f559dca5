package rollout

import (
	"fmt"
	"slices"

	"holdfast.dev/holdfast/internal/contract"
)

// maxRevisions bounds the revisions that a status names.
const maxRevisions = 20

// surveyed is what one target's source has.
type surveyed struct {
	contract.Surveyed
	position, stage int
}

// agree chooses the commit of each target, by setting its Head.Commit. It says what to wait for if the sources do not yet
// allow a choice.
func (r *rollout) agree(targets []surveyed) (awaited string) {
	if r.Revision != "" {
		if awaited := r.takeNamedRevision(targets); awaited != "" {
			return awaited
		}
	}
	// seen has, for each repository, the first target with each of its heads.
	seen := map[string][]surveyed{}
	for _, t := range targets {
		if t.Head.Repository == "" {
			continue
		}
		others := seen[t.Head.Repository]
		for _, other := range others {
			if t.Head.Commit != other.Head.Commit && followOneRef(t.Head, other.Head) {
				return fmt.Sprintf("%s, and %s. Goes on when both have the same commit.", r.has(other), r.has(t))
			}
		}
		earlier := slices.DeleteFunc(slices.Clone(others), func(other surveyed) bool { return other.stage == t.stage })
		proves := func(other surveyed) bool { return other.Head.Commit == t.Head.Commit }
		if len(earlier) > 0 && !t.Runs && !slices.ContainsFunc(earlier, proves) {
			return fmt.Sprintf("%s, which no earlier stage would prove: %s. Goes on when they follow the same commit.", r.has(t), r.has(earlier[0]))
		}
		if !slices.ContainsFunc(others, func(other surveyed) bool { return other.Head == t.Head }) {
			seen[t.Head.Repository] = append(others, t)
		}
	}
	return ""
}

// followOneRef reports whether one of two sources in a repository may just lag behind the other. A source that does not
// know the name of its ref may follow any, unless both have just asked the repository themselves.
func followOneRef(a, b contract.Head) bool {
	if a.Ref == a.Commit || b.Ref == b.Commit {
		return false
	}
	return a.Ref == b.Ref || (a.Ref == "" || b.Ref == "") && (!a.Seekable || !b.Seekable)
}

// takeNamedRevision gives spec.revision to every target in the repositories that have it. An older commit is at no
// source's head, and is looked for only if there is one repository to look in.
func (r *rollout) takeNamedRevision(targets []surveyed) (awaited string) {
	commits, seekable := map[string]string{}, []string{}
	for _, t := range targets {
		if t.Head.Is(r.Revision) {
			commits[t.Head.Repository] = t.Head.Commit
		}
		if t.Head.Seekable && !slices.Contains(seekable, t.Head.Repository) {
			seekable = append(seekable, t.Head.Repository)
		}
	}
	commit, isWhole := contract.FullCommit(r.Revision)
	switch {
	case len(commits) > 0 || len(targets) == 0:
	case isWhole && len(seekable) == 1:
		commits[seekable[0]] = commit
	case !isWhole && len(seekable) > 0:
		return fmt.Sprintf("No target's source is at the revision %s: %s. An older commit must be named by its whole hash.",
			r.Revision, r.has(targets[0]))
	default:
		return fmt.Sprintf("No target's source is at the revision %s: %s. Goes on when one is.", r.Revision, r.has(targets[0]))
	}

	for i, t := range targets {
		switch commit, named := commits[t.Head.Repository]; {
		case !named || t.Head.Commit == commit:
		case t.Head.Seekable:
			targets[i].Head.Commit = commit
		default:
			return fmt.Sprintf("%s. Goes on when it has %s.", r.has(t), commit)
		}
	}
	return ""
}

// has says which commit a target's source has.
func (r *rollout) has(t surveyed) string {
	object := r.Targets[t.position].Object
	switch head := t.Head; {
	case head.Commit == "":
		return fmt.Sprintf("the source of %s has no revisions", object)
	case head.Ref == "" || head.Ref == head.Commit:
		return fmt.Sprintf("the source of %s has %s", object, head.Commit)
	default:
		return fmt.Sprintf("the source of %s has %s on %s", object, head.Commit, head.Ref)
	}
}

// revisionsOf names the first few revisions of the targets.
func revisionsOf(targets []surveyed) (revisions []contract.RepositoryRevision) {
	for _, t := range targets {
		revision := contract.RepositoryRevision{Repository: t.Head.Repository, Revision: t.Head.Commit}
		if revision.Repository != "" && len(revisions) < maxRevisions && !slices.Contains(revisions, revision) {
			revisions = append(revisions, revision)
		}
	}
	return revisions
}
