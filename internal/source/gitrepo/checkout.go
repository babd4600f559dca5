package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"

	"holdfast.dev/holdfast/internal/source/internal/redact"
	"holdfast.dev/holdfast/internal/source/internal/usertext"
	"holdfast.dev/holdfast/internal/source/sizelimit"
)

// checkOut writes the files of a downloaded commit, and the metadata that
// engines and programs read from .git: the origin, the branch and the tags.
func (g Source) checkOut(ctx context.Context, repo *git.Repository, refs *packp.AdvRefs, hash plumbing.Hash, size *sizelimit.Budget) error {
	commit, err := commitAt(repo, hash)
	if err != nil {
		return fmt.Errorf("read commit %s: %w", hash, err)
	}
	if err := checkTreeSize(ctx, repo, commit, size); err != nil {
		return err
	}
	if g.Shallow {
		// A fallback may have brought more history than was asked for.
		if err := markShallow(repo, commit.Hash); err != nil {
			return fmt.Errorf("cut the history: %w", err)
		}
	}
	if err := g.writeMetadata(repo, refs, commit.Hash); err != nil {
		return fmt.Errorf("write the repository's metadata: %w", err)
	}
	worktree, err := repo.Worktree()
	if err != nil {
		return err
	}
	if err := worktree.Reset(&git.ResetOptions{Commit: commit.Hash, Mode: git.HardReset}); err != nil {
		return fmt.Errorf("check out commit %s: %w", hash, err)
	}
	return nil
}

// commitAt returns the commit with the hash, or the commit of the annotated tag with it, which is the hash that `git
// rev-parse v1` prints.
func commitAt(repo *git.Repository, hash plumbing.Hash) (*object.Commit, error) {
	if tag, err := repo.TagObject(hash); err == nil {
		return tag.Commit()
	}
	return repo.CommitObject(hash)
}

// checkTreeSize measures a commit before any of it is written, since a small
// download can expand to a huge tree.
func checkTreeSize(ctx context.Context, repo *git.Repository, commit *object.Commit, treeSize *sizelimit.Budget) error {
	tree, err := commit.Tree()
	if err != nil {
		return fmt.Errorf("read the tree of commit %s: %w", commit.Hash, err)
	}
	walker := object.NewTreeWalker(tree, true, nil)
	defer walker.Close()
	for ctx.Err() == nil {
		name, entry, err := walker.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("read the tree of commit %s: %w", commit.Hash, err)
		}
		var size int64
		if entry.Mode.IsFile() {
			blob, err := repo.BlobObject(entry.Hash)
			if err != nil {
				return fmt.Errorf("read %s: %w", name, err)
			}
			size = blob.Size
		}
		if err := treeSize.SpendEntry(size); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (g Source) writeMetadata(repo *git.Repository, refs *packp.AdvRefs, commit plumbing.Hash) error {
	if _, err := repo.CreateRemote(&config.RemoteConfig{Name: git.DefaultRemoteName, URLs: []string{originURL(g.URL)}}); err != nil {
		return err
	}
	local := []*plumbing.Reference{plumbing.NewHashReference(plumbing.HEAD, commit)}
	if name, _, _ := findRef(refs, usertext.Clean(g.Ref)); name.IsBranch() && name.Validate() == nil {
		local = []*plumbing.Reference{plumbing.NewHashReference(name, commit), plumbing.NewSymbolicReference(plumbing.HEAD, name)}
	}
	for full, hash := range refs.References {
		name := plumbing.ReferenceName(full)
		if name.IsTag() && name.Validate() == nil && repo.Storer.HasEncodedObject(hash) == nil {
			local = append(local, plumbing.NewHashReference(name, hash))
		}
	}
	for _, ref := range local {
		if err := repo.Storer.SetReference(ref); err != nil {
			return fmt.Errorf("%s: %w", ref.Name(), err)
		}
	}
	return nil
}

// originURL returns a URL as it was written, less its credentials. The name of
// an SSH user is part of the address.
func originURL(raw string) string {
	scheme, userinfo, rest := redact.SplitUserinfo(usertext.Clean(raw))
	if user, _, _ := strings.Cut(userinfo, ":"); user != "" && !strings.HasPrefix(strings.ToLower(scheme), "http") {
		return scheme + user + "@" + rest
	}
	return scheme + rest
}
