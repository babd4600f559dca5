package gitrepo_test

import (
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/source/gitremote"
	"holdfast.dev/holdfast/internal/source/gitrepo"
	"holdfast.dev/holdfast/tests/gitserver"
)

// gitIn runs the real git, as a program in a fetched source might.
func gitIn(t *testing.T, dir string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "git", args...)
	cmd.Dir = dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull}
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "git %v: %s", args, out)
	return strings.TrimSpace(string(out))
}

func sshAuth(s *gitserver.Server) gitremote.Auth {
	return gitremote.Auth{SSHKey: s.SSHKey(), KnownHosts: s.KnownHosts()}
}

// overEachTransport runs test against a new repository for each kind of URL.
func overEachTransport(t *testing.T, test func(t *testing.T, repo *gitserver.Repo, git gitrepo.Source)) {
	for _, scheme := range []string{"http", "ssh", "file", "git"} {
		t.Run(scheme, func(t *testing.T) {
			t.Parallel()
			server := gitserver.Start(t)
			repo := server.NewRepo("infra")
			git := gitrepo.Source{URL: repo.Dir()}
			switch scheme {
			case "http":
				git.URL = repo.HTTPURL()
			case "ssh":
				git = gitrepo.Source{URL: repo.SSHURL(), Auth: sshAuth(server)}
			case "git":
				git.URL = "git://" + serveDaemon(t, filepath.Dir(repo.Dir())) + "/infra.git"
			}
			test(t, repo, git)
		})
	}
}

func serveDaemon(t *testing.T, root string) string {
	return serveTCP(t, func(conn net.Conn) {
		socket, err := conn.(*net.TCPConn).File()
		if err != nil {
			return
		}
		defer func() { _ = socket.Close() }()
		cmd := exec.CommandContext(t.Context(), "git", "daemon", "--inetd", "--export-all", "--base-path="+root)
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
		cmd.Stdin, cmd.Stdout = socket, socket
		_ = cmd.Run()
	})
}

// serveTCP returns the address of a loopback server that hands each connection to handle.
func serveTCP(t *testing.T, handle func(net.Conn)) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer func() { _ = conn.Close() }()
				handle(conn)
			}()
		}
	}()
	return listener.Addr().String()
}

// relay returns an address that forwards to another, and falls silent after
// passing on limit bytes of its answer.
func relay(t *testing.T, to string, limit int64, silent func()) string {
	return serveTCP(t, func(client net.Conn) {
		server, err := net.Dial("tcp", to)
		if err != nil {
			return
		}
		defer func() { _ = server.Close() }()
		go func() {
			if _, err := io.CopyN(client, server, limit); err == nil {
				silent()
			}
		}()
		_, _ = io.Copy(server, client)
	})
}
