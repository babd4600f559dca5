package tofucli

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/activities/engine"
)

// gitLab is GitLab's API for a state that does not exist yet. It keeps no more of a lock than GitLab does, and like
// GitLab it releases any lock for a request that names none.
type gitLab struct {
	mu   sync.Mutex
	held heldLock
	// conflict, if set, is another server's answer to a request for a lock that is held.
	conflict string
}

type heldLock struct{ ID, Who, Created string }

var annsLock = heldLock{ID: "anns", Who: "ann", Created: "2020-01-02T03:04:05.678Z"}

func (g *gitLab) hold(lock heldLock) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.held = lock
}

func (g *gitLab) holder() heldLock {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.held
}

func (g *gitLab) ServeHTTP(out http.ResponseWriter, request *http.Request) {
	g.mu.Lock()
	defer g.mu.Unlock()
	var asked struct{ ID *string }
	_ = json.NewDecoder(request.Body).Decode(&asked) // There may be no body.
	user, token, _ := request.BasicAuth()
	switch route := request.Method + " " + request.URL.Path; {
	case token != "the-token":
		out.WriteHeader(http.StatusUnauthorized)
	case route == "POST /state/lock" && asked.ID == nil:
		out.WriteHeader(http.StatusBadRequest)
	case route == "POST /state/lock" && g.held.ID == "":
		g.held = heldLock{ID: *asked.ID, Who: user, Created: "2030-01-01T00:00:00.000Z"}
	case route == "POST /state/lock":
		out.WriteHeader(http.StatusConflict)
		if g.conflict != "" {
			fmt.Fprint(out, g.conflict)
		} else {
			_ = json.NewEncoder(out).Encode(g.held)
		}
	case route == "DELETE /state/lock" && asked.ID != nil && *asked.ID != g.held.ID:
		out.WriteHeader(http.StatusConflict)
	case route == "DELETE /state/lock":
		g.held = heldLock{}
	default:
		out.WriteHeader(http.StatusNotFound)
	}
}

func (s *stack) useGitLab(g *gitLab) {
	server := httptest.NewTLSServer(g)
	s.t.Cleanup(server.Close)
	s.env["TF_HTTP_PASSWORD"] = "the-token"
	s.options.CustomBackend = fmt.Sprintf(`backend "http" {
  address        = "%[1]s/state"
  lock_address   = "%[1]s/state/lock"
  unlock_address = "%[1]s/state/lock"
  lock_method    = "POST"
  unlock_method  = "DELETE"
  username       = "robot"

  client_ca_certificate_pem = %[2]q
}`, server.URL, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
}

func TestGitLabsUserIsNeverTakenForAHost(t *testing.T) {
	withEachCLI(t, func(t *testing.T, s *stack) {
		g := &gitLab{held: annsLock}
		s.useGitLab(g)
		err := s.plan(func(lock engine.Lock) bool { return lock.Host == "ann" })
		requireLocked(t, err, "anns", `^The stack is locked by ann since 2020-01-02T03:04:05Z \(\d+ h\)\.$`)
		assert.Equal(t, annsLock, g.holder())
	})
}

func TestAnHTTPLockIsToldAsFarAsItsServerTellsIt(t *testing.T) {
	withEachCLI(t, func(t *testing.T, s *stack) {
		for conflict, want := range map[string]struct{ id, message string }{
			`{"ID": "anns", "Who": "ann@laptop", "Created": "2020-01-02T05:04:05+02:00"}`: {"anns", `by ann@laptop since 2020-01-02T03:04:05Z`},
			`{"ID": "anns"}`: {"anns", `^The stack is locked by an unknown holder\.$`},
			`{}`:             {"", `by an unknown holder\. .* server`},
			`It is locked.`:  {"", `by an unknown holder\. .* server`},
		} {
			g := &gitLab{held: annsLock, conflict: conflict}
			s.useGitLab(g)
			requireLocked(t, s.plan(breakThisHosts), want.id, want.message)
			assert.Equal(t, annsLock, g.holder())
		}
	})
}

func TestAnHTTPLockIsOverriddenByItsID(t *testing.T) {
	withEachCLI(t, func(t *testing.T, s *stack) {
		g := &gitLab{held: annsLock}
		s.useGitLab(g)
		require.NoError(t, s.plan(breakByID("anns")))
		assert.Empty(t, g.holder())

		g.hold(annsLock)
		s.options.BreakLock = "anns"
		require.NoError(t, s.plan(breakNone))
		assert.Empty(t, g.holder())
	})
}

func TestAnHTTPLockThatWasTakenSinceTheCheckIsNotReleased(t *testing.T) {
	withEachCLI(t, func(t *testing.T, s *stack) {
		g := &gitLab{held: annsLock}
		s.useGitLab(g)
		bobs := heldLock{ID: "bobs", Who: "bob", Created: annsLock.Created}
		err := s.plan(func(lock engine.Lock) bool {
			g.hold(bobs)
			return lock.ID == "anns"
		})
		assert.Equal(t, bobs, g.holder())
		requireLocked(t, err, "bobs", "locked by bob")
	})
}
