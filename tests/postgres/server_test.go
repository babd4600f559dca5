//go:build linux

package postgres

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"text/template"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"holdfast.dev/holdfast/internal/toolchain"
	"holdfast.dev/holdfast/tests/authority"
	"holdfast.dev/holdfast/tests/harness"
)

const serverName = "temporal-frontend.temporal"

var (
	deployDir = filepath.Join(harness.Root(), "deploy", "temporal")
	// stores are the databases, each named as its schema is.
	stores = []string{"temporal", "visibility"}
)

type database struct{ Port, Password string }

// server is a Temporal server on a PostgreSQL of its own.
type server struct {
	tools   toolchain.Tools
	address string
	// certificates is the folder that the server reads its own from.
	certificates string
}

// startServer returns one that admits the authority's clients, and is set up for Holdfast.
func startServer(t *testing.T, ca *authority.Authority) *server {
	t.Helper()
	if !*enabled {
		t.Skip("it builds a Temporal server; see make test-postgres")
	}
	tools, err := toolchain.Ensure(t.Context(), os.Stderr, toolchain.InitDB, toolchain.Postgres, toolchain.Temporal, toolchain.TemporalServer, toolchain.TemporalSQLTool)
	require.NoError(t, err)
	type ports struct{ GRPC, Membership string }
	services := map[string]ports{}
	for _, name := range []string{"frontend", "history", "matching", "worker"} {
		services[name] = ports{freePort(t), freePort(t)}
	}
	s := &server{tools: tools, address: "127.0.0.1:" + services["frontend"].GRPC, certificates: t.TempDir()}
	ca.Issue(s.certificates, serverName)

	var config bytes.Buffer
	require.NoError(t, template.Must(template.ParseFiles("testdata/server.yaml")).Execute(&config, map[string]any{
		"Stores": stores, "Database": startDatabase(t, tools), "Services": services, "TLS": s.shippedTLS(t), "DynamicConfig": "testdata/dynamic.yaml",
	}))
	serve(t, command(t, tools.Path(toolchain.TemporalServer), "--config-file", write(t, t.TempDir(), "server.yaml", config.String()), "--allow-no-auth", "start"), syscall.SIGKILL)

	admin := clientConfig(t, ca, t.TempDir(), s.address)
	s.awaitAdmitted(t, admin)
	for range 2 { // It must be safe to repeat.
		run(t, s.as(t, admin, "/bin/sh", filepath.Join(deployDir, "setup.sh"), "default"))
	}
	return s
}

// shippedTLS is the TLS section of the production values, with the test's files and pace.
func (s *server) shippedTLS(t *testing.T) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(deployDir, "values.yaml"))
	require.NoError(t, err)
	var values struct {
		Server struct{ Config struct{ TLS map[string]any } }
	}
	require.NoError(t, yaml.Unmarshal(text, &values))
	return strings.NewReplacer("/etc/temporal/tls", s.certificates, `"1m"`, `"1s"`).Replace(string(harness.JSON(values.Server.Config.TLS).Raw))
}

// as prepares a command whose temporal CLI has the client configuration.
func (s *server) as(t *testing.T, config, path string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := command(t, path, args...)
	cmd.Env = append(cmd.Env, "TEMPORAL_CONFIG_FILE="+config, "PATH="+filepath.Dir(s.tools.Path(toolchain.Temporal))+":"+os.Getenv("PATH"))
	return cmd
}

func (s *server) health(t *testing.T, config string) *exec.Cmd {
	t.Helper()
	return s.as(t, config, s.tools.Path(toolchain.Temporal), "operator", "cluster", "health")
}

func (s *server) awaitAdmitted(t *testing.T, config string) {
	t.Helper()
	await(t, func() *exec.Cmd { return s.health(t, config) })
}

// clientConfig writes a certificate into dir, and returns a configuration file that uses it.
func clientConfig(t *testing.T, ca *authority.Authority, dir, address string) string {
	t.Helper()
	ca.Issue(dir, "holdfast")
	return write(t, dir, "temporal.toml", fmt.Sprintf(`
[profile.default]
address = %q
[profile.default.tls]
server_name = %q
client_cert_path = "%[3]s/tls.crt"
client_key_path = "%[3]s/tls.key"
server_ca_cert_path = "%[3]s/ca.crt"
`, address, serverName, dir))
}

func startDatabase(t *testing.T, tools toolchain.Tools) database {
	t.Helper()
	db, data := database{Port: freePort(t), Password: rand.Text()}, t.TempDir()
	postgres := func(program string, args ...string) *exec.Cmd {
		cmd := command(t, tools.Path(program), args...)
		if os.Geteuid() == 0 {
			// PostgreSQL wants an ordinary user, and only root may read root's tool cache.
			cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER
			cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{ContainerID: 1000, HostID: 0, Size: 1}}
			cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{ContainerID: 1000, HostID: os.Getegid(), Size: 1}}
		}
		return cmd
	}
	run(t, postgres(toolchain.InitDB, "-D", data, "--username=temporal", "--auth=scram-sha-256", "--encoding=UTF8", "--no-sync",
		"--pwfile="+write(t, t.TempDir(), "password", db.Password)))
	serve(t, postgres(toolchain.Postgres, "-D", data, "-h", "127.0.0.1", "-p", db.Port, "-k", "", "-F"), syscall.SIGQUIT)

	for _, store := range stores {
		tool := func(args ...string) *exec.Cmd {
			cmd := command(t, tools.Path(toolchain.TemporalSQLTool), args...)
			cmd.Env = append(cmd.Env, "SQL_PLUGIN=postgres12", "SQL_HOST=127.0.0.1", "SQL_PORT="+db.Port, "SQL_USER=temporal", "SQL_PASSWORD="+db.Password, "SQL_DATABASE="+store)
			return cmd
		}
		await(t, func() *exec.Cmd { return tool("create-database") })
		run(t, tool("setup-schema", "--version", "0.0"))
		run(t, tool("update-schema", "--schema-name", "postgresql/v12/"+store))
	}
	return db
}

func write(t *testing.T, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}
