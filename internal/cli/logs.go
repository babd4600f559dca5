package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"holdfast.dev/holdfast/internal/runlog"
	"holdfast.dev/holdfast/internal/view"
	"holdfast.dev/holdfast/internal/view/runview"
)

type logsFlags struct {
	pastFlags

	follow, failed bool
}

func newLogs(a *app) *cobra.Command {
	var f logsFlags
	cmd := &cobra.Command{
		Use:   "logs NAME",
		Short: "Print the engine's output from the latest run, the latest failure or any other run",
		Long: `Print the engine's masked output from the latest run, the latest failure or any
other run. Kubernetes has the latest logs, also for a day after their object is
deleted, and the archive has the rest. Remarks go to standard error.`,
		Args:              argsAsInUse,
		ValidArgsFunction: a.completeObjects,
		RunE: a.onCluster(func(ctx context.Context, args []string) error {
			err := a.runLogs(ctx, args, f)
			if ctx.Err() != nil {
				return exitUnfinished
			}
			return err
		}),
	}
	f.bind(a, cmd, "print the log of this run")
	cmd.Flags().BoolVarP(&f.follow, "follow", "f", false, "go on until the object has nothing more to run")
	cmd.Flags().BoolVar(&f.failed, "failed", false, "print the log of the latest run that failed")
	cmd.MarkFlagsMutuallyExclusive("run", "failed")
	return cmd
}

func (a *app) runLogs(ctx context.Context, args []string, f logsFlags) error {
	subject, err := a.subject(args, f.pastFlags)
	if err != nil {
		return err
	}
	p := &logPrinter{app: a, lines: bufio.NewWriter(a.out.w), live: f.follow}
	q := runview.LogQuery{Subject: subject, Run: f.run, Failed: f.failed, Follow: f.follow}
	err = runview.ReadLog(ctx, a.reader, q, runview.LogVisitor{Entry: p.entry, Remark: p.remark})
	if notFound, ok := errors.AsType[*view.NotFoundError](err); ok {
		err = a.explainNotFound(args[0], notFound)
	}
	return cmp.Or(p.lines.Flush(), err)
}

// logPrinter prints a log's lines to standard output, and all else to standard error.
type logPrinter struct {
	*app
	lines *bufio.Writer
	// live says that each line is wanted at once.
	live bool
}

func (p *logPrinter) entry(e runview.LogEntry) error {
	switch e.Type {
	case runlog.Line:
		_, err := p.lines.WriteString(e.Text + "\n")
		if err == nil && p.live {
			err = p.lines.Flush()
		}
		return err
	case runlog.Began:
		p.remark(strings.TrimSpace(fmt.Sprintf("%s %s", e.Run.Operation, e.Run.Name)) + describeAttempt(e.Attempt))
	case runlog.Cut:
		p.remark(fmt.Sprintf("%s cut here, as Kubernetes keeps %d KiB of a run's log; %s", countLines(e.Lines), runlog.MaxBytes>>10, p.rest(e)))
	case runlog.Lost:
		p.remark(countLines(e.Lines) + " lost here")
	case runlog.Ended:
		p.remark(strings.TrimSpace(strings.TrimSuffix(fmt.Sprintf("%s %s: %s", e.Run.Operation, e.Outcome, e.Text), ": ")))
	}
	return nil
}

// remark marks each of its lines, so that none can pass for the engine's.
func (p *logPrinter) remark(text string) {
	_ = p.lines.Flush() // The next write gives the error again.
	p.err.linef("--- %s", strings.ReplaceAll(text, "\n", "\n--- "))
}

// rest says where lines that are cut can be read.
func (p *logPrinter) rest(e runview.LogEntry) string {
	if e.Elsewhere != "" {
		return e.Elsewhere
	}
	return fmt.Sprintf("if there is an archive, `%s` reads them", p.objectCommand(e.Run.Object, "logs", "--run", e.Run.Name))
}

// describeAttempt is empty for an attempt whose worker was lost before it recorded a start.
func describeAttempt(start time.Time) string {
	if start.UnixMilli() <= 0 {
		return ""
	}
	return ", attempt of " + start.UTC().Format(time.RFC3339)
}

func countLines(n int64) string {
	switch n {
	case 0:
		return "lines are"
	case 1:
		return "1 line is"
	}
	return fmt.Sprintf("%d lines are", n)
}
