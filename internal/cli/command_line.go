package cli

import (
	"regexp"
	"slices"
	"strings"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/devenv"
	"holdfast.dev/holdfast/internal/kinds"
	"holdfast.dev/holdfast/internal/view"
	"holdfast.dev/holdfast/internal/view/rolloutview"
)

// subcommands are this tool's commands for the verbs that act on an object.
var subcommands = map[view.Verb]string{
	view.ShowWhy:       "why",
	view.ShowPlan:      "plan",
	view.ShowHistory:   "history",
	view.Watch:         "watch",
	view.Retry:         "retry",
	view.Suspend:       "suspend",
	view.Resume:        "resume",
	view.Unlock:        "unlock",
	view.Resolve:       "resolve",
	view.ForceFinalize: "force-finalize",
}

// command spells an action as a command line.
func (a *app) command(action view.Action) string {
	switch ref := action.Object; action.Verb {
	case view.Approve:
		return a.objectCommand(ref, "approve", action.PlanID)
	case view.ShowFailure:
		return a.objectCommand(ref, "logs", "--failed")
	case view.ListOrphans:
		return a.commandLine(a.program, "orphans", "-n", ref.Namespace)
	case view.ListRollouts:
		return a.commandLine(a.program, "rollout", "list", "-n", ref.Namespace)
	case view.ShowRollout:
		return a.rolloutCommand(ref.Namespace, ref.Name, "status")
	case view.WatchRollout:
		return a.rolloutCommand(ref.Namespace, ref.Name, "status", "--watch")
	case view.ResumeRollout:
		return a.rolloutCommand(ref.Namespace, ref.Name, "resume")
	case view.UndoRollout:
		return a.rolloutCommand(ref.Namespace, ref.Name, "undo")
	case view.ApproveGate:
		return a.rolloutCommand(ref.Namespace, ref.Name, "approve", action.Stage)
	case view.RetryTarget:
		return a.rolloutCommand(ref.Namespace, ref.Name, "retry", rolloutview.FullName(action.Target))
	case view.SkipTarget:
		return a.rolloutCommand(ref.Namespace, ref.Name, "skip", rolloutview.FullName(action.Target))
	case view.StartRollout:
		return a.startCommand(ref, action.Selector)
	case view.Edit:
		return a.kubectlCommand(ref, "edit") + " --field-manager=flux-client-side-apply" // Flux undoes what kubectl writes as itself.
	case view.Delete:
		return a.kubectlCommand(ref, "delete")
	case view.Describe:
		return a.kubectlCommand(ref, "describe")
	case view.ListOperations:
		return a.commandLine("kubectl", "get", "stackoperations", "-n", ref.Namespace)
	case view.CheckPods:
		return a.commandLine("kubectl", "get", "pods", "-A", "-l", "app.kubernetes.io/name=holdfast")
	default:
		return a.objectCommand(ref, subcommands[action.Verb])
	}
}

// objectCommand spells one of this tool's commands on an object.
func (a *app) objectCommand(ref contract.ObjectRef, subcommand string, args ...string) string {
	return a.commandLine(a.program, slices.Concat([]string{subcommand, view.ShortName(ref)}, args, []string{"-n", ref.Namespace})...)
}

// rolloutCommand spells one of this tool's commands on a rollout.
func (a *app) rolloutCommand(namespace, name, subcommand string, args ...string) string {
	return a.commandLine(a.program, slices.Concat([]string{"rollout", subcommand, name}, args, []string{"-n", namespace})...)
}

// startCommand spells the start of a rollout for review, which it names after its strategy and the time.
func (a *app) startCommand(strategy contract.ObjectRef, selector string) string {
	const longestName = 63
	which := []string{"--all"}
	if selector != "" {
		which = []string{"-l", selector}
	}
	name := contract.Shorten(strategy.Name+a.now().UTC().Format("-20060102-150405"), longestName)
	return a.rolloutCommand(strategy.Namespace, name, "start", slices.Concat([]string{"--strategy", strategy.Name, "--review"}, which)...)
}

// kubectlCommand names the object's kind in full, since other operators have a Stack too.
func (a *app) kubectlCommand(ref contract.ObjectRef, verb string) string {
	resource := strings.ToLower(ref.Kind)
	if kind, known := kinds.Named(ref.Kind); known {
		resource = kind.CRD()
	}
	return a.commandLine("kubectl", verb, resource+"/"+ref.Name, "-n", ref.Namespace)
}

var plainWord = regexp.MustCompile(`^[\w./:=@,-]+$`)

// commandLine spells a command, ready to paste, that reaches the same cluster as the command that is running.
func (a *app) commandLine(program string, args ...string) string {
	for _, flag := range [][2]string{
		{"--kubeconfig", a.rules.ExplicitPath}, {"--context", a.overrides.CurrentContext}, {"--cluster", a.overrides.Context.Cluster},
	} {
		if flag[1] != "" {
			args = append(args, flag[0], flag[1])
		}
	}
	words := []string{program}
	for _, arg := range args {
		if !plainWord.MatchString(arg) {
			arg = devenv.ShellQuote(arg)
		}
		words = append(words, arg)
	}
	return strings.Join(words, " ")
}
