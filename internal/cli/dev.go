package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"holdfast.dev/holdfast/internal/devenv"
)

// commandGrace is how long an interrupted command may take to exit.
const commandGrace = 10 * time.Second

func newDev() *cobra.Command {
	var opts devenv.Options
	var readable []string
	cmd := &cobra.Command{
		Use:   "dev [flags] [-- COMMAND...]",
		Short: "Run Kubernetes, Temporal and Holdfast on this machine",
		Long: `Run etcd, kube-apiserver, kube-controller-manager, Temporal, the controller and
a worker on loopback ports until interrupted. Missing programs are installed.
Your own kubeconfig, Temporal profile and Pulumi login are not touched.

With a COMMAND, run it in the environment, then stop and exit with its code.`,
		Example: "  holdfast dev --dir .dev\n  holdfast dev -- kubectl get stacks",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && cmd.ArgsLenAtDash() != 0 {
				return fmt.Errorf("unexpected argument %q: give the folder with --dir, and a command after --", args[0])
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			for _, path := range readable {
				full, err := filepath.Abs(path)
				if err != nil {
					return err
				}
				opts.WorkerArgs = append(opts.WorkerArgs, "--sandbox-read="+full)
			}
			return runDev(cmd, opts, args)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&opts.Dir, "dir", ".dev", "folder for the environment's data, logs and env file")
	flags.StringVar(&opts.BinDir, "bin-dir", "", "folder that contains controller and worker (default: beside this program)")
	flags.BoolVar(&opts.Offline, "offline", false, "turn off downloads of plugins and providers, and use dummy AWS credentials")
	flags.StringSliceVar(&readable, "sandbox-read", nil, "more paths that programs may read, such as a language's installation")
	flags.StringVar(&opts.Archive.URL, "archive", "", "URL of the archive of runs, or none (default: the folder archive in --dir)")
	flags.StringVar(&opts.Archive.CredentialsDir, "archive-credentials-dir", "", "folder with the credentials of that archive's bucket")
	flags.BoolVar(&opts.WithoutOperator, "without-operator", false, "leave out the controller and the worker, to run your own")
	return cmd
}

func runDev(cmd *cobra.Command, opts devenv.Options, command []string) error {
	// Ctrl-C also ends the reader of a pipe, and the next line printed must not cut the cleanup short.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	ctx := cmd.Context()
	opts.Progress = cmd.ErrOrStderr()
	opts.Examples = devenv.FindExamples(opts.BinDir)
	cmd.PrintErrf("Starting the local environment in %s\n", opts.Dir)
	env, err := devenv.Start(ctx, opts)
	if err != nil {
		if ctx.Err() != nil {
			return errors.New("interrupted before the environment was ready")
		}
		return err
	}

	var code exitCode
	if len(command) > 0 {
		cmd.PrintErrf("Ready. Temporal UI: %s\n", env.TemporalUI)
		code, err = runInside(ctx, env, command)
	} else {
		_, _ = fmt.Fprint(cmd.OutOrStdout(), welcome(env))
		<-ctx.Done()
	}

	cmd.PrintErrln("Stopping the local environment; a run in progress gets time to finish")
	err = errors.Join(err, env.Stop())
	if code == 0 {
		return err
	}
	if err != nil {
		cmd.PrintErrln("Error:", err)
	}
	return code
}

func welcome(env *devenv.Environment) string {
	places := "  Temporal UI  " + env.TemporalUI + "\n"
	if env.CloudURL != "" {
		places += "  Local cloud  " + env.CloudURL + "/things\n"
	}
	return fmt.Sprintf(`
Holdfast is ready.

%s  Logs         %s

In another terminal, try:

  . %s
  kubectl apply -f %s
  kubectl get stacks
  temporal workflow list

Ctrl-C stops everything.
`, places, env.LogPath("*"), devenv.ShellQuote(env.EnvFile()), devenv.ShellQuote(filepath.Join(env.Path(".."), "examples", "hello")))
}

// runInside runs a command as a shell that has loaded the env file would.
func runInside(ctx context.Context, env *devenv.Environment, command []string) (exitCode, error) {
	const script = `. "$1" && shift && exec "$@"`
	cmd := exec.CommandContext(ctx, "/bin/sh", append([]string{"-c", script, "holdfast dev", env.EnvFile()}, command...)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.WaitDelay = commandGrace

	// A process group of its own lets the command's children be stopped with it. At a
	// terminal the command must stay in the foreground group, all of which Ctrl-C reaches.
	ownGroup := !term.IsTerminal(int(os.Stdin.Fd()))
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: ownGroup}
	send := func(sig syscall.Signal) error {
		if ownGroup {
			return syscall.Kill(-cmd.Process.Pid, sig)
		}
		return cmd.Process.Signal(sig)
	}
	cmd.Cancel = func() error { return send(syscall.SIGTERM) }

	if err := cmd.Run(); cmd.ProcessState == nil {
		return 0, fmt.Errorf("run %s: %w", command[0], err)
	}
	_ = send(syscall.SIGKILL) // Fails if nothing is left, as is usual.
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return exitCode(128 + int(status.Signal())), nil
	}
	return exitCode(cmd.ProcessState.ExitCode()), nil
}
