package source

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/controller/internal/refs"
	"holdfast.dev/holdfast/tests/gitserver"
)

func resolveRef(t *testing.T, url, ref string, schemes ...string) (resolved Resolved, err error) {
	resolver := Resolver{Poller: NewPoller(func(string) {}), GitSchemes: schemes}
	runPoller(t, resolver.Poller)
	request := Request{Spec: Spec{Git: &Git{URLField: "spec.projectRepo", RefField: "spec.branch", URL: url, Ref: ref}}, Refs: &refs.Reader{}}
	require.Eventually(t, func() bool {
		resolved, err = resolver.Resolve(t.Context(), request)
		return !errors.Is(err, ErrPending)
	}, time.Minute, 10*time.Millisecond)
	return resolved, err
}

func TestTooManyRefsAreNotBlamedOnTheCredentials(t *testing.T) {
	_, err := resolveRef(t, gitserver.EndlessRefs(t), "main", "http")
	require.ErrorContains(t, err, "the list of refs exceeds the limit of 32 MiB")
	assert.ErrorContains(t, err, "Delete refs")
	assert.NotContains(t, err.Error(), "credentials")
}

func TestSubmodulesHaveTheAdministratorsSchemes(t *testing.T) {
	stored := func(schemes ...string) []string {
		resolved, err := resolveRef(t, "https://git.invalid/infra", strings.Repeat("ab", 20), schemes...)
		require.NoError(t, err)
		return resolved.Location.Git.SubmoduleSchemes
	}
	assert.Equal(t, []string{"https"}, stored("https"))
	assert.Empty(t, stored("ssh", "https", "http", "file"), "the usual ones leave the snapshots of earlier releases as they are")
}
