package source

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"holdfast.dev/holdfast/controller/internal/refs"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
	"holdfast.dev/holdfast/internal/source/fetch"
	"holdfast.dev/holdfast/internal/source/gitremote"
	"holdfast.dev/holdfast/internal/source/gitrepo"
)

// knownHostsKey is the key of a Secret that has the host keys for its SSH key. Flux uses the same name.
const knownHostsKey = "known_hosts"

// minPoll is the shortest period at which a ref is polled.
const minPoll = time.Minute

// Git is a repository and the ref to follow in it.
type Git struct {
	// URLField and RefField are the paths of URL and Ref in the spec, for messages.
	URLField, RefField string
	URL, Ref           string
	Shallow            bool
	Poll               time.Duration
	Auth               GitAuth
}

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

func (r *Resolver) resolveGit(ctx context.Context, request Request) (Resolved, error) {
	spec := request.Spec.Git
	git := gitrepo.Source{URL: strings.TrimSpace(spec.URL), Ref: strings.TrimSpace(spec.Ref), Shallow: spec.Shallow}
	err := gitremote.CheckURL(git.URL, r.GitSchemes)
	if err != nil {
		err = contract.Problemf(contract.ReasonSpecInvalid, "%s: %v", spec.URLField, err)
	} else {
		git.Auth, err = r.gitAuth(ctx, request.Refs, spec.Auth)
	}
	if err != nil {
		r.Poller.Forget(request.Subscriber)
		return Resolved{}, err
	}

	commit, err := r.Poller.Commit(request.Subscriber, git, max(spec.Poll, minPoll), request.Freshness)
	switch {
	case errors.Is(err, ErrPending):
		return Resolved{}, err
	case errors.Is(err, gitremote.ErrTooManyRefs):
		return Resolved{}, contract.Problemf(contract.ReasonSourceUnavailable, "Cannot %v. %s", err, gitremote.FewerRefs)
	case err != nil:
		return Resolved{}, contract.Problemf(contract.ReasonSourceUnavailable,
			"Cannot %v. Check %s, %s and the credentials.", err, spec.URLField, spec.RefField)
	}
	git.Commit = commit
	git.AllowSubmodules(r.GitSchemes)
	return Resolved{Location: fetch.Location{Git: &git}, Revision: commit, Content: commit, Stream: request.Spec.Stream()}, nil
}

func (r *Resolver) gitAuth(ctx context.Context, reader *refs.Reader, spec GitAuth) (auth gitremote.Auth, err error) {
	if spec.Secret != nil {
		auth, err = authFromSecret(ctx, reader, *spec.Secret)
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

func authFromSecret(ctx context.Context, reader *refs.Reader, secret snapshot.Binding) (gitremote.Auth, error) {
	data, err := reader.Values(ctx, secret)
	_, hasPassword := data["password"]
	switch {
	case err != nil:
		return gitremote.Auth{}, err
	case data["sshPrivateKey"] != "":
		return gitremote.Auth{SSHKey: data["sshPrivateKey"], SSHPassphrase: data["password"], KnownHosts: data[knownHostsKey]}, nil
	case data["accessToken"] != "":
		return gitremote.Auth{Username: "git", Password: data["accessToken"]}, nil
	case data["username"] != "" && !hasPassword:
		return gitremote.Auth{}, contract.Problemf(contract.ReasonSpecInvalid,
			"%s: the Secret %q has a username but no password. Add that key.", secret.Field, secret.From.Name)
	case data["username"] != "":
		return gitremote.Auth{Username: data["username"], Password: data["password"]}, nil
	}
	return gitremote.Auth{}, nil
}

func authFromRefs(ctx context.Context, reader *refs.Reader, spec GitAuth) (gitremote.Auth, error) {
	var firstErr error
	read := func(binding *snapshot.Binding) string {
		value, err := reader.Value(ctx, binding)
		firstErr = cmp.Or(firstErr, err)
		return value
	}
	number := func(binding *snapshot.Binding) int64 {
		n, err := strconv.ParseInt(strings.TrimSpace(read(binding)), 10, 64)
		if err != nil && firstErr == nil {
			firstErr = contract.Problemf(contract.ReasonSpecInvalid,
				"%s is not a number. GitHub shows it on the App's settings page.", binding.Field)
		}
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
