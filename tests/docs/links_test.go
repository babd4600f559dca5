// Package docs checks that the Markdown pages, and the code that names them, lead to pages and headings that exist.
package docs

import (
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

var repository = os.DirFS("../..")

// files lists the repository's files that have one of the extensions, without hidden folders and build output.
func files(t *testing.T, extensions ...string) []string {
	var names []string
	require.NoError(t, fs.WalkDir(repository, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		hidden := name != "." && strings.HasPrefix(entry.Name(), ".")
		if entry.IsDir() && (hidden || slices.Contains([]string{"bin", "dist", "node_modules", "testdata"}, entry.Name())) {
			return fs.SkipDir
		}
		if slices.Contains(extensions, path.Ext(name)) {
			names = append(names, name)
		}
		return nil
	}))
	require.NotEmpty(t, names)
	return names
}

type page struct{ anchors, links []string }

var notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)

// readPage finds a page's links, and the anchors that GitHub gives its headings.
func readPage(t *testing.T, name string) page {
	source, err := fs.ReadFile(repository, name)
	require.NoError(t, err)
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))

	var p page
	repeats := map[string]int{}
	require.NoError(t, ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Link:
			p.links = append(p.links, string(node.Destination))
		case *ast.Image:
			p.links = append(p.links, string(node.Destination))
		case *ast.Heading:
			title := strings.ToLower(string(node.Lines().Value(source)))
			anchor := strings.ReplaceAll(notInAnchor.ReplaceAllString(title, ""), " ", "-")
			earlier := repeats[anchor]
			repeats[anchor]++
			if earlier > 0 {
				anchor = fmt.Sprintf("%s-%d", anchor, earlier)
			}
			p.anchors = append(p.anchors, anchor)
		}
		return ast.WalkContinue, nil
	}))
	return p
}

func TestRelativeLinksResolve(t *testing.T) {
	pages := map[string]page{}
	for _, name := range files(t, ".md") {
		pages[name] = readPage(t, name)
	}
	require.NotEmpty(t, pages["README.md"].links)

	for name, p := range pages {
		for _, link := range p.links {
			address, err := url.Parse(link)
			require.NoError(t, err, name)
			if address.IsAbs() {
				continue
			}
			target := name
			if address.Path != "" {
				target = path.Join(path.Dir(name), address.Path)
			}
			if _, err := fs.Stat(repository, target); err != nil {
				t.Errorf("%s links to %s, which does not exist", name, link)
			} else if address.Fragment != "" && !slices.Contains(pages[target].anchors, address.Fragment) {
				t.Errorf("%s links to %s, which is no heading", name, link)
			}
		}
	}
}

func TestPagesThatCodeNamesExist(t *testing.T) {
	mention := regexp.MustCompile(`\bdocs/[a-z-]+\.md`)
	for _, name := range files(t, ".go", ".yaml", ".tpl", ".txt", ".sh", ".mk") {
		if strings.HasPrefix(name, "tests/upgrade/") {
			continue // That suite reads the pages of the last release.
		}
		source, err := fs.ReadFile(repository, name)
		require.NoError(t, err)
		for _, target := range mention.FindAllString(string(source), -1) {
			_, err := fs.Stat(repository, target)
			assert.NoError(t, err, "%s names %s", name, target)
		}
	}
}
