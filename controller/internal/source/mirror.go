package source

import (
	"regexp"
	"strings"
)

// Mirrors maps the beginning of repositories' URLs to what is reached in its place.
type Mirrors map[string]string

// httpLogin matches the scheme of an HTTP URL, and the user and password after it, if there are any.
var httpLogin = regexp.MustCompile(`^(https?://)([^/]*@)?`)

// locate returns the URL at which a repository is reached. The longest prefix wins. A login within an HTTP URL is no part
// of the prefix, and goes on to an HTTP mirror.
//
// A prefix matches only whole names, and the rest of the URL never joins the mirror's last name. Otherwise a URL could lead
// credentials to another host.
func (m Mirrors) locate(url string) string {
	located, longest := url, 0
	var login string
	if found := httpLogin.FindStringSubmatch(url); found != nil {
		url, login = found[1]+url[len(found[0]):], found[2]
	}
	for prefix, mirror := range m {
		rest, found := strings.CutPrefix(url, prefix)
		if !found || len(prefix) <= longest {
			continue
		}
		if !endsInSeparator(prefix) && rest != "" {
			if rest, found = strings.CutPrefix(rest, "/"); !found {
				continue
			}
		}
		if !endsInSeparator(mirror) && rest != "" {
			mirror += "/"
		}
		if start := httpLogin.FindStringSubmatch(mirror); start != nil && start[2] == "" {
			mirror = start[1] + login + mirror[len(start[1]):]
		}
		located, longest = mirror+rest, len(prefix)
	}
	return located
}

// endsInSeparator also counts the colon of an SSH address such as git@host:path.
func endsInSeparator(url string) bool {
	return strings.HasSuffix(url, "/") || strings.HasSuffix(url, ":") && !strings.Contains(url, "://")
}
