package recorder

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"holdfast.dev/holdfast/activities/internal/apiretry"
	"holdfast.dev/holdfast/internal/archive"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/plandoc"
	"holdfast.dev/holdfast/internal/runlog"
	"holdfast.dev/holdfast/internal/runrecord"
)

// outboxWait is how long an attempt's documents wait out an outage of the Kubernetes API.
const outboxWait = time.Hour

// sinks are where one attempt goes.
type sinks struct {
	recorder *Recorder
	size     runrecord.Log

	kept *runlog.Writer
	// output is nil unless the worker prints logs, and segments is nil if there is no archive.
	output   *slog.Logger
	segments *segmenter
}

func (r *Recorder) openSinks(request contract.RunRequest, name string, startedAt time.Time) *sinks {
	object := request.Object
	run := runlog.Run{Object: object, Name: name, Operation: request.Operation}
	if request.ForOrphanRecord {
		run.Object.Namespace = r.options.OperatorNamespace // The object's own may be someone else's by now.
	}
	s := &sinks{recorder: r, kept: r.options.RunLogs.NewWriter(run, startedAt)}
	if r.output != nil {
		s.output = r.output.With("object", object.String(), "namespace", object.Namespace, "run", name, "operation", string(request.Operation))
	}
	if r.options.Archive != nil {
		s.segments = newSegmenter(r.spool, startedAt, func() archive.Key { return r.keyOf(request, name) })
	}
	return s
}

// keyOf returns a key that only administrators can read if the namespace cannot be told.
func (r *Recorder) keyOf(request contract.RunRequest, name string) archive.Key {
	key := archive.Key{Object: request.Object, Run: name}
	if !request.ForOrphanRecord {
		r.retry(key, "read the run's namespace", func(ctx context.Context) (err error) {
			key, err = archive.KeyFor(ctx, r.options.Cluster, request.Object, name)
			return err
		})
	}
	return key
}

func (s *sinks) line(line string) {
	s.size.Lines++
	s.size.Bytes += int64(len(line) + 1)
	s.kept.Line(line)
	if s.output != nil {
		s.output.Info(line)
	}
	if s.segments != nil {
		s.segments.line(line)
	}
}

// close makes the last writes, and closes logged once the RunLog has been tried.
func (s *sinks) close(record runrecord.Attempt, plan *plandoc.Document, logged chan<- struct{}) {
	record.Log = s.size
	var writes sync.WaitGroup
	defer writes.Wait()
	writes.Go(func() {
		defer close(logged)
		s.kept.Close(record)
	})
	if s.segments == nil {
		return
	}
	s.segments.flush()
	key, outbox := s.segments.key, s.recorder.options.Outbox
	if plan != nil {
		writes.Go(func() {
			s.recorder.retry(key, "archive the plan", func(ctx context.Context) error {
				return outbox.PutPlan(ctx, key, record.StartedAt, plan)
			})
		})
	}
	s.recorder.retry(key, "archive the attempt", func(ctx context.Context) error { return outbox.PutAttempt(ctx, key, record) })
}

// retry repeats a call through an outage, and reports its failure. what completes "Cannot ...".
func (r *Recorder) retry(key archive.Key, what string, call func(context.Context) error) {
	ctx, cancel := context.WithTimeout(context.Background(), outboxWait)
	defer cancel()
	err := apiretry.Do(ctx, r.options.Log, func() error {
		err := call(ctx)
		if errors.Is(err, archive.ErrInvalid) {
			return contract.Problemf(contract.ReasonWriteRefused, "Cannot %s: %v.", what, err)
		}
		return apiretry.OwnRefusal(what, err)
	})
	if err != nil {
		r.options.Log.Error(err, "A part of a run will be missing from the archive", "object", key.Object.String(), "run", key.Run)
	}
}
