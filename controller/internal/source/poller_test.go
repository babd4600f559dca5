package source

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/source/gitrepo"
	"holdfast.dev/holdfast/tests/gitserver"
)

var polledRepo = gitrepo.Source{URL: "https://example.com/infra", Ref: "main"}

// pollerRig is a Poller on synctest's clock. Its lookups read the remote's state
// as they begin and take latency to answer; those of a "hang" host never do.
type pollerRig struct {
	*Poller
	t *testing.T

	state    sync.Mutex
	commit   string
	err      error
	latency  time.Duration
	lookups  int
	notified []string
}

func withPoller(t *testing.T, test func(t *testing.T, r *pollerRig)) {
	synctest.Test(t, func(t *testing.T) {
		r := newPollerRig(t)
		runPoller(t, r.Poller)
		test(t, r)
	})
}

func newPollerRig(t *testing.T) *pollerRig {
	r := &pollerRig{t: t, commit: "one"}
	r.Poller = NewPoller(func(subscriber string) {
		r.Forget("nobody") // Deadlocks if notify is called under the lock.
		r.state.Lock()
		defer r.state.Unlock()
		r.notified = append(r.notified, subscriber)
	})
	r.resolve = func(git gitrepo.Source, ctx context.Context) (string, error) {
		r.state.Lock()
		r.lookups++
		commit, err, answered := r.commit, r.err, time.After(r.latency)
		r.state.Unlock()
		if strings.Contains(git.URL, "hang") {
			answered = nil
		}
		select {
		case <-answered:
			return commit, err
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
	return r
}

func runPoller(t *testing.T, p *Poller) {
	stopped := make(chan error)
	go func() { stopped <- p.Start(t.Context()) }()
	t.Cleanup(func() { assert.NoError(t, <-stopped) })
}

func (r *pollerRig) remoteIs(commit string, err error, latency time.Duration) {
	r.state.Lock()
	defer r.state.Unlock()
	r.commit, r.err, r.latency = commit, err, latency
}

// after advances the clock and returns the lookups begun and the subscribers
// notified since it was last called.
func (r *pollerRig) after(d time.Duration) (lookups int, notified []string) {
	<-time.After(d)
	synctest.Wait()
	r.state.Lock()
	defer r.state.Unlock()
	lookups, notified = r.lookups, r.notified
	r.lookups, r.notified = 0, nil
	return lookups, notified
}

func (r *pollerRig) expectAfter(d time.Duration, lookups int, notified ...string) {
	r.t.Helper()
	gotLookups, gotNotified := r.after(d)
	assert.Equal(r.t, lookups, gotLookups, "lookups")
	assert.ElementsMatch(r.t, notified, gotNotified, "notified")
}

// answer returns the commit, "pending" or the error's text.
func (r *pollerRig) answer(subscriber string, git gitrepo.Source, every time.Duration, freshness string) string {
	commit, err := r.Commit(subscriber, git, every, freshness)
	switch {
	case errors.Is(err, ErrPending):
		return "pending"
	case err != nil:
		return err.Error()
	}
	return commit
}

func TestPollerSharesAPollAndNotifiesOnlyOfChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newPollerRig(t)
		respelled := gitrepo.Source{URL: "https://EXAMPLE.com/infra.git/", Ref: "main"}
		assert.Equal(t, "pending", r.answer("a", polledRepo, time.Minute, "1"))
		assert.Equal(t, "pending", r.answer("b", respelled, time.Hour, "1"))
		r.expectAfter(time.Hour, 0)

		runPoller(t, r.Poller)
		r.expectAfter(0, 1, "a", "b")
		assert.Equal(t, "one", r.answer("b", respelled, time.Hour, "1"))
		r.expectAfter(53*time.Second, 0)
		r.expectAfter(7*time.Second, 1)

		r.remoteIs("two", nil, 0)
		r.expectAfter(time.Minute, 1, "a", "b")
		assert.Equal(t, "two", r.answer("a", polledRepo, time.Minute, "1"))

		r.Forget("a")
		r.expectAfter(50*time.Minute, 0)
		r.expectAfter(10*time.Minute, 1)
		r.Forget("b")
		r.expectAfter(24*time.Hour, 0)
		assert.Empty(t, r.polls)
		assert.Empty(t, r.slots.hosts)
	})
}

func TestPollerKeepsRefsAndCredentialsApart(t *testing.T) {
	withPoller(t, func(_ *testing.T, r *pollerRig) {
		otherRef, otherAuth := polledRepo, polledRepo
		otherRef.Ref, otherAuth.Auth.Password = "dev", "token"
		r.answer("a", polledRepo, time.Hour, "1")
		r.answer("b", otherRef, time.Hour, "1")
		r.answer("c", otherAuth, time.Hour, "1")
		r.expectAfter(0, 3, "a", "b", "c")
	})
}

