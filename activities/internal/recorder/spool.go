package recorder

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/go-logr/logr"

	"holdfast.dev/holdfast/internal/archive"
)

const (
	// maxSpoolBytes bounds the spool's share of the worker's disk. No file counts for less than a block.
	maxSpoolBytes = 512 << 20
	blockBytes    = 4 << 10

	// The pause after a failed upload doubles from the first to the last.
	firstPause, lastPause = time.Second, 30 * time.Second
)

// spooled is the content of one file of the spool.
type spooled struct {
	Key     archive.Key `json:"key"`
	Attempt time.Time   `json:"attempt"`
	First   int         `json:"first"`
	Lines   int         `json:"lines"`
	Data    []byte      `json:"data"`
}

// spool keeps segments on the disk until the archive has taken them. A segment that finds no room is dropped, and a reader
// of the archive shows its lines as lost.
type spool struct {
	dir      string
	store    *archive.Store
	log      logr.Logger
	maxBytes int64
	added    chan struct{}

	mu sync.Mutex
	// files are in the order of their uploads. The first stays until its upload has ended.
	files []spoolFile
	bytes int64
	// dropping says that the last segment was dropped, and that this has been reported.
	dropping bool
}

type spoolFile struct {
	path  string
	bytes int64
}

func openSpool(dir string, store *archive.Store, log logr.Logger) (*spool, error) {
	s := &spool{dir: dir, store: store, log: log, maxBytes: maxSpoolBytes, added: make(chan struct{}, 1)}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("making the folder for logs: %w", err)
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, fmt.Errorf("reading the folder for logs: %w", err)
	}
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			s.push(spoolFile{filepath.Join(dir, entry.Name()), max(info.Size(), blockBytes)})
		}
	}
	return s, nil
}

// push needs s.mu.
func (s *spool) push(file spoolFile) {
	s.files, s.bytes = append(s.files, file), s.bytes+file.bytes
}

func (s *spool) add(segment spooled) {
	content, err := json.Marshal(segment)
	file := spoolFile{bytes: max(int64(len(content)), blockBytes)}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil && s.bytes+file.bytes > s.maxBytes {
		err = fmt.Errorf("%d MiB of logs are waiting for the archive", s.bytes>>20)
	}
	if err == nil {
		file.path, err = s.write(content)
	}
	if err != nil && !s.dropping {
		s.log.Error(err, "Logs are being lost to the archive", "object", segment.Key.Object.String(), "run", segment.Key.Run)
	}
	if s.dropping = err != nil; s.dropping {
		return
	}
	s.push(file)
	select {
	case s.added <- struct{}{}:
	default:
	}
}

// write makes a file whose name sorts after those before it. One that a crash cuts short does not decode.
func (s *spool) write(content []byte) (path string, _ error) {
	file, err := os.CreateTemp(s.dir, fmt.Sprintf("%016x-*.json", time.Now().UnixNano()))
	if err != nil {
		return "", err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Close()); err != nil {
		return "", errors.Join(err, os.Remove(file.Name()))
	}
	return file.Name(), nil
}

func (s *spool) empty() bool {
	_, found := s.first()
	return !found
}

func (s *spool) first() (file spoolFile, found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.files) == 0 {
		return spoolFile{}, false
	}
	return s.files[0], true
}

// shift takes the first file out. One that is to be tried again goes to the end, so that it holds up no other.
func (s *spool) shift(again bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	file := s.files[0]
	s.files, s.bytes = s.files[1:], s.bytes-file.bytes
	if again {
		s.push(file)
	}
}

// upload empties the spool whenever it has a file, until ctx ends. The store reports its own failures.
func (s *spool) upload(ctx context.Context) {
	for pause := firstPause; ctx.Err() == nil; {
		file, found := s.first()
		if !found {
			select {
			case <-s.added:
			case <-ctx.Done():
			}
			continue
		}
		done := s.put(ctx, file.path)
		if s.shift(!done); done {
			pause = firstPause
			continue
		}
		select {
		case <-time.After(pause):
			pause = min(2*pause, lastPause)
		case <-ctx.Done():
		}
	}
}

// put removes the file unless it is worth another try.
func (s *spool) put(ctx context.Context, path string) (done bool) {
	var f spooled
	content, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(content, &f)
	}
	if err == nil {
		err = s.store.PutLog(ctx, f.Key, archive.Segment{Attempt: f.Attempt, First: f.First, Lines: f.Lines, Data: f.Data})
		if err != nil && !errors.Is(err, archive.ErrInvalid) {
			return false
		}
	}
	if err := errors.Join(err, os.RemoveAll(path)); err != nil {
		s.log.Error(err, "Cannot archive a part of a log", "file", path)
	}
	return true
}
