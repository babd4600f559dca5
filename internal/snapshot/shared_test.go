package snapshot

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/source/fetch"
)

func sibling(n int) contract.ObjectRef {
	owner := testOwner
	owner.Name, owner.UID = fmt.Sprint("app-", n), fmt.Sprint("uid-", n)
	return owner
}

func mustPut(t *testing.T, s *Store, owner contract.ObjectRef, doc Document) string {
	t.Helper()
	name, err := s.Put(t.Context(), testKey, owner, doc)
	require.NoError(t, err)
	return name
}

func assertOpens(t *testing.T, s *Store, owner contract.ObjectRef, name string, want *Retained) {
	t.Helper()
	var read Retained
	require.NoError(t, s.Get(t.Context(), owner, name, &read))
	assert.True(t, assert.ObjectsAreEqual(*want, read), "%s differs from what was put", name)
}

func dataBytes(t *testing.T, s *Store) (total int) {
	t.Helper()
	for _, secret := range secrets(t, s) {
		for _, value := range secret.Data {
			total += len(value)
		}
	}
	return total
}

// watched returns the same store with a hook before each call to the API, which fails the call by returning an error.
func watched(s *Store, hook func(write bool, object client.Object) error) *Store {
	guard := func(write bool, object client.Object, call func() error) error {
		if err := hook(write, object); err != nil {
			return err
		}
		return call()
	}
	other := *s
	other.Client = interceptor.NewClient(s.Client.(client.WithWatch), interceptor.Funcs{
		Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, o client.Object, options ...client.GetOption) error {
			return guard(false, o, func() error { return c.Get(ctx, key, o, options...) })
		},
		List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
			return guard(false, nil, func() error { return c.List(ctx, list, options...) })
		},
		Create: func(ctx context.Context, c client.WithWatch, o client.Object, options ...client.CreateOption) error {
			return guard(true, o, func() error { return c.Create(ctx, o, options...) })
		},
		Update: func(ctx context.Context, c client.WithWatch, o client.Object, options ...client.UpdateOption) error {
			return guard(true, o, func() error { return c.Update(ctx, o, options...) })
		},
		Delete: func(ctx context.Context, c client.WithWatch, o client.Object, options ...client.DeleteOption) error {
			return guard(true, o, func() error { return c.Delete(ctx, o, options...) })
		},
	})
	return &other
}

var errStopped = errors.New("stopped")

// stoppingAfter returns the same store in a process that dies after n writes.
func stoppingAfter(s *Store, n int) *Store {
	return watched(s, func(write bool, _ client.Object) error {
		if write {
			n--
		}
		if n < 0 {
			return errStopped
		}
		return nil
	})
}

// abandon leaves a shared source that no snapshot names, and returns its name.
func abandon(t *testing.T, s *Store, doc *Retained) string {
	t.Helper()
	own, err := s.metadata(t.Context(), mustPut(t, s, sibling(0), doc))
	require.NoError(t, err)
	require.NoError(t, s.delete(t.Context(), own.GetName()))
	return SharedSourceOf(own)
}

// putAs010 stores a document as release 0.1.0 did.
func putAs010(t *testing.T, s *Store, doc Document) string {
	t.Helper()
	name, plain, err := encode(testKey, testOwner, doc)
	require.NoError(t, err)
	meta := OwnedBy(testOwner, s.Namespace, name)
	meta.Annotations["holdfast.dev/format"], meta.Annotations["holdfast.dev/parts"] = "1", "1"
	require.NoError(t, s.Client.Create(t.Context(), &corev1.Secret{ObjectMeta: meta, Data: map[string][]byte{"json.gz": Compress(plain)}}))
	return name
}

func TestANamespaceKeepsOneCopyOfASource(t *testing.T) {
	const size = partBytes + 1000
	uploaded, files := 0, incompressible(size).Archive
	s := watched(newStore(), func(write bool, object client.Object) error {
		if secret, ok := object.(*corev1.Secret); ok && write {
			uploaded += len(secret.Data[dataField]) + len(secret.Data[filesField])
		}
		return nil
	})
	for n := range 5 {
		retained, kept := &Retained{Archive: files, Backend: fmt.Sprint("s3://", n)}, &Source{Location: fetch.Location{Archive: files}, TriggerPaths: []string{"a"}}
		assertOpens(t, s, sibling(n), mustPut(t, s, sibling(n), retained), retained)

		name := mustPut(t, s, sibling(n), kept)
		computed, err := Name(testKey, sibling(n), kept)
		require.NoError(t, err)
		assert.Equal(t, computed, name)
		var read Source
		require.NoError(t, s.Get(t.Context(), sibling(n), name, &read))
		assert.True(t, assert.ObjectsAreEqual(*kept, read))
	}
	assert.InDelta(t, size, dataBytes(t, s), 2000)
	assert.InDelta(t, size, uploaded, 2000)
}

func TestASharedSourceServesOneNamespace(t *testing.T) {
	s, doc, stranger := newStore(), incompressible(2*maxInlineBytes), sibling(1)
	stranger.Namespace = "other"
	ours, err := s.metadata(t.Context(), mustPut(t, s, testOwner, doc))
	require.NoError(t, err)
	var theirs corev1.Secret
	require.NoError(t, s.Client.Get(t.Context(), s.key(mustPut(t, s, stranger, doc)), &theirs))
	require.NotEqual(t, SharedSourceOf(ours), SharedSourceOf(&theirs))
	assert.Equal(t, "2", theirs.Annotations[formatAnnotation], "release 0.1.0 must not read it as a source with no files")

	theirs.Labels[sharesLabel] = SharedSourceOf(ours)
	require.NoError(t, s.Client.Update(t.Context(), &theirs))
	assert.ErrorContains(t, s.Get(t.Context(), stranger, theirs.Name, &Retained{}), "belongs to another namespace")
}

func TestAnArchiveThat010StoredStaysAsItIs(t *testing.T) {
	for _, derived := range []bool{false, true} {
		s, doc := newStore(), incompressible(2*maxInlineBytes)
		s.Derived = derived
		name := putAs010(t, s, doc)
		assert.Equal(t, name, mustPut(t, s, testOwner, doc))
		assert.Len(t, secrets(t, s), 1)
		assertOpens(t, s, testOwner, name, doc)
	}
}

func TestPuttingADerivedSourceAgainWritesNothing(t *testing.T) {
	s, doc := newStore(), &Source{Location: fetch.Location{Archive: incompressible(2 * maxInlineBytes).Archive}}
	s.Derived = true
	assert.Equal(t, mustPut(t, s, testOwner, doc), mustPut(t, stoppingAfter(s, 0), testOwner, doc))
}

func TestPutMayStopAfterAnyWrite(t *testing.T) {
	doc := incompressible(partBytes + 1000)
	name, err := Name(testKey, testOwner, doc)
	require.NoError(t, err)
	// The reservation, the owner's snapshot, the head and two parts.
	for writes := range 5 {
		for _, retried := range []bool{true, false} {
			s := newStore()
			require.NoError(t, s.PublishBudget(t.Context(), 2*partBytes, NewTally()))
			_, err := stoppingAfter(s, writes).Put(t.Context(), testKey, testOwner, doc)
			require.ErrorIs(t, err, errStopped, writes)
			assert.ErrorIs(t, s.Get(t.Context(), testOwner, name, &Retained{}), ErrUnusable)

			if retried {
				require.NoError(t, s.SweepShared(t.Context(), s.Client, 0))
				assertOpens(t, s, testOwner, mustPut(t, s, testOwner, doc), doc)
				assert.InDelta(t, len(doc.Archive), dataBytes(t, s), 1000)
			} else {
				require.NoError(t, errors.Join(s.delete(t.Context(), name), s.delete(t.Context(), BudgetSecret), s.SweepShared(t.Context(), s.Client, 0)))
				assert.Empty(t, secrets(t, s), writes)
			}
		}
	}
}

func TestCollectionMayStopAfterAnyWrite(t *testing.T) {
	doc := incompressible(partBytes + 1000)
	// The mark for deletion, the head and two parts.
	for writes := range 4 {
		for _, wantedAgain := range []bool{true, false} {
			s := newStore()
			require.ErrorIs(t, stoppingAfter(s, writes).CollectShared(t.Context(), abandon(t, s, doc)), errStopped)
			if !wantedAgain {
				require.NoError(t, s.SweepShared(t.Context(), s.Client, 0))
				assert.Empty(t, secrets(t, s), writes)
				continue
			}
			name := mustPut(t, s, testOwner, doc)
			require.NoError(t, s.SweepShared(t.Context(), s.Client, 0))
			assertOpens(t, s, testOwner, name, doc)
			assert.InDelta(t, len(doc.Archive), dataBytes(t, s), 1000)
		}
	}
}

// The two sides' first calls to the API are made in every order: each bit of the schedule says whose turn it is.
func TestCollectionNeverTakesWhatAConcurrentPutStores(t *testing.T) {
	const turns = 9
	s, doc := newStore(), incompressible(maxInlineBytes+1)
	for schedule := range 1 << turns {
		shared := abandon(t, s, doc)
		var name string
		sides := [2]func() (bool, bool){}
		for i, side := range []func(*Store){
			func(s *Store) { name = mustPut(t, s, testOwner, doc) },
			func(s *Store) { require.NoError(t, s.CollectShared(t.Context(), shared)) },
		} {
			sides[i], _ = iter.Pull(func(yield func(bool) bool) {
				side(watched(s, func(bool, client.Object) error {
					yield(true)
					return nil
				}))
			})
			sides[i]()
		}
		for turn := range turns {
			sides[schedule>>turn&1]()
		}
		for _, step := range sides {
			for _, more := step(); more; _, more = step() { //nolint:revive // It runs the side to its end.
			}
		}
		require.NoError(t, s.Get(t.Context(), testOwner, name, &Retained{}), "schedule %b", schedule)
		require.NoError(t, s.delete(t.Context(), name))
	}
}

func TestSweepSparesASourceThatMayBeWaitingForItsRestore(t *testing.T) {
	s := watched(newStore(), func(write bool, object client.Object) error {
		if write && strings.HasPrefix(object.GetName(), sharedPrefix) {
			object.SetCreationTimestamp(metav1.Now())
		}
		return nil
	})
	abandon(t, s, incompressible(2*maxInlineBytes))
	require.NoError(t, s.SweepShared(t.Context(), s.Client, time.Hour))
	assert.Len(t, secrets(t, s), 2)
}
