package mask

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// minPart spares the short words within a secret, unless their name says that they are credentials.
	minPart = 8
	// minToken tells a token in the place of a user or a folder from a name.
	minToken = 20
	// maxNesting is how many structures deep parts are looked for.
	maxNesting = 4
)

const quoted = `"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'`

var (
	// assignment matches a value in a connection string, or a dotenv, INI, YAML or HCL file, with its name if it has one.
	// It also matches an escaped quote, as a search for the end of each would take quadratic time.
	assignment = regexp.MustCompile(`(?m)(?:"?([\w.-]+)"?[ \t]*(?:=|:[ \t])[ \t]*(` + quoted + `|[^\s;"'\[{][^\s;]*))|` + quoted + `|\\[\\"']`)
	// nextField matches what ends a value in a form, a list of options or YAML's braces, and is a part of one elsewhere.
	nextField = regexp.MustCompile(`(?m)[,&][ \t]*([\w.-]+(?:=|:[ \t]))|}[ \t\r]*$`)
	address   = regexp.MustCompile(`://(?:([^\s:/@"']*)(?::([^\s"]*))?@)?([^\s"?]*)(?:\?([^\s"]*))?`)
	// login matches a password after a user or a scheme, as in a header or MySQL's address.
	login = regexp.MustCompile(`^(?:(?i:bearer|basic|token) (\S+)|[\w.-]*:([^\s/]\S*)@\S+|[\w.@-]+:([^\s/:]{8,}))$`)
)

// learner takes secrets apart, since a program that is given one may print a part of it.
type learner struct {
	index *index
	depth int
	// ofResource says that the secret is an attribute of a resource that the program manages.
	ofResource bool
}

func (m *Masker) learn(secret string, level secrecy) {
	m.mu.Lock()
	defer m.mu.Unlock()
	learner{index: &m.known}.whole(secret, level)
}

// learnMarked takes decoded JSON. What lies within a list or a map that is named like a credential is one,
// unless its own name says otherwise.
func (m *Masker) learnMarked(name string, value any, level secrecy, ofResource bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	l := learner{index: &m.known, ofResource: ofResource}
	l.decoded(value, level)
	Walk(value, func(path Path, node any) (any, bool) {
		text, isScalar := scalar(node)
		if isScalar && slices.ContainsFunc(append(Path{name}, path...), CredentialName.MatchString) &&
			secrecyOf(path.Name(), text, everywhere) == everywhere {
			l.whole(text, everywhere)
		}
		return node, true
	})
}

func (l learner) decoded(value any, level secrecy) {
	Walk(value, func(path Path, node any) (any, bool) {
		if text, isScalar := scalar(node); isScalar && len(path) == 0 {
			l.whole(text, level)
		} else if isScalar {
			l.part(path.Name(), text, level)
		}
		return node, true
	})
}

func (l learner) part(name, value string, around secrecy) {
	if len(value) >= minPart || CredentialName.MatchString(name) {
		l.whole(value, secrecyOf(name, value, around))
	}
}

func (l learner) whole(secret string, level secrecy) {
	secret = strings.TrimSpace(strings.TrimPrefix(secret, "\ufeff"))
	if l.index.add(secret, level); strings.Contains(secret, " ") {
		l.index.add(strings.ReplaceAll(secret, " ", "+"), level) // As in a query.
	}
	if l.depth++; l.depth > maxNesting || len(secret) <= minLength || !utf8.ValidString(secret) {
		return
	}
	if strings.IndexByte(`{["`, secret[0]) >= 0 && json.Valid([]byte(secret)) {
		if level == inText && l.ofResource {
			level = inProse
		}
		l.decoded(decode([]byte(secret)), level)
		return
	}
	decoded, err := base64.StdEncoding.DecodeString(secret)
	if err == nil && len(decoded) >= minPart && Plain(string(decoded)) == string(decoded) {
		l.whole(string(decoded), level)
	}
	if m := login.FindStringSubmatch(secret); m != nil && level != nowhere {
		l.whole(m[1]+m[2]+m[3], level)
	}
	l.lines(secret, level)
	l.assignments(secret, level)
	if separated := nextField.ReplaceAllString(secret, ";$1"); separated != secret {
		l.assignments(separated, level)
	}
	l.addresses(secret, level)
}

func (l learner) lines(secret string, level secrecy) {
	if !strings.Contains(secret, "\n") {
		return
	}
	listsCredentials := false
	for line := range strings.Lines(secret) {
		line = strings.TrimSpace(line)
		if item, is := strings.CutPrefix(line, "- "); !is || strings.HasSuffix(line, ":") || strings.Contains(item, ": ") {
			listsCredentials = strings.HasSuffix(line, ":") && CredentialName.MatchString(line)
		} else if listsCredentials {
			l.part("", item, level)
		}
		// A public certificate has the same first line, and any YAML the same keys.
		if !strings.HasPrefix(line, "-----") && !strings.HasSuffix(line, ":") && !isKeyword(line) {
			l.index.add(line, level)
			l.index.add(strings.ReplaceAll(line, " ", "+"), level)
		}
	}
}

// isKeyword reports whether a line is a short word, such as any script has.
func isKeyword(line string) bool {
	word := strings.Trim(line, " \t;(){}")
	return len(word) < minPart && !strings.ContainsFunc(word, func(r rune) bool { return r > unicode.MaxASCII || !unicode.IsLetter(r) })
}

func (l learner) assignments(secret string, level secrecy) {
	if !strings.ContainsAny(secret, `=:"'`) {
		return
	}
	for _, at := range assignment.FindAllStringSubmatchIndex(secret, -1) {
		name, from, to := "", at[0], at[1]
		if at[2] >= 0 {
			name, from = secret[at[2]:at[3]], at[4]
		} else if secret[from] == '\\' {
			continue
		}
		switch value := secret[from:to]; value[0] {
		case '"', '\'':
			value = value[1 : len(value)-1]
			l.part(name, value, level)
			if unescaped := backslashes.apply(value).text; unescaped != value {
				l.part(name, unescaped, level)
			}
		default:
			l.part(name, value, level)
			// Only some formats end a value at a blank.
			const longestPhrase = 256
			rest := secret[from:min(len(secret), from+longestPhrase)]
			if phrase := rest[:strings.IndexAny(rest+"\n", ";\n")]; len(phrase) > len(value) && CredentialName.MatchString(name) {
				l.index.add(phrase, everywhere)
			}
		}
	}
}

func (l learner) addresses(secret string, level secrecy) {
	// A password may hold a slash, so address takes all up to the last "@" for it. That may be a query's, or the next URL's.
	for _, m := range urlPassword.FindAllStringSubmatch(secret, -1) {
		l.password(m[0][len(m[1]) : len(m[0])-1])
	}
	for _, m := range address.FindAllStringSubmatch(secret, -1) {
		user, path := m[1], strings.Split(m[3], "/")[1:]
		l.password(m[2])
		for _, piece := range append(path, user) {
			if len(piece) >= minToken && strings.ContainsAny(piece, "0123456789") {
				l.whole(piece, level)
			}
		}
		query, _ := url.ParseQuery(m[4]) // What cannot be read is still found as an assignment.
		for name := range query {
			l.part(name, query.Get(name), level)
		}
	}
}

// password takes one as a URL has it.
func (l learner) password(escaped string) {
	l.whole(escaped, everywhere)
	if decoded, err := url.PathUnescape(escaped); err == nil && decoded != escaped {
		l.whole(decoded, everywhere)
	}
}
