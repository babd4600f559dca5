package devenv

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// repositoriesURL stands for the folder of the environment's git repositories, so that a
// manifest can name one without knowing a port or a path. The name is never looked up.
const repositoriesURL = "https://git.holdfast.test/"

// FindExamples returns the examples of the checkout that has [Options.BinDir] as its bin/, or "" if there are none.
func FindExamples(binDir string) string {
	dir, err := absoluteBinDir(binDir)
	if err != nil {
		return ""
	}
	examples := filepath.Join(filepath.Dir(dir), "examples")
	if _, err := os.Stat(filepath.Join(examples, "hello", "stack.yaml")); err != nil {
		return ""
	}
	return examples
}

// RepositoryDir returns the folder of the git repository that a manifest names as https://git.holdfast.test/NAME.
func (e *Environment) RepositoryDir(name string) string { return e.path("git", name) }

// repositoryArgs returns the flags that lead the controller and the workers to the repositories.
func (e *Environment) repositoryArgs() (controller, worker []string) {
	root := e.RepositoryDir("")
	return []string{"--git-mirror=" + repositoriesURL + "=" + root + "/"}, []string{"--allow-file-root=" + root}
}

// defineExamples makes the repository of the examples. One that exists may have the user's commits, and is left alone.
func (e *Environment) defineExamples() error {
	if err := os.MkdirAll(e.RepositoryDir(""), 0o700); err != nil {
		return err
	}
	dir := e.RepositoryDir("examples")
	if _, err := os.Stat(dir); e.opts.Examples == "" || err == nil {
		return nil
	}
	unfinished := dir + ".tmp"
	err := errors.Join(os.RemoveAll(unfinished), os.CopyFS(unfinished, os.DirFS(e.opts.Examples)))
	if err == nil {
		err = commitAll(unfinished)
	}
	if err != nil {
		return fmt.Errorf("make a git repository of %s: %w", e.opts.Examples, err)
	}
	return os.Rename(unfinished, dir)
}

// commitAll makes a repository of a folder. Unlike the git program, it follows none of the user's settings and hooks.
func commitAll(dir string) error {
	repo, err := git.PlainInitWithOptions(dir, &git.PlainInitOptions{InitOptions: git.InitOptions{DefaultBranch: plumbing.Main}})
	if err != nil {
		return err
	}
	tree, err := repo.Worktree()
	if err != nil {
		return err
	}
	if err := tree.AddWithOptions(&git.AddOptions{All: true}); err != nil {
		return err
	}
	author := &object.Signature{Name: "holdfast dev", Email: "dev@holdfast.test", When: time.Now()}
	_, err = tree.Commit("Add the examples", &git.CommitOptions{Author: author})
	return err
}
