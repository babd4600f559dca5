package archive

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// DroppedDay is a day, in UTC, of whose runs a full outbox has dropped records.
type DroppedDay struct{ Day time.Time }

// String is a sentence for tenants.
func (d DroppedDay) String() string {
	return fmt.Sprintf("Runs that began on %s may be missing or incomplete, as the archive was down and its outbox was full.",
		d.Day.Format(dayLayout))
}

// droppedDays returns those of the scope's namespaces, from the day of since to that of until, newest first. A zero time
// is no limit.
func (s *Store) droppedDays(ctx context.Context, scope Scope, since, until time.Time) (found []DroppedDay, err error) {
	folders, err := s.names(ctx, droppedRoot, "")
	if err != nil {
		return nil, err
	}
	for _, folder := range slices.Backward(folders) {
		day, err := time.Parse(dayLayout+"/", folder)
		if err != nil || !day.AddDate(0, 0, 1).After(since) || !until.IsZero() && day.After(until) {
			continue
		}
		marks, err := s.names(ctx, droppedRoot+folder, scope.Namespace)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(marks, func(mark string) bool {
			tenant, ok := parseDroppedKey(droppedRoot + folder + mark)
			return ok && scope.includesTenant(tenant.namespace, tenant.namespaceUID)
		}) {
			found = append(found, DroppedDay{day})
		}
	}
	return found, nil
}
