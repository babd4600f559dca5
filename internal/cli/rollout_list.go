package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/view/rolloutview"
)

// maxShownRows is how many of a strategy's ended rollouts, a stage's repositories or a repository's revisions are listed.
const maxShownRows = 5

func newRolloutList(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "Show which revision each strategy's stages run, what is on its way, and the recent rollouts",
		Args:    argsAsInUse,

		ValidArgsFunction: cobra.NoFileCompletions,
	}
	all := cmd.Flags().Bool("all", false, "list every rollout, repository and revision")
	cmd.RunE = a.onCluster(func(ctx context.Context, _ []string) error {
		scope, err := a.scope()
		if err != nil {
			return err
		}
		overview, err := rolloutview.ReadOverview(ctx, a.reader, scope.Namespace)
		if err != nil {
			return err
		}
		a.remarkUnread(overview.Unread)
		return a.show(items[rolloutview.StrategyOverview]{overview.Strategies}, func() { a.printOverview(overview, *all) })
	})
	return a.withJSON(a.withAllNamespaces(cmd))
}

func (a *app) printOverview(overview rolloutview.Overview, all bool) {
	switch {
	case len(overview.Strategies) > 0:
	case a.allNamespaces:
		a.err.linef("No strategies or rollouts found.")
	default:
		a.err.linef("No strategies or rollouts found in this namespace; -A looks in all.")
	}
	for i, strategy := range overview.Strategies {
		if i > 0 {
			a.out.linef("")
		}
		a.printStrategy(strategy)
		if len(strategy.Stages) > 0 {
			a.out.linef("")
			a.out.indentedTable(stageRows(strategy.Stages, all))
		}
		a.printOnItsWay(strategy)
		a.printEndedRollouts(strategy, all)
	}
}

func (a *app) printStrategy(strategy rolloutview.StrategyOverview) {
	name, manner := strategy.Name, "started by hand"
	if a.allNamespaces {
		name = strategy.Namespace + "/" + name
	}
	if strategy.Automatic {
		manner = "automatic"
	} else if strategy.Missing {
		manner = "missing or unreadable"
	}
	a.out.linef("Strategy %s (%s)", name, manner)
	a.out.field("  ", "Status", shortRevision(strategy.Message))
}

// some returns the first few of a list, or all, and how many it leaves out.
func some[T any](list []T, all bool) (shown []T, more int) {
	if all || len(list) <= maxShownRows {
		return list, 0
	}
	return list[:maxShownRows], len(list) - maxShownRows
}

func stageRows(stages []rolloutview.StageOverview, all bool) [][]string {
	rows := [][]string{{"STAGE", "STACKS", "REPOSITORY", "RUNS"}}
	for _, stage := range stages {
		if stage.Objects == 0 {
			rows = append(rows, []string{stage.Name, "0", "", ""})
		}
		shown, more := some(stage.Repositories, all)
		rest := stage.Objects
		for _, repository := range shown {
			objects := 0
			for _, revision := range repository.Revisions {
				objects += revision.Objects
			}
			rest -= objects
			rows = append(rows, []string{stage.Name, fmt.Sprint(objects), repository.Repository, describeRuns(repository.Revisions, all)})
		}
		if more > 0 {
			rows = append(rows, []string{stage.Name, fmt.Sprint(rest), fmt.Sprintf("%d more; --all lists them", more), ""})
		}
	}
	return rows
}

func describeRuns(revisions []rolloutview.RevisionCount, all bool) string {
	shown, more := some(revisions, all)
	var parts []string
	for _, r := range shown {
		text := shortRevision(r.Revision)
		if r.Revision == "" {
			text = "nothing yet"
		}
		if len(revisions) > 1 {
			text += fmt.Sprintf(" on %d", r.Objects)
		}
		if r.Revision != "" && r.Ran < r.Objects {
			text += fmt.Sprintf(" (%d yet to run it)", r.Objects-r.Ran)
		}
		parts = append(parts, text)
	}
	if more > 0 {
		parts = append(parts, fmt.Sprintf("%d more", more))
	}
	if len(parts) > 1 {
		return "mixed: " + strings.Join(parts, ", ")
	}
	return parts[0]
}

func (a *app) printOnItsWay(strategy rolloutview.StrategyOverview) {
	for _, rollout := range strategy.Rollouts {
		if rollout.Ended {
			continue
		}
		a.out.linef("\n  Under way: %s, %s", rollout.Name, a.out.headline(rollout.Status))
		a.out.field("    ", "Pinned", describeRevisions(rollout.Revisions))
		if rollout.Stage != "" {
			a.out.field("    ", "Stage", fmt.Sprintf("%s; %d of %s done", rollout.Stage, rollout.Succeeded, countStacks(rollout.Targets)))
		}
		a.out.field("    ", "Status", shortRevision(rollout.Message))
		a.out.field("    ", "Since", a.when(rollout.Since))
		a.printRolloutCommands(a.out, "    ", rollout.Suggestions)
	}
	var held []string
	for _, ref := range strategy.Held {
		held = append(held, targetName(strategy.Namespace, ref))
	}
	if len(held) > 0 {
		a.out.linef("\n  Held changes that no rollout will promote: %s", contract.List(held))
	}
}

func (a *app) printEndedRollouts(strategy rolloutview.StrategyOverview, all bool) {
	shown, more := some(slices.DeleteFunc(slices.Clone(strategy.Rollouts), func(r rolloutview.Row) bool { return !r.Ended }), all)
	if len(shown) == 0 {
		return
	}
	rows := [][]string{{"ROLLOUT", "PHASE", "AGE", "REVISION", "MESSAGE"}}
	for _, r := range shown {
		revisions, message := contract.Clip(shortRevision(r.Revision), maxCell/2), contract.Clip(shortRevision(r.Message), maxCell)
		rows = append(rows, []string{r.Name, a.out.phase(r.Phase), a.age(r.Created), revisions, message})
	}
	a.out.linef("")
	a.out.indentedTable(rows)
	if more > 0 {
		a.out.linef("  %d more; --all lists them.", more)
	}
}
