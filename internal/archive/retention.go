package archive

import (
	"context"
	"path"
	"regexp"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// unfinished matches the end of a file that a writer in a folder has left when it died.
var unfinished = regexp.MustCompile(`\.[0-9a-f]+\.tmp$`)

// Expire deletes the runs of each day (in UTC) that ended before the time, and returns how many. It lists only those
// days, leaves every key that is not of the archive's own layout, and is safe to stop after any request.
func (s *Store) Expire(ctx context.Context, before time.Time) (runs int, err error) {
	for _, root := range []string{runsRoot, plansRoot, logsRoot, droppedRoot} {
		days, err := s.names(ctx, root, "")
		if err != nil {
			return runs, err
		}
		for _, name := range days {
			if day, err := time.Parse(dayLayout+"/", name); err != nil || day.AddDate(0, 0, 1).After(before) {
				continue
			}
			n, err := s.deleteDay(ctx, root+name)
			if runs += n; err != nil {
				return runs, err
			}
		}
	}
	return runs, nil
}

func (s *Store) deleteDay(ctx context.Context, folder string) (runs int, err error) {
	for page, err := range s.pages(ctx, folder, "") {
		if err != nil {
			return runs, err
		}
		deletions, ctx := errgroup.WithContext(ctx)
		deletions.SetLimit(parallelism)
		var records int
		for _, object := range page {
			id, own := idOfKey(unfinished.ReplaceAllString(object.Key, ""))
			if !own {
				continue
			}
			keys := []string{object.Key}
			if path.Base(object.Key) == runFile {
				keys = slices.Concat(id.indexKeys(), keys) // Only the record leads to these, so it goes last.
				records++
			}
			deletions.Go(func() error {
				for _, key := range keys {
					if err := s.delete(ctx, key); err != nil {
						return err
					}
				}
				return nil
			})
		}
		if err := deletions.Wait(); err != nil {
			return runs, err
		}
		runs += records
	}
	return runs, nil
}
