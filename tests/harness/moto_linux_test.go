package harness

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A test that times out runs no cleanup.
func TestMotoEndsWithATestThatDies(t *testing.T) {
	const homeVariable = "HOLDFAST_TEST_MOTO_HOME"
	if home := os.Getenv(homeVariable); home != "" {
		address, _, err := runMoto(home)
		require.NoError(t, err)
		fmt.Print(strings.TrimPrefix(address, "http://"))
		os.Exit(3)
	}

	dying := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	dying.Env = append(os.Environ(), homeVariable+"="+t.TempDir())
	address, err := dying.Output()
	require.EqualError(t, err, "exit status 3", "%s", address)
	require.Eventually(t, func() bool {
		connection, err := new(net.Dialer).DialContext(t.Context(), "tcp", string(address))
		if err == nil {
			_ = connection.Close()
		}
		return err != nil
	}, time.Minute, pollEvery, "moto still listens on %s", address)
}
