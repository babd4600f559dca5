//go:build linux

package tofucli

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/toolchain"
	"holdfast.dev/holdfast/tests/harness"
)

// database is a PostgreSQL that listens only on a socket in a folder.
type database struct{ socketDir, psqlPath string }

func startDatabase(t *testing.T) database {
	tools, err := toolchain.Ensure(t.Context(), os.Stderr, toolchain.InitDB, toolchain.Postgres)
	require.NoError(t, err)
	command := func(program string, args ...string) *exec.Cmd {
		cmd := exec.Command(tools.Path(program), args...)
		cmd.Env, cmd.SysProcAttr = []string{}, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
		if os.Geteuid() == 0 {
			// PostgreSQL wants an ordinary user, and only root may read root's tool cache.
			cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER
			cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{ContainerID: 1000, HostID: 0, Size: 1}}
			cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{ContainerID: 1000, HostID: os.Getegid(), Size: 1}}
		}
		return cmd
	}
	data := t.TempDir()
	printed, err := command(toolchain.InitDB, "-D", data, "--username=postgres", "--auth=trust", "--no-sync").CombinedOutput()
	require.NoError(t, err, "%s", printed)

	socketDir, err := os.MkdirTemp("", "pg") //nolint:usetesting // A socket's path must be short.
	require.NoError(t, err)
	server := command(toolchain.Postgres, "-D", data, "-h", "", "-k", socketDir, "-F")
	require.NoError(t, server.Start())
	t.Cleanup(func() {
		_ = server.Process.Signal(syscall.SIGQUIT)
		_ = server.Wait() // It was told to end.
		_ = os.RemoveAll(socketDir)
	})

	installed, err := filepath.EvalSymlinks(tools.Path(toolchain.Postgres))
	require.NoError(t, err)
	db := database{socketDir: socketDir, psqlPath: filepath.Join(filepath.Dir(installed), "psql")}
	require.Eventually(t, func() bool { return db.psql("-c", "SELECT").Run() == nil }, harness.Patience, 50*time.Millisecond)
	return db
}

func (db database) psql(args ...string) *exec.Cmd {
	cmd := exec.Command(db.psqlPath, append([]string{"-XAtq", "-v", "ON_ERROR_STOP=1", "-h", db.socketDir, "-U", "postgres"}, args...)...)
	cmd.Env = []string{}
	return cmd
}

func (db database) execute(t *testing.T, statements string) {
	printed, err := db.psql("-c", statements).CombinedOutput()
	require.NoError(t, err, "%s", printed)
}

// hold takes the lock of the schema's one state, in a session that lasts until release is called.
func (db database) hold(t *testing.T, schema string) (release func()) {
	session := db.psql()
	in, err := session.StdinPipe()
	require.NoError(t, err)
	out, err := session.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, session.Start())
	t.Cleanup(func() {
		_ = in.Close()
		_ = session.Wait()
	})
	answers := bufio.NewScanner(out)
	ask := func(function string) {
		fmt.Fprintf(in, "SELECT %s((SELECT id FROM %s.states));\n", function, schema)
		require.True(t, answers.Scan())
		require.Equal(t, "t", answers.Text())
	}
	ask("pg_try_advisory_lock")
	return func() { ask("pg_advisory_unlock") }
}

func TestPostgreSQLsLockHasNoHolderAndItsErrorIsNoLock(t *testing.T) {
	t.Parallel()
	db := startDatabase(t)
	db.execute(t, "CREATE ROLE runner LOGIN; GRANT CREATE ON DATABASE postgres TO runner; GRANT CREATE ON SCHEMA public TO runner")
	for _, cli := range clis {
		s, schema := newStack(t, cli), strings.ToLower(string(cli))
		s.options.CustomBackend = fmt.Sprintf(`backend "pg" {
  conn_str    = "host=%s user=runner dbname=postgres sslmode=disable"
  schema_name = %q
}`, db.socketDir, schema)
		_, err := s.start().Apply(t.Context())
		require.NoError(t, err)

		release := db.hold(t, schema)
		requireLocked(t, s.plan(breakThisHosts), "", `^The stack is locked by an unknown holder\. PostgreSQL .* session`)
		release()

		db.execute(t, "REVOKE EXECUTE ON FUNCTION pg_try_advisory_lock(bigint) FROM PUBLIC")
		err = s.plan(breakThisHosts)
		requireFailed(t, err, "permission denied for function pg_try_advisory_lock")
		require.NotContains(t, err.Error(), "Lock Info")
		db.execute(t, "GRANT EXECUTE ON FUNCTION pg_try_advisory_lock(bigint) TO PUBLIC")
		require.NoError(t, s.plan(breakNone))
	}
}
