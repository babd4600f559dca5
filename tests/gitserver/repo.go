package gitserver

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/stretchr/testify/require"
)

// DefaultBranch is the branch that HEAD points at.
const DefaultBranch = "main"

const (
	authorName  = "Test"
	authorEmail = "test@example.com"
)

// Repo is a bare repository on a Server. Its methods fail the server's test on
// any error.
type Repo struct {
	server *Server
	name   string

	mu      sync.Mutex
	commits int
}

// NewRepo creates an empty repository. The name of a removed one may be used again.
func (s *Server) NewRepo(name string) *Repo {
	s.t.Helper()
	r := &Repo{server: s, name: name + ".git"}
	require.NoError(s.t, os.MkdirAll(r.Dir(), 0o755))
	r.Git("init", "--bare", "--template=", "--initial-branch="+DefaultBranch)
	return r
}

// HTTPURL returns the URL to clone over HTTP.
func (r *Repo) HTTPURL() string { return r.server.http.URL + "/" + r.name }

// SSHURL returns the URL to clone over SSH, as the user "git".
func (r *Repo) SSHURL() string { return "ssh://git@" + r.server.ssh.address + "/" + r.name }

// Dir returns the repository's folder.
func (r *Repo) Dir() string { return filepath.Join(r.server.root, r.name) }

// Commit writes files, given as content by path, on top of branch and returns
// the new commit's hash. A new branch starts from DefaultBranch, if that exists.
func (r *Repo) Commit(branch string, files map[string]string) string {
	r.server.t.Helper()
	var changes []Change
	for path, content := range files {
		changes = append(changes, File(path, content))
	}
	return r.Apply(branch, changes...)
}

// Delete commits the removal of files or folders and returns the commit's hash.
func (r *Repo) Delete(branch string, paths ...string) string {
	r.server.t.Helper()
	var changes []Change
	for _, path := range paths {
		changes = append(changes, Removal(path))
	}
	return r.Apply(branch, changes...)
}

// Change is one part of a commit, as a command for `git fast-import`.
type Change string

// File writes a plain file.
func File(path, content string) Change { return write("100644", path, content) }

// Executable writes an executable file.
func Executable(path, content string) Change { return write("100755", path, content) }

// Symlink writes a symbolic link.
func Symlink(path, target string) Change { return write("120000", path, target) }

// Gitlink pins a commit at path, and leaves .gitmodules alone.
func Gitlink(path, commit string) Change { return Change("M 160000 " + commit + " " + path + "\n") }

// Submodule is an entry of .gitmodules, and the commit that is pinned for it.
type Submodule struct {
	Path, URL, Commit string
	// Update is its update strategy, if it has one.
	Update string
}

// Submodules pins each, and replaces .gitmodules.
func Submodules(modules ...Submodule) Change {
	var links Change
	var listing string
	for _, m := range modules {
		links += Gitlink(m.Path, m.Commit)
		listing += fmt.Sprintf("[submodule %q]\n\tpath = %s\n\turl = %s\n", m.Path, m.Path, m.URL)
		if m.Update != "" {
			listing += "\tupdate = " + m.Update + "\n"
		}
	}
	return links + File(".gitmodules", listing)
}

// Removal removes a file or folder.
func Removal(path string) Change { return Change("D " + path + "\n") }

func write(mode, path, content string) Change {
	return Change(fmt.Sprintf("M %s inline %s\n%s", mode, path, data(content)))
}

func data(content string) string { return fmt.Sprintf("data %d\n%s\n", len(content), content) }

// Apply is Commit for any kind of change.
func (r *Repo) Apply(branch string, changes ...Change) string {
	r.server.t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.commits++

	ref := "refs/heads/" + branch
	script := fmt.Sprintf("commit %s\nmark :1\ncommitter %s <%s> %d +0000\n%s",
		ref, authorName, authorEmail, time.Now().Unix(), data(fmt.Sprintf("Commit %d", r.commits)))
	existing := strings.Fields(r.Git("for-each-ref", "--format=%(refname)", "refs/heads"))
	for _, parent := range []string{ref, "refs/heads/" + DefaultBranch} {
		if slices.Contains(existing, parent) {
			script += "from " + parent + "^0\n"
			break
		}
	}
	for _, change := range changes {
		script += string(change)
	}
	return r.run(script+"\nget-mark :1\n", "fast-import", "--quiet")
}

// Tag points a lightweight tag at a commit, moving it if it exists.
func (r *Repo) Tag(name, commit string) {
	r.server.t.Helper()
	r.Git("tag", "--force", name, commit)
}

// AnnotatedTag points an annotated tag at a commit, moving it if it exists.
func (r *Repo) AnnotatedTag(name, commit string) {
	r.server.t.Helper()
	r.Git("tag", "--force", "--annotate", "--message="+name, name, commit)
}

// Remove deletes the repository, so that the server no longer finds it.
func (r *Repo) Remove() {
	r.server.t.Helper()
	require.NoError(r.server.t, os.RemoveAll(r.Dir()))
}

// Git runs git in the repository and returns its trimmed output.
func (r *Repo) Git(args ...string) string {
	r.server.t.Helper()
	return r.run("", args...)
}

func (r *Repo) run(stdin string, args ...string) string {
	r.server.t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(r.server.git, args...)
	cmd.Dir, cmd.Env = r.Dir(), r.server.environment()
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	require.NoError(r.server.t, err, "git %s: %s", strings.Join(args, " "), &stderr)
	return strings.TrimSpace(string(out))
}
