package harness

import (
	"strings"

	"github.com/stretchr/testify/assert"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	"holdfast.dev/holdfast/tests/gitserver"
	"holdfast.dev/holdfast/tests/localcloud"
)

// TypeScriptLife takes the TypeScript project through a stack's whole life, as the Stack "site". create makes that
// with the edit, which leaves the repository's URL to the caller. killWorker is called in the middle of an update.
func (w *World) TypeScriptLife(repo *gitserver.Repo, create func(edit func(*pulumiv1.StackSpec)), killWorker func()) {
	w.t.Helper()
	files := TypeScriptProject(w.t, "infra/site")
	repo.Commit("main", files)
	create(func(s *pulumiv1.StackSpec) {
		s.ProgramRef, s.Branch, s.RepoDir, s.RequireApproval = nil, "main", "infra/site", holdfastv1.ApproveAlways
		// Checking the types would be most of every run's work. The test of the example does it.
		s.EnvRefs["PULUMI_NODEJS_TRANSPILE_ONLY"] = Literal("true")
	})
	first := w.AwaitPlan("site").Pending
	w.Annotate("site", holdfastv1.ApproveAnnotation, first)
	w.AwaitRuns("site", 1)
	assert.Equal(w.t, Site{Greeting: "Hello", Folder: "/share/source/infra/site/public"}, w.Site())

	gate := w.Cloud.Hold(localcloud.Update, "site")
	repo.Commit("main", Files{"infra/site/index.ts": strings.Replace(files["infra/site/index.ts"], `"Hello"`, `"Welcome"`, 1)})
	w.Annotate("site", "reconcile.fluxcd.io/requestedAt", "edited")
	second := w.AwaitPlan("site", first).Pending
	w.Annotate("site", holdfastv1.ApproveAnnotation, second)
	w.AwaitGate(gate)
	killWorker()
	gate.Release()
	// If the update was cut short with nothing done, the approval still holds. If it ended, the next plan is empty.
	runs := len(w.AwaitStatus("site", "to have the edit", func(s Status) bool { return s.Ready() && len(s.History) > 1 }).History)
	assert.Equal(w.t, "Welcome", w.Site().Greeting)

	writes := len(w.Writes())
	w.Annotate("site", "reconcile.fluxcd.io/requestedAt", "again")
	assert.Equal(w.t, "no changes", w.AwaitRuns("site", runs+1).History[0].Message)
	w.Edit("site", func(s *pulumiv1.StackSpec) { s.DriftDetection = &holdfastv1.DriftDetection{Interval: "2s"} })
	w.AwaitReason("site", "NoDrift")
	w.Edit("site", func(s *pulumiv1.StackSpec) { s.DriftDetection = nil })
	assert.Len(w.t, w.Writes(), writes)

	repo.Remove()
	w.Delete("site")
	w.AwaitGone("site")
	assert.Empty(w.t, w.Names())
	assert.Empty(w.t, w.Orphans())
}
