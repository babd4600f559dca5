package source

import "strings"

// Mirrors maps the beginning of repositories' URLs to what is reached in its place, as git's insteadOf does.
type Mirrors map[string]string

// locate returns the URL at which a repository is reached. The longest prefix wins.
func (m Mirrors) locate(url string) string {
	located, longest := url, 0
	for prefix, mirror := range m {
		if rest, found := strings.CutPrefix(url, prefix); found && len(prefix) > longest {
			located, longest = mirror+rest, len(prefix)
		}
	}
	return located
}
