// Package redact keeps the credentials of a source out of errors and displayed URLs.
package redact

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"holdfast.dev/holdfast/internal/source/internal/usertext"
)

const (
	// minTokenLength is the length from which a user name is taken for a token.
	minTokenLength = 20
	// MaxMessageLength keeps a server's error page out of a condition.
	MaxMessageLength = 1024
)

// localAddress matches our end of a connection in a network error. Its port is
// new each time, which would make one lasting failure look like many.
var localAddress = regexp.MustCompile(`\S+:\d+->`)

// LongestFirst drops the empty and repeated secrets and sorts the rest, so that masking one never leaves part of another.
func LongestFirst(secrets []string) []string {
	secrets = slices.DeleteFunc(secrets, func(s string) bool { return s == "" })
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.Compact(secrets)
}

// BasicAuthSecrets returns the secret parts of a user name and password. Some
// hosts take a token as the name; masking a plain name would garble logs.
func BasicAuthSecrets(user, password string) []string {
	noPassword := password == "" || password == "x-oauth-basic"
	if len(user) >= minTokenLength || noPassword && user != "git" {
		return []string{user, password}
	}
	return []string{password}
}

// URLSecrets returns the credentials in a URL, both as written and decoded.
func URLSecrets(raw string) []string {
	scheme, userinfo, _ := SplitUserinfo(usertext.Clean(raw))
	user, password, _ := strings.Cut(userinfo, ":")
	secrets := []string{password}
	if strings.HasPrefix(strings.ToLower(scheme), "http") {
		secrets = BasicAuthSecrets(user, password)
	}
	for _, secret := range secrets {
		if decoded, err := url.PathUnescape(secret); err == nil {
			secrets = append(secrets, decoded)
		}
	}
	return secrets
}

// SplitUserinfo cuts a URL into "scheme://", its userinfo and the rest. It
// works on malformed URLs too, as one with a stray "/" or "#" in its password
// must not be shown either.
func SplitUserinfo(raw string) (scheme, userinfo, rest string) {
	rest = raw
	if i := strings.Index(raw, "://"); i >= 0 {
		scheme, rest = raw[:i+len("://")], raw[i+len("://"):]
	}
	authority := rest
	if _, err := url.Parse(raw); err == nil && scheme != "" || strings.HasPrefix(rest, "/") {
		authority, _, _ = strings.Cut(rest, "/")
	}
	at := strings.LastIndex(authority, "@")
	if at < 0 {
		return scheme, "", rest
	}
	return scheme, rest[:at], rest[at+1:]
}

// URL returns a URL without its userinfo and query.
func URL(raw string) string {
	scheme, _, rest := SplitUserinfo(usertext.Clean(raw))
	rest, _, _ = strings.Cut(rest, "?")
	return scheme + rest
}

// Error turns the failure of an action into an error that is fit for a status: short, free of the secrets, and the
// same each time it happens. The secrets must be in the order of LongestFirst.
func Error(ctx context.Context, action string, err error, secrets []string) error {
	// A connection that the context closed fails in arbitrary ways.
	if cause := ctx.Err(); errors.Is(cause, context.DeadlineExceeded) {
		err = fmt.Errorf("timed out: %w", cause)
	} else if cause != nil {
		err = cause
	}
	message := err.Error()
	for _, secret := range secrets {
		message = strings.ReplaceAll(message, secret, "[secret]")
	}
	message = strings.Join(strings.Fields(localAddress.ReplaceAllString(message, "")), " ")
	if len(message) > MaxMessageLength {
		message = message[:MaxMessageLength] + "…"
	}
	return &redactedError{message: strings.ToValidUTF8(action+": "+message, ""), cause: err}
}

// redactedError answers errors.Is for its cause but does not unwrap to it:
// whatever records a chain of errors would record the original text.
type redactedError struct {
	message string
	cause   error
}

func (e *redactedError) Error() string        { return e.message }
func (e *redactedError) Is(target error) bool { return errors.Is(e.cause, target) }
