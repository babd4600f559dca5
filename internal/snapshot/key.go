package snapshot

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// KeySecret is the Secret that contains the digest key.
	KeySecret = "holdfast-digest-key"
	keyField  = "key"
	keyBytes  = 32
)

// Key makes digests that reveal nothing of what they cover, even where that is
// a short password.
type Key []byte

// Digest returns the keyed digest of the parts, in order.
func (k Key) Digest(parts ...[]byte) string {
	mac := hmac.New(sha256.New, k)
	for _, part := range parts {
		mac.Write(binary.BigEndian.AppendUint64(nil, uint64(len(part))))
		mac.Write(part)
	}
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

// ID identifies the key without revealing it.
func (k Key) ID() string { return k.Digest([]byte("id"))[:8] }

// LoadKey reads the digest key.
func LoadKey(ctx context.Context, c client.Reader, namespace string) (Key, error) {
	var secret corev1.Secret
	if err := c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: KeySecret}, &secret); err != nil {
		return nil, fmt.Errorf("reading the digest key: %w", err)
	}
	if len(secret.Data[keyField]) < keyBytes {
		return nil, fmt.Errorf("the Secret %s/%s has no usable %q; restore it, or delete it to have a new key made",
			namespace, KeySecret, keyField)
	}
	return secret.Data[keyField], nil
}

// EnsureKey returns the stored digest key. If there is none it stores known, or
// a new key if that is nil.
func EnsureKey(ctx context.Context, c client.Client, namespace string, known Key) (Key, error) {
	key, err := LoadKey(ctx, c, namespace)
	if err == nil || client.IgnoreNotFound(err) != nil {
		return key, err
	}
	if known == nil {
		known = make(Key, keyBytes)
		_, _ = rand.Read(known) // It never fails.
	}
	err = c.Create(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: KeySecret},
		Immutable:  new(true),
		Data:       map[string][]byte{keyField: known},
	})
	if client.IgnoreAlreadyExists(err) != nil {
		return nil, fmt.Errorf("creating the digest key: %w", err)
	}
	return LoadKey(ctx, c, namespace)
}
