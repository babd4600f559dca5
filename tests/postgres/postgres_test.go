//go:build linux

// Package postgres tests Holdfast on a real Temporal server, with PostgreSQL and mTLS.
// It runs only under `make test-postgres`, which .ci/run calls without the end-to-end tests.
package postgres

import (
	"flag"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	"holdfast.dev/holdfast/internal/devenv"
	"holdfast.dev/holdfast/tests/authority"
	"holdfast.dev/holdfast/tests/harness"
)

var (
	enabled = flag.Bool("postgres", false, "run this suite, which builds a Temporal server")
	e2e     = flag.String("e2e", "", "a pattern of the end-to-end tests to run on that server too")
)

func TestMain(m *testing.M) {
	if flag.Parse(); !*enabled {
		os.Exit(m.Run()) // Nothing needs building.
	}
	harness.Main(m)
}

// Even the authority changes, under the server, the controller and the worker at once.
func TestCertificatesRotateWithoutARestart(t *testing.T) {
	first, second, certificates := authority.New(t), authority.New(t), t.TempDir()
	s := startServer(t, first)
	cable := harness.NewCable(t, s.address)
	w := harness.Start(t, devenv.Options{TemporalConfig: clientConfig(t, first, certificates, cable.Address)}).World(t)
	w.Deploy("app", harness.Things{"bucket": "v1"})
	before := []int{w.Controller.PID(), w.Worker.PID()}

	second.Issue(s.certificates, serverName)
	s.awaitAdmitted(t, clientConfig(t, second, t.TempDir(), s.address))
	cable.Cut() // An open connection would go on under the old certificates.
	cable.Mend()
	w.Program("app", harness.Things{"bucket": "v2"})
	w.AwaitReason("app", "TemporalUnavailable")

	second.Issue(certificates, "holdfast")
	w.AwaitRuns("app", 2)
	assert.Equal(t, "v2", w.Value("bucket"))
	after := []int{w.Controller.PID(), w.Worker.PID()}
	assert.Equal(t, before, after)
}

func TestServerRefusesAStrangersCertificate(t *testing.T) {
	ca, dir := authority.New(t), t.TempDir()
	s := startServer(t, ca)
	config := clientConfig(t, authority.New(t), dir, s.address)
	root, err := os.ReadFile(s.certificates + "/ca.crt")
	require.NoError(t, err)
	write(t, dir, "ca.crt", string(root)) // The client has no objection to the server.
	assert.Error(t, s.health(t, config).Run())

	ca.Issue(dir, "holdfast")
	run(t, s.health(t, config))
}

// PostgreSQL's columns end at 255 bytes, where the development server's take more.
func TestLongestName(t *testing.T) {
	ca := authority.New(t)
	s := startServer(t, ca)
	w := harness.Start(t, devenv.Options{TemporalConfig: clientConfig(t, ca, t.TempDir(), s.address)}).World(t)
	name := strings.Repeat("n", 253)
	w.Program("app", harness.Things{"bucket": "v1"})
	w.Stack(name, func(s *pulumiv1.StackSpec) { s.ProgramRef.Name = "app" })
	w.AwaitReady(name)
	w.Await("it to be found by its attributes", func() error {
		listed := w.Run("temporal", "workflow", "list", "--output=json", "--query=HoldfastPhase='Ready' AND HoldfastName='"+name+"'")
		return harness.Unless(strings.Contains(listed, w.WorkflowID(name)), "%s", listed)
	})
	w.Delete(name)
	w.AwaitGone(name)
	assert.Empty(t, w.Names())
}

func TestEndToEnd(t *testing.T) {
	if *e2e == "" {
		t.Skip("-e2e names no test")
	}
	ca := authority.New(t)
	s := startServer(t, ca)
	suite := exec.CommandContext(t.Context(), "go", "test", "-count=1", "-v", "-timeout=60m", "../e2e", "-run", *e2e)
	suite.Env = append(suite.Environ(), harness.TemporalConfigVariable+"="+clientConfig(t, ca, t.TempDir(), s.address))
	suite.Stdout, suite.Stderr = os.Stdout, os.Stderr
	require.NoError(t, suite.Run())
}
