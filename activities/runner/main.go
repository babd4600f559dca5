// Package runner is the process in which everything that acts on a tenant's input takes place: fetching, unpacking and
// the engine itself. Package runnerapi describes how a worker talks to it.
//
// A job takes this way, with one package for each step:
//
//	internal/setup      confines the process, and gives it its folders, variables and service account
//	internal/workspace  lays out the source
//	engine              plans, applies or destroys, as this package asks (or internal/health runs the checks)
//	internal/report     masks the progress and the result, with what internal/secrets has found, and writes them out
package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/activities/runner/internal/report"
	"holdfast.dev/holdfast/activities/runner/internal/secrets"
	"holdfast.dev/holdfast/activities/runner/internal/setup"
	"holdfast.dev/holdfast/internal/mask"
	"holdfast.dev/holdfast/internal/process"
	"holdfast.dev/holdfast/internal/runnerapi"
	"holdfast.dev/holdfast/internal/sandbox"
)

// Main is runnerapi.Command, the whole life of a runner process. It must be called on the main thread.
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

// Probe is runnerapi.ProbeCommand. It makes a private root on the working folder.
func Probe() error {
	staging, err := os.Getwd()
	if err != nil {
		return err
	}
	return sandbox.Root{Staging: staging, Read: []string{"/etc"}}.Enter()
}

func serve(engines map[string]engine.Factory) error {
	endQuickStart()

	// A dead worker closes stdout, which must not kill a run that is stopping cleanly. SIGPIPE is caught and not ignored,
	// since children would inherit that it is ignored.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	var job runnerapi.Job
	input := json.NewDecoder(os.Stdin)
	if err := input.Decode(&job); errors.Is(err, io.EOF) {
		return nil // The worker has no job for this runner after all.
	} else if err != nil {
		return fmt.Errorf("reading the job: %w", err)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	masker := mask.New()
	secrets.MaskInputs(masker, &job)
	reporter := report.New(os.Stdout, masker)
	go func() { cancel(applyUpdates(input, &job, masker)) }()

	result := execute(ctx, &job, engines, reporter)
	// The result says that nothing of this attempt can still write, so the kill comes first. The worker repeats the kill,
	// but the worker may be dead.
	if err := process.KillChildren(); err != nil {
		return err
	}
	return reporter.Finish(result)
}

// applyUpdates acts on the worker's lines until they end, and returns the cause with which to stop the job.
func applyUpdates(input *json.Decoder, job *runnerapi.Job, masker *mask.Masker) error {
	for {
		var update runnerapi.Update
		if input.Decode(&update) != nil {
			return context.Canceled
		}
		if update.Abort {
			return engine.ErrAborted
		}
		if update.Recorded != 0 {
			resume(update.Recorded)
		}
		if update.Token != "" {
			masker.Add(update.Token)
			_ = setup.WriteToken(job, update.Token) // The old token is good for a while yet, and another will come.
		}
	}
}
