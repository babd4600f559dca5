package snapshot

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"holdfast.dev/holdfast/internal/stored"
)

const (
	// DefaultBudgetBytes is a quarter of etcd's default quota, which must also fit the rest
	// of the cluster, and all that was deleted since the last compaction.
	DefaultBudgetBytes = 512 << 20
	// BudgetSecret tells workers, which cannot list Secrets, how much room is left.
	BudgetSecret = "holdfast-snapshot-budget"

	budgetField  = "budget.json"
	budgetFormat = 1
	// reservationLife is far longer than a Put takes from reserving room to creating the head of a shared source.
	reservationLife = time.Minute
	// budgetSteps is how finely usage is published: a change of less than one part in budgetSteps of the limit, such as a
	// run's few bytes, is not worth a write.
	budgetSteps = 1024
)

// budget is the content of BudgetSecret. The controller writes it, and workers add reservations by compare and swap.
type budget struct {
	Format int   `json:"format"`
	Limit  int64 `json:"limit"`
	Used   int64 `json:"used"`
	// Reserved has the shared sources that Used does not count yet, by name.
	Reserved map[string]reservation `json:"reserved,omitempty"`
}

type reservation struct {
	Bytes int64     `json:"bytes"`
	At    time.Time `json:"at"`
}

// reserve takes room in the budget for a shared source, unless the source exists or has a reservation. There is no
// limit until the controller has published one.
func (s *Store) reserve(ctx context.Context, shared string, size int64) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		// The budget is read before the head. A reservation is dropped only after its head exists, so in this order at least
		// one of the two is seen.
		var secret corev1.Secret
		if err := s.Client.Get(ctx, s.key(BudgetSecret), &secret); err != nil {
			return client.IgnoreNotFound(err)
		}
		if head, err := s.metadata(ctx, shared); err != nil || head != nil {
			return err
		}
		b, err := decodeBudget(&secret)
		if err != nil {
			return needsLaterRelease("The Secret "+BudgetSecret, err.Error())
		}
		if _, reserved := b.Reserved[shared]; reserved {
			return nil
		}
		taken := b.Used
		for _, r := range b.Reserved {
			taken += r.Bytes
		}
		if taken+size > b.Limit {
			return fmt.Errorf("%w: it has %d bytes, and %d of the %d (--snapshot-budget-bytes) are taken",
				ErrOverBudget, size, taken, b.Limit)
		}
		b.Reserved[shared] = reservation{Bytes: size, At: time.Now().UTC()}
		b.encode(&secret)
		return client.IgnoreNotFound(s.Client.Update(ctx, &secret))
	})
}

// PublishBudget tells workers the limit and what the tally has counted. It writes only if the budget has
// changed noticeably.
func (s *Store) PublishBudget(ctx context.Context, limit int64, tally *Tally) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		secret := corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: BudgetSecret}}
		err := s.Client.Get(ctx, s.key(BudgetSecret), &secret)
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("reading the budget of snapshots: %w", err)
		}
		missing := apierrors.IsNotFound(err)
		old, unreadable := decodeBudget(&secret) // An unreadable budget is replaced, as the tally has all it needs.

		b := budget{Limit: limit, Reserved: maps.Clone(old.Reserved)}
		maps.DeleteFunc(b.Reserved, func(name string, r reservation) bool {
			return tally.has(name) || time.Since(r.At) > reservationLife
		})
		b.Used = tally.budgeted()
		similarUse := max(b.Used-old.Used, old.Used-b.Used) <= limit/budgetSteps
		if unreadable == nil && b.Limit == old.Limit && len(b.Reserved) == len(old.Reserved) && similarUse {
			return nil
		}
		b.encode(&secret)
		if missing {
			err = s.Client.Create(ctx, &secret)
		} else {
			err = s.Client.Update(ctx, &secret)
		}
		if err != nil {
			return fmt.Errorf("writing the budget of snapshots: %w", err)
		}
		return nil
	})
}

func decodeBudget(secret *corev1.Secret) (budget, error) {
	b := budget{Reserved: map[string]reservation{}}
	err := stored.DecodeVersioned(secret.Data[budgetField], &b, &b.Format, budgetFormat)
	return b, err
}

func (b budget) encode(secret *corev1.Secret) {
	b.Format = budgetFormat
	encoded, _ := json.Marshal(b) // Nothing in it can fail to encode.
	secret.Data = map[string][]byte{budgetField: encoded}
}
