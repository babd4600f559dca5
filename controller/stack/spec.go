package stack

import (
	"cmp"
	"encoding/json"
	"path"
	"regexp"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	"holdfast.dev/holdfast/controller/internal/kind"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/pulumiopts"
	"holdfast.dev/holdfast/internal/kinds"
)

const (
	minResync = time.Minute
	// maxLogLevel is the highest log level at which the Pulumi CLI does not print credentials.
	maxLogLevel = 9
)

// stackName matches the names that Pulumi allows. It also keeps a name from being read as a flag.
var stackName = regexp.MustCompile(`^[\w.][\w.-]*(/[\w.][\w.-]*){0,2}$`)

// translator builds a kind.Spec from one Stack.
type translator struct {
	kind.Spec

	namespace string
	from      *pulumiv1.StackSpec
	workspace pulumiv1.WorkspaceSpec
	update    pulumiv1.UpdateSpec
	options   pulumiopts.Options
	// podEnv has the variables that only a pod can be given.
	podEnv []corev1.EnvVar
}

func (a adapter) Spec() kind.Spec {
	from := &a.stack.Spec
	t := translator{Spec: kind.NewSpec(from.LifecycleSpec, a.stack.Undecoded), namespace: a.stack.Namespace, from: from}
	if from.WorkspaceTemplate != nil {
		t.workspace = from.WorkspaceTemplate.Spec
	}
	if from.UpdateTemplate != nil {
		t.update = from.UpdateTemplate.Spec
	}

	t.translateOptions()
	t.translatePolicy()
	t.translateSource()
	t.translateEnv()
	t.translateConfig()
	t.translatePrerequisites()
	t.translatePlacement()
	t.noteIgnored()
	t.RenameFingerprint = t.renameFingerprint()

	t.Inputs.Engine = pulumiopts.Engine
	t.Inputs.Options, _ = json.Marshal(t.options) // Nothing in the options can fail to encode.
	return t.Spec
}

// renameFingerprint joins the fields that a rename of the object leaves unchanged. A Flux source's name is left out,
// since the source is often renamed too. A Program's name is in, since it is also the project's.
func (t *translator) renameFingerprint() string {
	program := ""
	if t.from.ProgramRef != nil {
		program = t.from.ProgramRef.Name
	}
	return strings.Join([]string{t.from.Backend, t.from.ProjectRepo, program, t.Inputs.Dir}, "\n")
}

func (t *translator) translateOptions() {
	from, update := t.from, t.update
	t.options = pulumiopts.Options{
		Stack: pulumiopts.Stack{
			Name: cmp.Or(update.StackName, from.Stack), Create: !from.UseLocalStackOnly,
			SecretsProvider: from.SecretsProvider, Environments: from.Environment,
		},
		Verb:    t.verb(),
		Targets: from.Targets, TargetDependents: ptr.Deref(update.TargetDependents, from.TargetDependents), Replace: update.Replace,
		Refresh: ptr.Deref(update.Refresh, from.Refresh), RefreshOnDestroy: ptr.Deref(update.Refresh, false),
		ExpectNoChanges: update.ExpectNoChanges, Parallel: int(update.Parallel), Message: update.Message, ContinueOnError: update.ContinueOnError,
		RunProgram: ptr.Deref(update.RunProgram, from.RunProgram), RemoveAfterDestroy: update.Remove,
		LogLevel: uint(min(max(t.workspace.PulumiLogLevel, 0), maxLogLevel)),
	}
	t.options.ExpectNoRefreshChanges = from.ExpectNoRefreshChanges
	if update.Target != nil {
		t.options.Targets = update.Target
	}
	t.StackName = path.Base(t.options.Stack.Name)
	t.checkStack("spec.stack", t.options.Stack)
}

func (t *translator) checkStack(field string, stack pulumiopts.Stack) {
	if !stackName.MatchString(stack.Name) {
		t.Invalid("%s is %q. Give a name such as dev, org/dev or org/project/dev, of letters, digits, dots, dashes and underscores.",
			field, stack.Name)
	}
	for _, name := range stack.Environments {
		if name == "" || strings.HasPrefix(name, "-") {
			t.Invalid("spec.environment has %q. Give a name such as project/environment.", name)
		}
	}
}

// verb is the Pulumi command to run, or "" for up. spec.preview overrides the template, as it is the safer of the two.
func (t *translator) verb() string {
	switch verb := t.update.Type; {
	case t.from.Preview:
		return pulumiopts.Preview
	case verb == pulumiopts.Preview, verb == pulumiopts.Refresh, verb == pulumiopts.Destroy:
		return verb
	case verb != "" && verb != pulumiopts.Up:
		t.Invalid("spec.updateTemplate.spec.type is %q. Use up, preview, refresh or destroy.", verb)
	}
	return ""
}

func (t *translator) resyncPeriod() time.Duration {
	return max(kind.Seconds(t.from.ResyncFrequencySeconds), minResync)
}

func (t *translator) translatePolicy() {
	t.Policy.Preview = t.options.Verb == pulumiopts.Preview
	t.Policy.DestroyOnDelete = t.from.DestroyOnFinalize
	t.Policy.MaxBackoff = kind.Seconds(t.from.RetryMaxBackoffDurationSeconds)
	if t.from.ContinueResyncOnCommitMatch {
		t.Policy.Resync = t.resyncPeriod()
	}
}

func (t *translator) translatePrerequisites() {
	for _, ref := range t.from.Prerequisites {
		kindName := cmp.Or(string(ref.Kind), kinds.Stack.Name)
		p := kind.Prerequisite{Object: contract.ObjectRef{Kind: kindName, Namespace: t.namespace, Name: ref.Name}}
		if ref.Requirement != nil {
			p.Within = t.Duration("spec.prerequisites[].requirement.succeededWithinDuration", ref.Requirement.SucceededWithinDuration, 0)
		}
		t.Prerequisites = append(t.Prerequisites, p)
	}
}

func (t *translator) noteIgnored() {
	const noObject = "a run makes no Workspace or Update object"
	if t.from.WorkspaceTemplate != nil && t.from.WorkspaceTemplate.Metadata != nil {
		t.Ignore("spec.workspaceTemplate.metadata", noObject)
	}
	if t.from.UpdateTemplate != nil && t.from.UpdateTemplate.Metadata != nil {
		t.Ignore("spec.updateTemplate.metadata", noObject)
	}
	if t.update.WorkspaceName != "" {
		t.Ignore("spec.updateTemplate.spec.workspaceName", noObject)
	}
	if t.update.TTLAfterCompleted != "" {
		t.Ignore("spec.updateTemplate.spec.ttlAfterCompleted", noObject)
	}
	if t.workspace.ServiceTemplate != nil {
		t.Ignore("spec.workspaceTemplate.spec.serviceTemplate", "a run has no Service")
	}
	if t.from.WorkspaceReclaimPolicy == "Retain" {
		t.Ignore("spec.workspaceReclaimPolicy: Retain", "no workspace outlives its run")
	}
	if t.workspace.PulumiLogLevel > maxLogLevel {
		t.Ignore("spec.workspaceTemplate.spec.pulumiLogLevel above 9", "higher levels print credentials")
	}
	if t.from.Preview && t.update.Type != "" && t.update.Type != pulumiopts.Preview {
		t.Ignore("spec.updateTemplate.spec.type", "spec.preview is set")
	}
}
