package source

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"holdfast.dev/holdfast/controller/internal/refs"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
	"holdfast.dev/holdfast/internal/source/gitremote"
)

// knownHostsKey is the key of a Secret that has the host keys for its SSH key. Flux uses the same name.
const knownHostsKey = "known_hosts"

// GitAuth says where a repository's credentials are.
type GitAuth struct {
	// Secret has the credentials under well-known keys, and takes precedence over the other fields.
	Secret *snapshot.Binding

	SSHKey, Passphrase, KnownHosts *snapshot.Binding
	Token, Username, Password      *snapshot.Binding

	AppID, InstallationID, AppKey *snapshot.Binding
	AppAPIURL                     string
}

// Bindings lists the bindings that the credentials are read from.
func (a GitAuth) Bindings() []*snapshot.Binding {
	all := []*snapshot.Binding{
		a.Secret, a.SSHKey, a.Passphrase, a.KnownHosts, a.Token, a.Username, a.Password, a.AppID, a.InstallationID, a.AppKey,
	}
	return slices.DeleteFunc(all, func(b *snapshot.Binding) bool { return b == nil })
}

func (r *Resolver) gitAuth(ctx context.Context, reader *refs.Reader, url string, spec GitAuth) (auth gitremote.Auth, err error) {
	if spec.Secret != nil {
		auth, err = authFromSecret(ctx, reader, url, *spec.Secret)
	} else {
		auth, err = authFromRefs(ctx, reader, spec)
	}
	if err != nil || auth.SSHKey == "" || auth.KnownHosts != "" || r.KnownHostsFile == "" {
		return auth, err
	}
	hosts, err := os.ReadFile(r.KnownHostsFile)
	if err != nil {
		return auth, contract.Problemf(contract.ReasonSourceUnavailable, "The operator cannot read its --known-hosts-file: %v.", err)
	}
	auth.KnownHosts = string(hosts)
	return auth, nil
}

// authFromSecret reads the keys of the Pulumi Kubernetes Operator and those of a Flux GitRepository.
func authFromSecret(ctx context.Context, reader *refs.Reader, url string, secret snapshot.Binding) (gitremote.Auth, error) {
	data, err := reader.Values(ctx, secret)
	_, hasPassword := data["password"]
	switch {
	case err != nil:
		return gitremote.Auth{}, err
	case data["sshPrivateKey"] != "":
		return gitremote.Auth{SSHKey: data["sshPrivateKey"], SSHPassphrase: data["password"], KnownHosts: data[knownHostsKey]}, nil
	case data["identity"] != "" && gitremote.CheckURL(url, []string{"ssh"}) == nil:
		return gitremote.Auth{SSHKey: data["identity"], SSHPassphrase: data["password"], KnownHosts: data[knownHostsKey]}, nil
	case data["accessToken"] != "":
		return gitremote.Auth{Username: "git", Password: data["accessToken"]}, nil
	case data["username"] != "" && !hasPassword:
		return gitremote.Auth{}, contract.Problemf(contract.ReasonSpecInvalid,
			"%s: the Secret %q has a username but no password. Add that key.", secret.Field, secret.From.Name)
	case data["username"] != "":
		return gitremote.Auth{Username: data["username"], Password: data["password"]}, nil
	case data["githubAppPrivateKey"] != "":
		id := func(key string) (int64, error) {
			return parseGitHubID(fmt.Sprintf("%s: the key %s of the Secret %q", secret.Field, key, secret.From.Name), data[key])
		}
		app, appErr := id("githubAppID")
		installation, installationErr := id("githubAppInstallationID")
		return gitremote.Auth{GitHubApp: &gitremote.GitHubApp{
			AppID: app, InstallationID: installation, PrivateKey: data["githubAppPrivateKey"], APIURL: data["githubAppBaseURL"],
		}}, cmp.Or(appErr, installationErr)
	}
	return gitremote.Auth{}, nil
}

// unreadSecret says so if the credentials were to come from a Secret that gave none. That is no error by itself, as a
// public repository needs none.
func (a GitAuth) unreadSecret(read gitremote.Auth) string {
	if a.Secret == nil || read != (gitremote.Auth{}) {
		return ""
	}
	return fmt.Sprintf(" %s: the Secret %q has none of the keys sshPrivateKey, accessToken, username, githubAppPrivateKey "+
		"and, for SSH, identity.", a.Secret.Field, a.Secret.From.Name)
}

func authFromRefs(ctx context.Context, reader *refs.Reader, spec GitAuth) (gitremote.Auth, error) {
	var firstErr error
	read := func(binding *snapshot.Binding) string {
		value, err := reader.Value(ctx, binding)
		firstErr = cmp.Or(firstErr, err)
		return value
	}
	number := func(binding *snapshot.Binding) int64 {
		n, err := parseGitHubID(binding.Field, read(binding))
		firstErr = cmp.Or(firstErr, err)
		return n
	}

	var auth gitremote.Auth
	switch {
	case spec.SSHKey != nil:
		hosts := spec.KnownHosts
		if from := spec.SSHKey.From; hosts == nil && from != nil {
			besideKey := snapshot.Origin{Kind: from.Kind, Name: from.Name, Key: knownHostsKey, Optional: true}
			hosts = &snapshot.Binding{Field: spec.SSHKey.Field, From: &besideKey}
		}
		auth = gitremote.Auth{SSHKey: read(spec.SSHKey), SSHPassphrase: read(spec.Passphrase), KnownHosts: read(hosts)}
	case spec.Token != nil:
		auth = gitremote.Auth{Username: "git", Password: read(spec.Token)}
	case spec.AppKey != nil:
		auth.GitHubApp = &gitremote.GitHubApp{
			AppID: number(spec.AppID), InstallationID: number(spec.InstallationID),
			PrivateKey: read(spec.AppKey), APIURL: spec.AppAPIURL,
		}
	default:
		auth = gitremote.Auth{Username: read(spec.Username), Password: read(spec.Password)}
	}
	return auth, firstErr
}

// parseGitHubID parses the id of a GitHub App or of its installation.
func parseGitHubID(field, text string) (int64, error) {
	id, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	if err != nil {
		return 0, contract.Problemf(contract.ReasonSpecInvalid, "%s is not a number. GitHub shows it on the App's settings page.", field)
	}
	return id, nil
}
