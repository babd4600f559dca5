package gitrepo

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/config"
	"github.com/go-git/go-git/v5/plumbing/object"

	"holdfast.dev/holdfast/internal/source/internal/usertext"
)

var errUnlisted = errors.New(".gitmodules has no URL for it; if it was committed by mistake, remove it with `git rm --cached`")

// submodule is a commit of another repository that a checkout pins.
type submodule struct {
	// parent is the folder, within the source, of the repository that pins the submodule. path is relative to parent.
	parent, path string
	commit       string
	// url and branch are as .gitmodules has them, and parentURL is what a relative URL starts from.
	url, branch, parentURL string
	// urlErr says why .gitmodules gives no URL.
	urlErr error
}

// folder is the submodule's path in the source.
func (s submodule) folder() string { return path.Join(s.parent, s.path) }

// submodulesOf lists the submodules of the checkout in the folder parent, except those that say `update = none`.
func submodulesOf(repo *git.Repository, parent, parentURL string) ([]submodule, error) {
	pinned, err := gitlinks(repo)
	if err != nil || len(pinned) == 0 {
		return nil, err
	}
	listed, listErr := readGitmodules(repo)
	var all []submodule
	for _, name := range slices.Sorted(maps.Keys(pinned)) {
		options := listed[name]
		s := submodule{
			parent: parent, path: name, commit: pinned[name],
			url: usertext.Clean(options.Get("url")), branch: options.Get("branch"), parentURL: parentURL,
		}
		if s.url == "" {
			s.urlErr = cmp.Or(listErr, errUnlisted)
		}
		if options.Get("update") != "none" {
			all = append(all, s)
		}
	}
	return all, nil
}

// gitlinks returns the commits that a checkout pins, by path.
func gitlinks(repo *git.Repository) (map[string]string, error) {
	index, err := repo.Storer.Index()
	if err != nil {
		return nil, err
	}
	pinned := map[string]string{}
	for _, entry := range index.Entries {
		if entry.Mode == filemode.Submodule {
			pinned[entry.Name] = entry.Hash.String()
		}
	}
	return pinned, nil
}

// readGitmodules returns the options of each submodule, by path. It reads the
// commit's file and not the checkout's, which could be a link to anywhere.
func readGitmodules(repo *git.Repository) (map[string]config.Options, error) {
	head, err := repo.Head()
	if err != nil {
		return nil, err
	}
	commit, err := repo.CommitObject(head.Hash())
	if err != nil {
		return nil, err
	}
	file, err := commit.File(".gitmodules")
	if errors.Is(err, object.ErrFileNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	text, err := file.Contents()
	if err != nil {
		return nil, err
	}
	// go-git's own type for this file lacks the update strategy.
	parsed := config.New()
	if err := config.NewDecoder(strings.NewReader(usertext.Clean(text))).Decode(parsed); err != nil {
		return nil, fmt.Errorf(".gitmodules is malformed: %w", err)
	}
	listed := map[string]config.Options{}
	for _, section := range parsed.Section("submodule").Subsections {
		listed[path.Clean(section.Option("path"))] = section.Options
	}
	return listed, nil
}
