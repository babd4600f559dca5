package stack

import (
	"cmp"
	"encoding/json"
	"path"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	"holdfast.dev/holdfast/controller/internal/kind"
	"holdfast.dev/holdfast/controller/internal/source"
	"holdfast.dev/holdfast/internal/snapshot"
	"holdfast.dev/holdfast/internal/source/fluxartifact"
)

const templateSpec = "spec.workspaceTemplate.spec"

func (t *translator) translateSource() {
	from, w := t.from, t.workspace
	var named []string
	use := func(field string, given bool, translate func()) {
		if given {
			named = append(named, field)
			translate()
		}
	}
	isGit := from.ProjectRepo != "" || w.Git != nil && w.Git.URL != ""
	use("spec.projectRepo", isGit, t.translateGit)
	use("spec.fluxSource", from.FluxSource != nil, t.translateFlux)
	use("spec.programRef", from.ProgramRef != nil, t.translateProgram)
	use(templateSpec+".flux", w.Flux != nil && from.FluxSource == nil, func() {
		t.Source.Artifact = &fluxartifact.Artifact{URL: w.Flux.URL, Digest: w.Flux.Digest}
		t.Inputs.Dir = w.Flux.Dir
		if w.Flux.URL == "" || w.Flux.Digest == "" {
			t.Invalid("%s.flux needs both url and digest.", templateSpec)
		}
	})
	use(templateSpec+".projectInfo", w.ProjectInfo != nil, func() {
		project, _ := json.Marshal(w.ProjectInfo) // Strings always encode.
		t.Source.Files = map[string][]byte{projectFile: project}
	})
	use(templateSpec+".local", w.Local != nil, func() {
		t.Source.Local = w.Local.Dir
		if !path.IsAbs(w.Local.Dir) {
			t.Invalid("%s.local.dir is %q. Give the absolute path of the project in the pod.", templateSpec, w.Local.Dir)
		}
	})

	switch {
	case len(named) > 1:
		t.Invalid("%s are both set. Keep only one source.", strings.Join(named[:2], " and "))
	case len(named) == 0:
		t.Invalid("The spec names no source. Set one of spec.projectRepo, spec.fluxSource and spec.programRef.")
	case !isGit && (from.Branch != "" || from.Commit != "" || from.RepoDir != "" || w.Git != nil):
		t.Invalid("spec.branch, spec.commit and spec.repoDir belong to spec.projectRepo, but the source is %s. "+
			"Remove them; a Flux source's folder is spec.fluxSource.dir.", named[0])
	case !isGit && from.GitSource != pulumiv1.GitSource{}:
		t.Ignore("spec.shallow, spec.gitAuth or spec.gitAuthSecret", "the source is "+named[0])
	}

	t.Inputs.Dir = kind.SourcePath(t.Inputs.Dir)
}

func (t *translator) translateGit() {
	from := t.from.GitSource
	git := &source.Git{
		URLField: "spec.projectRepo", URL: from.ProjectRepo, RefField: "spec.branch", Ref: from.Branch,
		Shallow: from.Shallow, Poll: t.resyncPeriod(), Auth: t.gitAuth(),
	}
	t.Source.Git = git
	t.Inputs.Dir = from.RepoDir
	if from.Commit != "" {
		git.RefField, git.Ref = "spec.commit", from.Commit
	}
	if override := t.workspace.Git; override != nil {
		git.URL = cmp.Or(override.URL, git.URL)
		git.Ref = cmp.Or(override.Ref, git.Ref)
		git.Shallow = git.Shallow || override.Shallow
		t.Inputs.Dir = cmp.Or(override.Dir, t.Inputs.Dir)
		if override.Auth != nil {
			git.Auth = t.templateGitAuth(*override.Auth)
		}
	}
	switch {
	case from.Branch != "" && from.Commit != "":
		t.Invalid("spec.branch and spec.commit are both set. Keep the branch to follow it, or the commit to stay on it.")
	case git.Ref == "" && from.ProjectRepo != "":
		t.Invalid("spec.projectRepo needs one of spec.branch and spec.commit.")
	}
}

func (t *translator) gitAuth() source.GitAuth {
	if name := t.from.GitAuthSecret; name != "" {
		return source.GitAuth{Secret: new(kind.FromSecret("spec.gitAuthSecret", "", name, ""))}
	}
	if auth := t.from.GitAuth; auth != nil {
		return t.GitAuth("spec.gitAuth", t.namespace, *auth)
	}
	return source.GitAuth{}
}

func (t *translator) templateGitAuth(auth pulumiv1.WorkspaceGitAuth) source.GitAuth {
	ref := func(field string, selector *corev1.SecretKeySelector) *snapshot.Binding {
		if selector == nil {
			return nil
		}
		return new(kind.FromSecret(templateSpec+".git.auth."+field, field, selector.Name, selector.Key))
	}
	translated := source.GitAuth{
		SSHKey: ref("sshPrivateKey", auth.SSHPrivateKey), Passphrase: ref("password", auth.Password),
		Token: ref("token", auth.Token), Username: ref("username", auth.Username), Password: ref("password", auth.Password),
	}
	if app := auth.GitHubApp; app != nil && (app.AppID == nil || app.InstallationID == nil || app.PrivateKey == nil) {
		t.Invalid("%s.git.auth.githubApp needs appID, installationID and privateKey.", templateSpec)
	} else if app != nil {
		translated.AppID = ref("githubApp.appID", app.AppID)
		translated.InstallationID = ref("githubApp.installationID", app.InstallationID)
		translated.AppKey = ref("githubApp.privateKey", app.PrivateKey)
	}
	return translated
}

func (t *translator) translateFlux() {
	ref := t.from.FluxSource.SourceRef
	version, err := schema.ParseGroupVersion(ref.APIVersion)
	if err != nil || version.Group == "" {
		t.Invalid("spec.fluxSource.sourceRef.apiVersion is %q. Give a group and version, such as source.toolkit.fluxcd.io/v1.", ref.APIVersion)
	}
	t.Source.Flux = &source.Reference{
		Field: "spec.fluxSource.sourceRef",
		Kind:  version.WithKind(ref.Kind),
		Key:   client.ObjectKey{Namespace: t.namespace, Name: ref.Name},
	}
	t.Inputs.Dir = t.from.FluxSource.Dir
	if override := t.workspace.Flux; override != nil {
		t.Inputs.Dir = cmp.Or(override.Dir, t.Inputs.Dir)
		if override.URL != "" || override.Digest != "" {
			t.Invalid("spec.fluxSource and %s.flux both name an artifact. Keep only one source.", templateSpec)
		}
	}
}

func (t *translator) translateProgram() {
	program := &pulumiv1.Program{}
	t.Source.Inline = &source.Inline{
		Reference: source.Reference{
			Field: "spec.programRef",
			Kind:  pulumiv1.GroupVersion.WithKind("Program"),
			Key:   client.ObjectKey{Namespace: t.namespace, Name: t.from.ProgramRef.Name},
		},
		Into:  program,
		Files: func() (map[string][]byte, error) { return render(program) },
	}
}
