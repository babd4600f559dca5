// Package cli has the commands of the holdfast tool: their arguments, prompts and output. What they show comes from
// package view, and what they ask of the cluster goes through package request.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"holdfast.dev/holdfast/deploy"
	"holdfast.dev/holdfast/internal/diagnosis"
	"holdfast.dev/holdfast/internal/mask"
)

// The exit codes beside 0, and 1 for an error. 2 is left to the Go runtime.
const (
	// exitStuck says that an object is failing or needs a person.
	exitStuck exitCode = 3
	// exitUnfinished says that what was asked about is still under way.
	exitUnfinished exitCode = 4
	// exitWithdrawn says that a rollout has neither succeeded nor failed, as it was superseded or undone.
	exitWithdrawn exitCode = 5
)

// NewRoot returns the holdfast command with all its subcommands. The doctor judges objects with review.
func NewRoot(review diagnosis.Reviewer) *cobra.Command {
	a := newApp(os.Args[0])
	a.review = review
	root := newRoot(a)
	// kubectl completes a plugin's arguments by running a program of this name.
	if strings.HasPrefix(filepath.Base(os.Args[0]), "kubectl_complete-") {
		root.SetArgs(append([]string{cobra.ShellCompRequestCmd}, os.Args[1:]...))
	}
	return root
}

func newRoot(a *app) *cobra.Command {
	root := &cobra.Command{
		Use:           "holdfast",
		Short:         "Run infrastructure stacks from Kubernetes objects",
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: a.program},
		Version:       deploy.Version(),
		SilenceUsage:  true,
		SilenceErrors: true,
		PersistentPreRun: func(cmd *cobra.Command, _ []string) {
			a.in = cmd.InOrStdin()
			a.out = newPrinter(cmd.OutOrStdout())
			a.err = newPrinter(cmd.ErrOrStderr())
		},
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	a.bindFlags(root)

	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	group("Look", newList(a), newWhy(a), newTree(a), newPlan(a), newHistory(a), newWatch(a), newLogs(a), newOutputs(a), newDoctor(a))
	group("Steer", newApprove(a), newCancel(a), newRetry(a), newSuspend(a), newResume(a), newRollout(a))
	group("Operate", newReplace(a), newImport(a), newForget(a), newMove(a), newRefresh(a), newUpdate(a))
	group("Repair", newUnlock(a), newResolve(a), newForceFinalize(a), newOrphans(a), newBackups(a))
	root.AddCommand(newDev())
	addCompletion(root)
	return root
}

// Execute runs root and returns the exit code. A signal to stop cancels the
// command's context, and the command then has as long as it needs to clean up.
func Execute(root *cobra.Command) int {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // nohup ignores SIGHUP, and it should stay ignored.
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	defer stop()
	return execute(ctx, root)
}

func execute(ctx context.Context, root *cobra.Command) int {
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	root.PrintErrln("Error:", mask.Plain(err.Error()))
	return 1
}

// exitCode is an error that ends the tool with that code and no message.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }
