package snapshot

import (
	"crypto/rand"
	"encoding/base64"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"
	clienttesting "k8s.io/client-go/testing"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"holdfast.dev/holdfast/internal/contract"
)

var (
	testKey   = Key("a key")
	testOwner = contract.ObjectRef{Kind: "Stack", Namespace: "team", Name: "app", UID: "uid"}
)

func newStore() *Store {
	// The default tracker manages fields, which makes each write take milliseconds.
	tracker := clienttesting.NewObjectTracker(scheme.Scheme, scheme.Codecs.UniversalDecoder())
	return &Store{Client: fake.NewClientBuilder().WithObjectTracker(tracker).WithGlobalResourceVersionCounter().Build(), Namespace: "system", MaxBytes: 3 * partBytes}
}

func incompressible(size int) *Retained {
	doc := &Retained{Archive: make([]byte, size)}
	_, _ = rand.Read(doc.Archive)
	return doc
}

func secrets(t *testing.T, s *Store) []corev1.Secret {
	t.Helper()
	var list corev1.SecretList
	require.NoError(t, s.Client.List(t.Context(), &list))
	return list.Items
}

func TestLargeSnapshotIsStoredInParts(t *testing.T) {
	s, doc := newStore(), &Plan{Text: base64.StdEncoding.EncodeToString(incompressible(2 * partBytes).Archive)}
	name, err := s.Put(t.Context(), testKey, testOwner, doc)
	require.NoError(t, err)
	parts := secrets(t, s)
	require.Len(t, parts, 3)
	for _, part := range parts {
		owner, _ := OwnerOf(&part)
		assert.Equal(t, testOwner, owner)
		assert.Equal(t, name, NameOf(part.Name))
		assert.Less(t, len(part.Data[dataField]), corev1.MaxSecretSize)
	}

	require.NoError(t, s.Client.Delete(t.Context(), &parts[1]))
	var read Plan
	assert.ErrorIs(t, s.Get(t.Context(), testOwner, name, &read), ErrUnusable)

	_, err = s.Put(t.Context(), testKey, testOwner, doc)
	require.NoError(t, err, "a write that was cut short is finished by the next")
	require.NoError(t, s.Get(t.Context(), testOwner, name, &read))
	assert.Equal(t, *doc, read)
}

func TestSnapshotOverTheLimitLeavesNothing(t *testing.T) {
	s := newStore()
	_, err := s.Put(t.Context(), testKey, testOwner, incompressible(int(s.MaxBytes)))
	assert.ErrorIs(t, err, ErrTooLarge)
	assert.Empty(t, secrets(t, s))
}

func TestSnapshotServesOneOwnerAndRole(t *testing.T) {
	s, doc := newStore(), &Retained{Backend: "s3://state"}
	name, err := s.Put(t.Context(), testKey, testOwner, doc)
	require.NoError(t, err)
	namesake := testOwner
	namesake.UID = "another"
	assert.ErrorContains(t, s.Get(t.Context(), namesake, name, &Retained{}), "belongs to another object")
	assert.ErrorIs(t, s.Get(t.Context(), testOwner, name, &Inputs{}), ErrUnusable)

	theirs, err := Name(testKey, namesake, doc)
	require.NoError(t, err)
	assert.NotEqual(t, name, theirs)
	rekeyed, err := Name(Key("another key"), testOwner, doc)
	require.NoError(t, err)
	assert.NotEqual(t, name, rekeyed)
}

func TestKeyIsMadeOnceAndPutBack(t *testing.T) {
	s := newStore()
	ensure := func(known Key) Key {
		key, err := EnsureKey(t.Context(), s.Client, s.Namespace, known)
		require.NoError(t, err)
		return key
	}
	first := ensure(nil)
	assert.Equal(t, first, ensure(nil))
	require.NoError(t, s.Client.Delete(t.Context(), &secrets(t, s)[0]))
	assert.Equal(t, first, ensure(first))
	require.NoError(t, s.Client.Delete(t.Context(), &secrets(t, s)[0]))
	assert.NotEqual(t, first, ensure(nil))
}

func TestSnapshotOfALaterReleaseIsNeitherUsedNorTakenForLost(t *testing.T) {
	for name, edit := range map[string]func(*corev1.Secret){
		"format": func(secret *corev1.Secret) { secret.Annotations[formatAnnotation] = "3" },
		"field":  func(secret *corev1.Secret) { secret.Data[dataField] = Compress([]byte(`{"exclude":["a"]}`)) },
	} {
		s := newStore()
		snapshot, err := s.Put(t.Context(), testKey, testOwner, &Inputs{})
		require.NoError(t, err)
		secret := &secrets(t, s)[0]
		edit(secret)
		require.NoError(t, s.Client.Update(t.Context(), secret))

		err = s.Get(t.Context(), testOwner, snapshot, &Inputs{})
		assert.ErrorContains(t, err, "later release", name)
		assert.NotErrorIs(t, err, ErrUnusable, name)
	}
}
