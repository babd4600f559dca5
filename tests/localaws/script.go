package localaws

import (
	"fmt"
	"time"
)

// script is how a test has told the account to behave. It is guarded by the server's lock.
type script struct {
	// throttled and unanswered count, by action, the calls that are still to be refused, and to lose their answers.
	throttled, unanswered map[string]int
	denied                map[string]bool
	// staleReads is how many descriptions of a stack show its earlier status once an operation has begun.
	staleReads int
	// parameters are those of Systems Manager, and files are what templates can include or name by URL.
	parameters, files map[string]string
	// misjudged has the Replacement with which drift-aware change sets list a resource that has not drifted.
	misjudged map[string]string
	opaque    map[string]bool
	// warning is what early validation says of every change set.
	warning string
	// sessions has each session token of a role, and whether it has expired.
	sessions map[string]bool
}

func newScript() script {
	return script{
		throttled: map[string]int{}, unanswered: map[string]int{}, denied: map[string]bool{}, parameters: map[string]string{},
		files: map[string]string{}, misjudged: map[string]string{}, opaque: map[string]bool{}, sessions: map[string]bool{},
	}
}

func (s *Server) locked(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

// Throttle refuses the next n calls of an action.
func (s *Server) Throttle(action string, n int) { s.locked(func() { s.throttled[action] = n }) }

// LoseAnswer carries out the next call of an action, and answers it with a server's error.
func (s *Server) LoseAnswer(action string) { s.locked(func() { s.unanswered[action] = 1 }) }

// Deny takes away the permission for an action.
func (s *Server) Deny(action string) { s.locked(func() { s.denied[action] = true }) }

// Lag makes the first n descriptions of a stack, after each operation has begun, show its earlier status.
func (s *Server) Lag(n int) { s.locked(func() { s.staleReads = n }) }

// PutParameter sets a parameter of Systems Manager.
func (s *Server) PutParameter(name, value string) { s.locked(func() { s.parameters[name] = value }) }

// PutFile sets what is found at a location that a template includes, or that a request gives as TemplateURL.
func (s *Server) PutFile(location, body string) { s.locked(func() { s.files[location] = body }) }

// Misjudge makes drift-aware change sets list a resource that has not drifted, as AWS does when it resolves one of its
// functions wrongly. replacement is True, False or Conditional.
func (s *Server) Misjudge(name, replacement string) {
	s.locked(func() { s.misjudged[name] = replacement })
}

// OmitWithValues leaves a resource out of a change set's description if that asks for values, as AWS does with a
// resource whose properties it cannot work out.
func (s *Server) OmitWithValues(name string) { s.locked(func() { s.opaque[name] = true }) }

// Warn has early validation pass each change set with a warning.
func (s *Server) Warn(reason string) { s.locked(func() { s.warning = reason }) }

// sessionLife is so short that a session is always about to expire.
const sessionLife = 45 * time.Second

// ExpireSessions ends the sessions of all roles, as if AWS's clock were a little ahead.
func (s *Server) ExpireSessions() {
	s.locked(func() {
		for token := range s.sessions {
			s.sessions[token] = true
		}
	})
}

func (s *Server) assumeRole() fields {
	token := fmt.Sprint("session-", len(s.sessions))
	s.sessions[token] = false
	return fields{"Credentials": fields{
		"AccessKeyId": "dummy", "SecretAccessKey": "dummy", "SessionToken": token, "Expiration": timestamp(time.Now().Add(sessionLife)),
	}}
}

func timestamp(at time.Time) string { return at.UTC().Format(time.RFC3339Nano) }
