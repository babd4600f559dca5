package kind

import (
	"cmp"
	"path"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/controller/internal/source"
	"holdfast.dev/holdfast/internal/snapshot"
)

const fluxSources = "source.toolkit.fluxcd.io"

// SetSource takes the program from spec.git or spec.sourceRef.
func (s *Spec) SetSource(ownNamespace string, git *holdfastv1.GitSource, ref holdfastv1.SourceReference) {
	switch hasRef := ref != (holdfastv1.SourceReference{}); {
	case git != nil && hasRef:
		s.Invalid("spec.git and spec.sourceRef are both set. Keep only one source.")
	case git != nil:
		s.setGitSource(ownNamespace, *git)
	case hasRef:
		s.setFluxSource(ownNamespace, ref)
	default:
		s.Invalid("The spec names no source. Set one of spec.git and spec.sourceRef.")
	}
}

func (s *Spec) setFluxSource(ownNamespace string, ref holdfastv1.SourceReference) {
	const field = "spec.sourceRef"
	s.Source.Flux = &source.Reference{
		Field: field, Kind: schema.GroupVersionKind{Group: fluxSources, Kind: ref.Kind},
		Key: client.ObjectKey{Namespace: s.ReferencedNamespace(field, ownNamespace, ref.Namespace), Name: ref.Name},
	}
}

func (s *Spec) setGitSource(ownNamespace string, from holdfastv1.GitSource) {
	git := &source.Git{
		URLField: "spec.git.url", URL: from.URL, RefField: "spec.git.branch", Ref: cmp.Or(from.Commit, from.Branch),
		Shallow: true, Poll: s.Duration("spec.git.interval", from.Interval, 0),
	}
	s.Source.Git = git
	switch {
	case from.Commit == "":
	case from.Branch != "":
		s.Invalid("spec.git.branch and spec.git.commit are both set. Keep the branch to follow it, or the commit to stay on it.")
	case !plumbing.IsHash(from.Commit):
		s.Invalid("spec.git.commit is %q. Give all 40 characters of the hash; a branch or a tag goes in spec.git.branch.", from.Commit)
	default:
		git.RefField = "spec.git.commit"
	}

	switch auth := from.Auth; {
	case auth == nil:
	case formsOf(*auth) != 1:
		s.Invalid("spec.git.auth has %d forms. Set exactly one of secretRef, sshAuth, accessToken, githubApp and basicAuth.", formsOf(*auth))
	case auth.SecretRef != nil:
		git.Auth.Secret = new(FromSecret("spec.git.auth.secretRef", "", auth.SecretRef.Name, ""))
	default:
		git.Auth = s.GitAuth("spec.git.auth", ownNamespace, auth.GitAuthConfig)
	}
}

// formsOf counts the forms of credentials that are set.
func formsOf(auth holdfastv1.GitAuth) (count int) {
	for _, set := range []bool{
		auth.SecretRef != nil, auth.SSHAuth != nil, auth.AccessToken != nil, auth.GitHubApp != nil, auth.BasicAuth != nil,
	} {
		if set {
			count++
		}
	}
	return count
}

// GitAuth translates the first form of credentials that is set.
func (s *Spec) GitAuth(field, ownNamespace string, auth holdfastv1.GitAuthConfig) source.GitAuth {
	ref := func(name string, ref *holdfastv1.ResourceRef) *snapshot.Binding {
		if ref == nil {
			return nil
		}
		return new(s.BindResourceRef(field+"."+name, name, ownNamespace, *ref))
	}
	switch {
	case auth.SSHAuth != nil:
		ssh := auth.SSHAuth
		return source.GitAuth{
			SSHKey:     ref("sshAuth.sshPrivateKey", &ssh.SSHPrivateKey),
			Passphrase: ref("sshAuth.password", ssh.Password),
			KnownHosts: ref("sshAuth.knownHosts", ssh.KnownHosts),
		}
	case auth.AccessToken != nil:
		return source.GitAuth{Token: ref("accessToken", auth.AccessToken)}
	case auth.GitHubApp != nil:
		app := auth.GitHubApp
		return source.GitAuth{
			AppID: ref("githubApp.appID", &app.AppID), InstallationID: ref("githubApp.installationID", &app.InstallationID),
			AppKey: ref("githubApp.privateKey", &app.PrivateKey), AppAPIURL: app.APIURL,
		}
	case auth.BasicAuth != nil:
		basic := auth.BasicAuth
		return source.GitAuth{Username: ref("basicAuth.userName", &basic.UserName), Password: ref("basicAuth.password", &basic.Password)}
	}
	s.Invalid("%s is empty. Set one of sshAuth, accessToken, githubApp and basicAuth, or remove it.", field)
	return source.GitAuth{}
}

// SourcePath gives a path in the source one spelling, so that tidying the spec starts no run.
func SourcePath(written string) string {
	if cleaned := path.Clean(strings.Trim(strings.TrimSpace(written), "/")); cleaned != "." {
		return cleaned
	}
	return ""
}
