package pulumicloud

import (
	"crypto/rand"
	"net/http"
	"strings"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/stretchr/testify/require"
)

// update holds its stack from its start until it is completed or cancelled, unless it is a preview. Its lease never expires.
type update struct {
	id, lease, author string
	kind              apitype.UpdateKind
	preview           bool
	status            apitype.UpdateStatus
}

// Abandon starts an update whose CLI has died, and returns its id.
func (s *Server) Abandon(name, author string, started time.Time) (id string) {
	s.with(name, func(st *stack) { id = s.abandon(st, author, started) })
	return id
}

func (s *Server) abandon(st *stack, author string, started time.Time) string {
	u := st.add(apitype.UpdateUpdate, author, false)
	require.NoError(s.tb, st.start(u, started))
	return u.id
}

// ReplaceBeforeCancel has the stack's running update end, and another start, just before the next cancel is served.
func (s *Server) ReplaceBeforeCancel(name, author string) {
	s.with(name, func(st *stack) {
		s.beforeCancel = func() {
			st.end(st.updates[st.ActiveUpdate], apitype.UpdateStatusSucceeded)
			s.abandon(st, author, time.Now())
		}
	})
}

// History describes the stack's updates by kind and status, oldest first, without previews.
func (s *Server) History(name string) (history []string) {
	s.with(name, func(st *stack) {
		for _, u := range st.history {
			history = append(history, string(u.kind)+" "+string(u.status))
		}
	})
	return history
}

func (st *stack) add(kind apitype.UpdateKind, author string, preview bool) *update {
	u := &update{id: strings.ToLower(rand.Text()), author: author, kind: kind, preview: preview, status: apitype.StatusNotStarted}
	st.updates[u.id] = u
	return u
}

func (st *stack) start(u *update, at time.Time) error {
	if !u.preview {
		if st.CurrentOperation != nil {
			return refusal(http.StatusConflict, "Another update is currently in progress.")
		}
		st.CurrentOperation = &apitype.OperationStatus{Kind: u.kind, Author: u.author, Started: at.Unix()}
		st.ActiveUpdate, st.history = u.id, append(st.history, u)
		st.Version++
	}
	u.status, u.lease = apitype.StatusRunning, rand.Text()
	return nil
}

func (st *stack) end(u *update, status apitype.UpdateStatus) {
	u.status, u.lease = status, ""
	if !u.preview {
		st.CurrentOperation = nil
	}
}

func (s *Server) routeUpdates() {
	for _, kind := range []apitype.UpdateKind{apitype.UpdateUpdate, apitype.PreviewUpdate, apitype.RefreshUpdate, apitype.DestroyUpdate} {
		s.handleStack("POST", "/"+string(kind), func(c *call, st *stack) (any, error) {
			var request apitype.UpdateProgramRequest
			if err := c.decode(&request); err != nil {
				return nil, err
			}
			u := st.add(kind, c.user.Name, request.Options.DryRun || kind == apitype.PreviewUpdate)
			return apitype.UpdateProgramResponse{UpdateID: u.id}, nil
		})
	}
	s.handleStack("POST", "/update/{id}", startUpdate)
	s.handleStack("POST", "/update/{id}/cancel", s.cancelUpdate)
	s.handleStack("POST", "/import", importState)
	s.handleStack("GET", "/update/{id}", func(c *call, st *stack) (any, error) {
		if st.updates[c.PathValue("id")] == nil {
			return nil, errNotFound
		}
		return apitype.UpdateResults{Status: st.updates[c.PathValue("id")].status}, nil
	})

	s.handleLeased("POST", "events/batch", func(*call, *stack, *update) (any, error) { return nil, nil })
	s.handleLeased("POST", "renew_lease", func(_ *call, _ *stack, u *update) (any, error) {
		return apitype.RenewUpdateLeaseResponse{Token: u.lease, TokenExpiration: time.Now().Add(5 * time.Minute).Unix()}, nil
	})
	s.handleLeased("PATCH", "checkpoint", func(c *call, st *stack, u *update) (any, error) {
		var saved apitype.UntypedDeployment
		if err := c.decode(&saved); err != nil || u.preview {
			return nil, refusal(http.StatusBadRequest, "The checkpoint is invalid, or is that of a preview.")
		}
		st.state = saved
		return nil, nil
	})
	s.handleLeased("POST", "complete", func(c *call, st *stack, u *update) (any, error) {
		var request apitype.CompleteUpdateRequest
		err := c.decode(&request)
		if err == nil {
			st.end(u, request.Status)
		}
		return nil, err
	})
}

// handleLeased serves a route to the CLI that runs an update, for as long as that has not ended.
func (s *Server) handleLeased(method, below string, serve func(*call, *stack, *update) (any, error)) {
	s.route(method+" "+stackPath+"/update/{id}/"+below, func(c *call) (any, error) {
		st := s.stacks[c.key()]
		if st == nil || st.updates[c.PathValue("id")] == nil {
			return nil, errNotFound
		}
		u := st.updates[c.PathValue("id")]
		if c.lease == "" || c.lease != u.lease {
			return nil, refusal(http.StatusForbidden, "The provided update token has expired.")
		}
		return serve(c, st, u)
	})
}

// importState replaces the state, in an update that ends at once.
func importState(c *call, st *stack) (any, error) {
	var imported apitype.UntypedDeployment
	if err := c.decode(&imported); err != nil {
		return nil, err
	}
	u := st.add(apitype.StackImportUpdate, c.user.Name, false)
	if err := st.start(u, time.Now()); err != nil {
		return nil, err
	}
	st.state = imported
	st.end(u, apitype.UpdateStatusSucceeded)
	return apitype.ImportStackResponse{UpdateID: u.id}, nil
}

func startUpdate(c *call, st *stack) (any, error) {
	u := st.updates[c.PathValue("id")]
	if u == nil || u.status != apitype.StatusNotStarted {
		return nil, errNotFound
	}
	err := st.start(u, time.Now())
	return apitype.StartUpdateResponse{Version: st.Version, Token: u.lease}, err
}

func (s *Server) cancelUpdate(c *call, st *stack) (any, error) {
	if s.beforeCancel != nil {
		s.beforeCancel()
		s.beforeCancel = nil
	}
	switch u := st.updates[c.PathValue("id")]; {
	case u == nil:
		return nil, errNotFound
	case u.status != apitype.StatusRunning:
		return nil, refusal(http.StatusConflict, "The Update has already completed")
	default:
		st.end(u, apitype.UpdateStatusCancelled)
		return nil, nil
	}
}
