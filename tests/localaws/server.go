// Package localaws is a scripted CloudFormation, for what moto lacks: operations that take
// time, rollbacks, replacements, drift, short pages and throttling. It answers, and refuses, as
// AWS's API reference says. Its one type of resource is a thing of the local cloud, whose faults apply.
package localaws

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"testing"
)

// pageSize is small, so that every list has several pages.
const pageSize = 2

// Server is one account. It is safe for concurrent use.
type Server struct {
	URL, Account string

	cloud  string
	mu     sync.Mutex
	stacks []*stack
	calls  []url.Values
	// detections are those of drift, by their ids.
	detections map[string]detection
	script
}

// Start starts an empty account whose resources are in the cloud at that address.
func Start(tb testing.TB, cloud string) *Server {
	s := &Server{Account: fmt.Sprintf("%012d", rand.Int64N(1e12)), cloud: cloud, detections: map[string]detection{}, script: newScript()}
	server := httptest.NewServer(s)
	tb.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Calls returns the parameters of every call of an action, or of any if that is empty, that was not throttled.
func (s *Server) Calls(action string) []url.Values {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.calls), func(call url.Values) bool { return action != "" && call.Get("Action") != action })
}

// fields is an XML element's children: strings, fields, or lists of fields.
type fields map[string]any

func (f fields) write(out io.Writer) {
	for name, value := range f {
		_, _ = fmt.Fprintf(out, "<%s>", name)
		switch v := value.(type) {
		case fields:
			v.write(out)
		case []fields:
			for _, member := range v {
				fields{"member": member}.write(out)
			}
		default:
			_ = xml.EscapeText(out, fmt.Append(nil, v))
		}
		_, _ = fmt.Fprintf(out, "</%s>", name)
	}
}

type refusal struct{ code, message string }

func (r refusal) Error() string { return r.message }

func invalid(format string, args ...any) error {
	return refusal{"ValidationError", fmt.Sprintf(format, args...)}
}

// call is one request.
type call struct {
	url.Values
	// token is its session token, which the cloud is given.
	token string
}

// pairs reads a list such as Tags.member.1.Key.
func (c call) pairs(list, key, value string) map[string]string {
	pairs := map[string]string{}
	for i := 1; c.Has(fmt.Sprintf("%s.member.%d.%s", list, i, key)); i++ {
		member := fmt.Sprintf("%s.member.%d.", list, i)
		pairs[c.Get(member+key)] = c.Get(member + value)
	}
	return pairs
}

// list reads a list such as Capabilities.member.1.
func (c call) list(name string) (list []string) {
	for i := 1; c.Has(fmt.Sprintf("%s.member.%d", name, i)); i++ {
		list = append(list, c.Get(fmt.Sprintf("%s.member.%d", name, i)))
	}
	return list
}

func members(pairs map[string]string, key, value string) (list []fields) {
	for _, name := range slices.Sorted(maps.Keys(pairs)) {
		list = append(list, fields{key: name, value: pairs[name]})
	}
	return list
}

// page adds the part of a list that the call asks for.
func (c call) page(answer fields, name string, list []fields) fields {
	from, _ := strconv.Atoi(c.Get("NextToken"))
	from = min(from, len(list))
	if answer[name] = list[from:min(from+pageSize, len(list))]; from+pageSize < len(list) {
		answer["NextToken"] = from + pageSize
	}
	return answer
}

func (s *Server) ServeHTTP(out http.ResponseWriter, in *http.Request) {
	_ = in.ParseForm() // A broken one has no action.
	action := in.Form.Get("Action")
	s.mu.Lock()
	defer s.mu.Unlock()

	answer, err := fields{}, error(refusal{"Throttling", "Rate exceeded"})
	if s.throttled[action]--; s.throttled[action] < 0 {
		s.calls = append(s.calls, in.Form)
		answer, err = s.serve(action, call{in.Form, in.Header.Get("X-Amz-Security-Token")})
	}
	if s.unanswered[action]--; s.unanswered[action] >= 0 {
		out.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	out.Header().Set("Content-Type", "text/xml")
	if refused, ok := errors.AsType[refusal](err); ok {
		out.WriteHeader(http.StatusBadRequest)
		fields{"ErrorResponse": fields{"Error": fields{"Type": "Sender", "Code": refused.code, "Message": refused.message}}}.write(out)
		return
	}
	fields{action + "Response": fields{action + "Result": answer}}.write(out)
}

func (s *Server) serve(action string, c call) (fields, error) {
	switch err := c.validate(action); {
	case s.sessions[c.token]:
		return nil, refusal{"ExpiredToken", "The security token included in the request is expired"}
	case s.denied[action]:
		return nil, refusal{"AccessDenied", "User is not authorized to perform: cloudformation:" + action}
	case err != nil:
		return nil, err
	}
	switch action {
	case "GetCallerIdentity":
		return fields{"Account": s.Account}, nil
	case "AssumeRole":
		return s.assumeRole(), nil
	case "ListStacks":
		return s.listStacks(c), nil
	case "CreateChangeSet":
		return s.createChangeSet(c)
	case "DescribeStackDriftDetectionStatus":
		return s.describeDetection(c.Get("StackDriftDetectionId"))
	}
	if c.Has("ChangeSetName") {
		return s.serveChangeSet(action, c)
	}
	if found := s.find(c.Get("StackName")); found != nil {
		return found.serve(action, c)
	}
	return nil, invalid("Stack with id %s does not exist", c.Get("StackName"))
}
