// Package mask takes known secrets, and anything that could steer a terminal,
// out of what came from a program.
package mask

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Placeholder stands in for a secret.
const Placeholder = "[secret]"

// secrecy says where a value is masked.
type secrecy int8

const (
	nowhere secrecy = iota
	// inProse is for the other fields of a marked JSON text in a resource, such as a build's settings. A plan's values
	// show them, since an engine marks what is derived from a secret there, and a reviewer needs the rest.
	inProse
	// inText is for what is only kept among secrets, such as a user name. A program may make it a plain output.
	inText
	everywhere
)

// Masker hides the secrets that it has been told of. It is safe for concurrent use.
type Masker struct {
	mu    sync.RWMutex
	known index
}

// New returns a Masker for the secrets.
func New(secrets ...string) *Masker {
	m := &Masker{}
	m.Add(secrets...)
	return m
}

// Add tells of secrets, and so of the parts of those that have a structure.
func (m *Masker) Add(secrets ...string) {
	for _, secret := range secrets {
		m.learn(secret, everywhere)
	}
}

// AddVariable tells of a variable that may hold a secret. Its name may say that it is only a setting.
func (m *Masker) AddVariable(name, value string) { m.learn(value, secrecyOf(name, value, everywhere)) }

// AddPlain tells of a value that is no secret, though a password within it would be.
func (m *Masker) AddPlain(value string) { m.learn(value, nowhere) }

// AddMarked tells of an attribute, as decoded JSON, that an engine calls sensitive. Providers
// call much so that is not, such as every stored parameter, so outputs lose only what is named as a credential.
func (m *Masker) AddMarked(name string, value any) {
	m.learnMarked(name, value, markedLevel(name), false)
}

// AddMarkedInResource is AddMarked for an attribute of a resource that the program manages. The program has put such a
// value together, and any secret within it is known from where it came: a variable, a data source or another attribute.
func (m *Masker) AddMarkedInResource(name string, value any) {
	m.learnMarked(name, value, markedLevel(name), true)
}

func markedLevel(name string) secrecy {
	if CredentialName.MatchString(name) || name == "result" { // That of a generated password.
		return everywhere
	}
	return inText
}

// AddOutput tells of a secret output, or the secret part of one, as decoded JSON. An object
// is often a whole resource, which is secret for one field's sake, so it is taken as a marked attribute.
func (m *Masker) AddOutput(name string, value any) {
	switch node := value.(type) {
	case map[string]any:
		m.AddMarked(name, node)
	case []any:
		for _, element := range node {
			if text, isScalar := scalar(element); !isScalar || len(text) >= minPart || CredentialName.MatchString(name) {
				m.AddOutput(name, element)
			}
		}
	default:
		m.learnMarked(name, node, everywhere, false)
	}
}

// Hide replaces every secret in the text. Secrets that overlap are replaced as
// one, so that no part of either shows.
func (m *Masker) Hide(text string) string { return m.hide(text, inProse) }

// Clean makes text safe to show. It hides twice, since dropping an escape
// sequence can join the halves of a secret.
func (m *Masker) Clean(text string) string { return m.clean(text, inProse) }

// CleanPlanned is Clean for a value in a plan.
func (m *Masker) CleanPlanned(text string) string { return m.clean(text, inText) }

func (m *Masker) clean(text string, least secrecy) string {
	text = m.hide(text, least)
	if plain := Plain(text); plain != text {
		return m.hide(plain, least)
	}
	return text
}

// HoldsCredential reports whether the text has a secret that is more than a setting, and too long to be there by chance.
func (m *Masker) HoldsCredential(text string) bool {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return slices.ContainsFunc(m.known.findEncoded(text, everywhere, maxDecoding), func(s span) bool { return s.to-s.from >= minPart })
}

// urlPassword matches the credentials in a URL, whether or not they are known.
var urlPassword = regexp.MustCompile(`(://[^/\s:@]*:)[^/\s]+@`)

func (m *Masker) hide(text string, least secrecy) string {
	if text == Placeholder {
		return text
	}
	return urlPassword.ReplaceAllString(replace(text, m.find(text, least)), "${1}"+Placeholder+"@")
}

func (m *Masker) find(text string, least secrecy) []span {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.known.findEncoded(text, least, maxDecoding)
}

// replace puts one Placeholder in the place of each run of spans that touch.
func replace(text string, found []span) string {
	slices.SortFunc(found, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	var out strings.Builder
	done := 0
	for i, s := range found {
		if i == 0 || s.from > done {
			out.WriteString(text[done:s.from])
			out.WriteString(Placeholder)
		}
		done = max(done, s.to)
	}
	return out.String() + text[done:]
}
