package modules

import (
	"crypto/md5"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

const tfeToken = "the-teams-token"

// tfe stands in for Terraform Enterprise with local execution, as far as the CLIs' cloud and remote backends call it. It
// has one organization, "org", and a workspace's id is its name.
type tfe struct {
	server *httptest.Server

	mu         sync.Mutex
	workspaces map[string]*tfeWorkspace
}

type tfeWorkspace struct {
	tags   []string
	state  []byte
	locked bool
}

// tfeResource is a resource of JSON:API, with the attributes that the CLIs send.
type tfeResource struct {
	Attributes struct {
		Name  string `json:"name"`
		State []byte `json:"state"`
		MD5   string `json:"md5"`
	} `json:"attributes"`
}

type document = map[string]any

// startTFE starts a server whose workspaces have the tag "app", and has the object trust it.
func startTFE(t *testing.T, o *object, workspaces ...string) *tfe {
	s := &tfe{workspaces: map[string]*tfeWorkspace{"unrelated": {}}}
	for _, name := range workspaces {
		s.workspaces[name] = &tfeWorkspace{tags: []string{"app"}}
	}
	routes := s.routes()
	s.server = httptest.NewTLSServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		out.Header().Set("Content-Type", "application/json")
		out.Header().Set("Tfp-Api-Version", "2.6")
		if strings.HasPrefix(in.URL.Path, "/api/") && in.Header.Get("Authorization") != "Bearer "+tfeToken {
			refuse(out, http.StatusUnauthorized, "unauthorized")
			return
		}
		routes.ServeHTTP(out, in)
	}))
	t.Cleanup(s.server.Close)
	trusted := filepath.Join(t.TempDir(), "ca.crt")
	require.NoError(t, os.WriteFile(trusted, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.server.Certificate().Raw}), 0o600))
	o.setEnv("SSL_CERT_FILE", trusted)
	return s
}

func (s *tfe) host() string { return s.server.Listener.Addr().String() }

// states lists the workspaces, each with whether it has a state.
func (s *tfe) states() map[string]bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	states := map[string]bool{}
	for name, w := range s.workspaces {
		if name != "unrelated" || w.state != nil {
			states[name] = w.state != nil
		}
	}
	return states
}

func (s *tfe) routes() *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /.well-known/terraform.json", func(out http.ResponseWriter, _ *http.Request) {
		answer(out, document{"tfe.v2": "/api/v2/", "tfe.v2.1": "/api/v2/"})
	})
	mux.HandleFunc("GET /api/v2/ping", func(out http.ResponseWriter, _ *http.Request) { out.WriteHeader(http.StatusNoContent) })
	mux.HandleFunc("GET /api/v2/organizations/org/entitlement-set", func(out http.ResponseWriter, _ *http.Request) {
		answer(out, document{"data": resource("entitlement-sets", "org", document{"operations": false, "state-storage": true})})
	})
	mux.HandleFunc("GET /api/v2/organizations/org/workspaces", s.list)
	mux.HandleFunc("POST /api/v2/organizations/org/workspaces", s.create)

	ofWorkspace := func(pattern string, serve func(http.ResponseWriter, *http.Request, *tfeWorkspace)) {
		mux.HandleFunc(pattern, func(out http.ResponseWriter, in *http.Request) {
			if w := s.workspaces[in.PathValue("name")]; w != nil {
				serve(out, in, w)
			} else {
				refuse(out, http.StatusNotFound, "not found")
			}
		})
	}
	show := func(out http.ResponseWriter, in *http.Request, _ *tfeWorkspace) {
		answer(out, document{"data": s.describe(in.PathValue("name"))})
	}
	ofWorkspace("GET /api/v2/organizations/org/workspaces/{name}", show)
	ofWorkspace("/api/v2/workspaces/{name}", show)
	ofWorkspace("POST /api/v2/workspaces/{name}/actions/{action}", func(out http.ResponseWriter, in *http.Request, w *tfeWorkspace) {
		if lock := in.PathValue("action") == "lock"; lock == w.locked {
			refuse(out, http.StatusConflict, "conflict")
		} else {
			w.locked = lock
			show(out, in, w)
		}
	})
	ofWorkspace("POST /api/v2/workspaces/{name}/relationships/tags", func(out http.ResponseWriter, in *http.Request, w *tfeWorkspace) {
		for _, tag := range data[[]tfeResource](in) {
			w.tags = append(w.tags, tag.Attributes.Name)
		}
		out.WriteHeader(http.StatusNoContent)
	})
	ofWorkspace("GET /api/v2/workspaces/{name}/current-state-version", s.showState)
	ofWorkspace("POST /api/v2/workspaces/{name}/state-versions", s.saveState)
	ofWorkspace("GET /api/states/{name}", func(out http.ResponseWriter, _ *http.Request, w *tfeWorkspace) { _, _ = out.Write(w.state) })
	return mux
}