func TestPollerServesNoStaleHead(t *testing.T) {
	withPoller(t, func(t *testing.T, r *pollerRig) {
		r.remoteIs("one", nil, 5*time.Second)
		r.answer("a", polledRepo, time.Hour, "1")
		r.expectAfter(time.Second, 1)

		// The lookup in flight began before this push, so it will not do for b.
		r.remoteIs("two", nil, 5*time.Second)
		r.answer("b", polledRepo, time.Hour, "1")
		r.expectAfter(4*time.Second, 0, "a")
		assert.Equal(t, "one", r.answer("a", polledRepo, time.Hour, "1"))
		assert.Equal(t, "pending", r.answer("b", polledRepo, time.Hour, "1"))
		r.expectAfter(6*time.Second, 1, "a", "b")
		assert.Equal(t, "two", r.answer("b", polledRepo, time.Hour, "1"))

		assert.Equal(t, "pending", r.answer("a", polledRepo, time.Hour, "2"))
		assert.Equal(t, "two", r.answer("b", polledRepo, time.Hour, "1"))
		r.expectAfter(6*time.Second, 1, "a")
	})
}

func TestPollerCoalescesRequests(t *testing.T) {
	withPoller(t, func(t *testing.T, r *pollerRig) {
		for i := range 500 {
			r.answer(fmt.Sprint(i), polledRepo, time.Hour, "1")
			<-time.After(4 * time.Millisecond)
		}
		lookups, notified := r.after(time.Minute)
		assert.Equal(t, 3, lookups)
		assert.Len(t, notified, 500)
	})
}

func TestPollerAfterAFailure(t *testing.T) {
	withPoller(t, func(t *testing.T, r *pollerRig) {
		r.answer("a", polledRepo, time.Hour, "1")
		r.expectAfter(0, 1, "a")
		r.remoteIs("", errors.New("down"), 0)
		r.answer("a", polledRepo, time.Hour, "2")
		r.expectAfter(time.Second, 1, "a")
		assert.Equal(t, "down", r.answer("a", polledRepo, time.Hour, "2"))

		r.remoteIs("", errors.New("down"), 0)
		r.expectAfter(26*time.Second, 0)
		r.expectAfter(4*time.Second, 1)
		r.remoteIs("", errors.New("denied"), 0)
		r.expectAfter(30*time.Second, 1, "a")
		r.remoteIs("one", nil, 0)
		r.expectAfter(30*time.Second, 1, "a")
		assert.Equal(t, "one", r.answer("a", polledRepo, time.Hour, "2"))
		r.expectAfter(50*time.Minute, 0)
	})
}

func TestPollerFollowsAChangedInterval(t *testing.T) {
	withPoller(t, func(t *testing.T, r *pollerRig) {
		r.answer("a", polledRepo, 0, "1")
		r.expectAfter(24*time.Hour, 1, "a")
		assert.Equal(t, "one", r.answer("a", polledRepo, time.Minute, "1"))
		r.expectAfter(time.Minute, 2)
	})
}

func TestPollerSubscriberFollowsOnePoll(t *testing.T) {
	withPoller(t, func(t *testing.T, r *pollerRig) {
		r.answer("a", gitrepo.Source{URL: "https://hang.example.com/infra"}, time.Minute, "1")
		r.expectAfter(time.Second, 1)
		assert.Equal(t, "pending", r.answer("a", polledRepo, time.Hour, "1"))
		r.expectAfter(30*time.Minute, 1, "a")

		hash := strings.Repeat("a", 40)
		assert.Equal(t, hash, r.answer("a", gitrepo.Source{URL: polledRepo.URL, Ref: hash}, time.Minute, "1"))
		r.expectAfter(24*time.Hour, 0)
	})
}

func TestPollerIsNotStarvedByHangingHosts(t *testing.T) {
	withPoller(t, func(_ *testing.T, r *pollerRig) {
		hang := func(hosts int) {
			for i := range 100 * hosts {
				url := fmt.Sprintf("https://hang%d.example.com/%d", i/100, i)
				r.answer(url, gitrepo.Source{URL: url}, time.Hour, "1")
			}
		}
		hang(3)
		r.expectAfter(0, 3*maxLookupsPerHost)
		r.answer("a", polledRepo, time.Hour, "1")
		r.expectAfter(0, 1, "a")

		hang(20)
		r.expectAfter(0, maxLookups-3*maxLookupsPerHost)
	})
}

func TestPollerBoundsALookup(t *testing.T) {
	withPoller(t, func(t *testing.T, r *pollerRig) {
		git := gitrepo.Source{URL: "https://hang.example.com/infra"}
		r.answer("a", git, time.Hour, "1")
		r.expectAfter(19*time.Second, 1)
		r.expectAfter(time.Second, 0, "a")
		_, err := r.Commit("a", git, time.Hour, "1")
		assert.ErrorIs(t, err, context.DeadlineExceeded)
	})
}

func TestPollerFollowsARealRepository(t *testing.T) {
	repo := gitserver.Start(t).NewRepo("infra")
	git := gitrepo.Source{URL: repo.HTTPURL(), Ref: "main"}
	want := repo.Commit("main", map[string]string{"a": "1"})
	changed := make(chan string, 2)
	poller := NewPoller(func(subscriber string) { changed <- subscriber })
	runPoller(t, poller)
	expectHead := func() {
		require.Equal(t, "a", <-changed)
		got, err := poller.Commit("a", git, time.Second, "1")
		require.NoError(t, err)
		require.Equal(t, want, got)
	}

	_, err := poller.Commit("a", git, time.Second, "1")
	require.ErrorIs(t, err, ErrPending)
	expectHead()
	want = repo.Commit("main", map[string]string{"a": "2"})
	expectHead()
}
