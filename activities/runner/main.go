package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/process"
)

// Command is the worker binary's first argument when it is to be a runner.
const Command = "runner"

// QuickStart is a variable that keeps the garbage collector out of a runner's start, a quarter of which it would take.
const QuickStart = "GOGC=off"

// Main is the whole life of a runner process. It must be called on the main thread.
func Main(engines map[string]engine.Factory) error {
	if err := process.AdoptOrphans(); err != nil {
		return err
	}
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		err = serve(engines)
	}()
	process.ReapOrphans(done)
	return err
}

func serve(engines map[string]engine.Factory) error {
	if "GOGC="+os.Getenv("GOGC") == QuickStart {
		const usualPercent = 100
		debug.SetGCPercent(usualPercent)
		_ = os.Unsetenv("GOGC") // It fails on no system that we run on.
	}

	// A dead worker closes stdout, which must not kill a run that is stopping
	// cleanly. The signal is caught, since an ignored one would stay so in children.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	var job Job
	input := json.NewDecoder(os.Stdin)
	if err := input.Decode(&job); errors.Is(err, io.EOF) {
		return nil // The worker found that it had no work for us after all.
	} else if err != nil {
		return fmt.Errorf("reading the job: %w", err)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	reporter := newReporter(os.Stdout, &job)
	go func() { cancel(job.heedUpdates(input, reporter)) }()

	result := execute(ctx, &job, withHolder(engines, ctx.Done()), reporter)
	// The worker does it again, but it may be dead, and it must come before the
	// result, which says that nothing of this attempt can still write.
	if err := process.KillChildren(); err != nil {
		return err
	}
	return reporter.finish(result)
}

// heedUpdates acts on the worker's lines until they end, and returns the cause of the stop.
func (j *Job) heedUpdates(input *json.Decoder, reporter *reporter) error {
	for {
		var update Update
		if input.Decode(&update) != nil {
			return context.Canceled
		}
		if update.Abort {
			return engine.ErrAborted
		}
		if update.Recorded != 0 {
			_ = syscall.Kill(update.Recorded, syscall.SIGCONT) // It fails only if the process has gone.
		}
		if update.Token != "" {
			reporter.masker.Add(update.Token)
			_ = j.writeToken(update.Token) // The old one is good for a while yet, and another will come.
		}
	}
}