func (s *tfe) describe(name string) document {
	w := s.workspaces[name]
	return resource("workspaces", name, document{
		"name": name, "execution-mode": "local", "terraform-version": "latest", "tag-names": w.tags, "locked": w.locked,
	})
}

func (s *tfe) list(out http.ResponseWriter, in *http.Request) {
	query, found := in.URL.Query(), []document{}
	for _, name := range slices.Sorted(maps.Keys(s.workspaces)) {
		tag := query.Get("search[tags]")
		if strings.Contains(name, query.Get("search[name]")) && (tag == "" || slices.Contains(s.workspaces[name].tags, tag)) {
			found = append(found, s.describe(name))
		}
	}
	answer(out, document{"data": found, "meta": document{"pagination": document{"current-page": 1, "total-pages": 1}}})
}

func (s *tfe) create(out http.ResponseWriter, in *http.Request) {
	name := data[tfeResource](in).Attributes.Name
	if name == "" || s.workspaces[name] != nil {
		refuse(out, http.StatusUnprocessableEntity, "Name has already been taken")
		return
	}
	s.workspaces[name] = &tfeWorkspace{} // A CLI that finds its tags missing adds them.
	out.WriteHeader(http.StatusCreated)
	answer(out, document{"data": s.describe(name)})
}

func (s *tfe) showState(out http.ResponseWriter, in *http.Request, w *tfeWorkspace) {
	if w.state == nil {
		refuse(out, http.StatusNotFound, "not found")
		return
	}
	download := s.server.URL + "/api/states/" + in.PathValue("name")
	answer(out, document{"data": resource("state-versions", "sv-1", document{"hosted-state-download-url": download})})
}

// saveState takes a state only within the request, as older servers do. The CLIs fall back to that on this very refusal.
func (s *tfe) saveState(out http.ResponseWriter, in *http.Request, w *tfeWorkspace) {
	switch sent := data[tfeResource](in).Attributes; {
	case sent.State == nil:
		refuse(out, http.StatusUnprocessableEntity, "param is missing or the value is empty: state")
	case sent.MD5 != fmt.Sprintf("%x", md5.Sum(sent.State)):
		refuse(out, http.StatusUnprocessableEntity, "the MD5 does not match")
	case !w.locked:
		refuse(out, http.StatusConflict, "the workspace is not locked")
	default:
		w.state = sent.State
		s.showState(out, in, w)
	}
}

func resource(kind, id string, attributes document) document {
	return document{"type": kind, "id": id, "attributes": attributes}
}

// data returns the primary data of a request, which is empty if the request is malformed.
func data[T any](in *http.Request) T {
	var body struct {
		Data T `json:"data"`
	}
	_ = json.NewDecoder(in.Body).Decode(&body)
	return body.Data
}

func answer(out http.ResponseWriter, body document) { _ = json.NewEncoder(out).Encode(body) }

func refuse(out http.ResponseWriter, status int, title string) {
	out.WriteHeader(status)
	answer(out, document{"errors": []document{{"status": fmt.Sprint(status), "title": title}}})
}
