package audit

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
)

// place is some text that is not a Secret.
type place struct{ name, text string }

// secrets holds the marked values, and all that is to be searched for them.
type secrets struct {
	marked []string
	places []place
}

// Mark says that a value may be nowhere but in Secrets, and in the resources that a program gives it to.
func (a *Auditor) Mark(secret string) {
	watchCommandLines()
	a.mu.Lock()
	defer a.mu.Unlock()
	a.secrets.marked = append(a.secrets.marked, secret)
}

// HasMarks reports whether there is anything to search for.
func (a *Auditor) HasMarks() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return len(a.secrets.marked) > 0
}

// Search adds a place that the audit does not read by itself, such as a log.
func (a *Auditor) Search(name, text string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.secrets.places = append(a.secrets.places, place{name, text})
}

// WorkflowIDs names the workflows of all the objects that there have been.
func (a *Auditor) WorkflowIDs() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	var ids []string
	for _, p := range a.parties {
		ids = append(ids, p.workflowID)
	}
	return slices.Compact(slices.Sorted(slices.Values(ids)))
}

// shownTo names the places that have a marked value, among them the requests to the tenants' CloudFormation.
func (s secrets) shownTo(tenants []Tenant) (errs []error) {
	if len(s.marked) == 0 {
		return nil
	}
	places := append(slices.Clip(s.places), place{"a command line", seenCommandLines()})
	for i, p := range places {
		places[i].text = expanded(p.text)
	}
	for _, tenant := range tenants {
		for _, call := range tenant.AWS.Calls("") {
			places = append(places, place{"a call of " + call.Get("Action"), unneeded(call).Encode()})
		}
	}
	for _, secret := range s.marked {
		reported := map[string]bool{}
		for _, form := range formsOf(secret) {
			for _, p := range places {
				if at := strings.Index(p.text, form); at >= 0 && !reported[p.name] {
					reported[p.name] = true
					errs = append(errs, fmt.Errorf("shown: the secret %q is in %s, after %q", secret, p.name, p.text[max(0, at-120):at]))
				}
			}
		}
	}
	return errs
}

// unneeded leaves out of a call the values of the parameters that its template declares.
func unneeded(call url.Values) url.Values {
	rest := maps.Clone(call)
	for field := range call {
		if member, isKey := strings.CutSuffix(field, ".ParameterKey"); isKey && strings.Contains(call.Get("TemplateBody"), call.Get(field)) {
			rest.Del(member + ".ParameterValue")
		}
	}
	return rest
}

// formsOf spells a secret as it is, as JSON and a URL escape it, and as base64 has it at each of the three offsets.
func formsOf(secret string) []string {
	escaped, _ := json.Marshal(secret) // Strings always encode.
	forms := []string{secret, string(escaped[1 : len(escaped)-1]), url.QueryEscape(secret)}
	for offset := range 3 {
		whole := secret[offset:]
		forms = append(forms, base64.StdEncoding.EncodeToString([]byte(whole[:len(whole)/3*3])))
	}
	return forms
}
