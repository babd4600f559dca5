package bench

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/devenv"
	"holdfast.dev/holdfast/internal/toolchain"
)

// countedCLI is a script in front of a CLI, which notes the name of each command.
type countedCLI struct {
	path string

	mu       sync.Mutex
	commands []string
}

// countCommands writes the script. It reports over loopback, since a sandbox lets it write no file that outlasts a run.
func countCommands(b *testing.B, program string) *countedCLI {
	tools, err := toolchain.Ensure(b.Context(), os.Stderr, toolchain.Bash, program)
	require.NoError(b, err)
	listener, err := new(net.ListenConfig).Listen(b.Context(), "tcp", "127.0.0.1:0")
	require.NoError(b, err)
	b.Cleanup(func() { _ = listener.Close() })

	c := &countedCLI{path: filepath.Join(b.TempDir(), program)}
	// The script waits for the connection to close, so a command is counted before it begins.
	script := fmt.Sprintf("#!%s\n{ echo \"$1\" >&3; read -r <&3; } 3<>/dev/tcp/%s\nexec %s \"$@\"\n",
		tools.Path(toolchain.Bash), strings.Replace(listener.Addr().String(), ":", "/", 1), devenv.ShellQuote(tools.Path(program)))
	require.NoError(b, os.WriteFile(c.path, []byte(script), 0o700))
	go func() {
		for connection, err := listener.Accept(); err == nil; connection, err = listener.Accept() {
			command, _ := bufio.NewReader(connection).ReadString('\n')
			c.mu.Lock()
			c.commands = append(c.commands, strings.TrimSpace(command))
			c.mu.Unlock()
			_ = connection.Close()
		}
	}()
	return c
}

// take returns the commands that have begun since the last call.
func (c *countedCLI) take() (commands []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	commands, c.commands = c.commands, nil
	return commands
}
