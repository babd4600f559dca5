// Package sealed encrypts data under a key that is kept as the output of a state. OpenTofu encrypts only states and plans,
// so that is how a module's keys come to guard anything else.
package sealed

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/json"
	"fmt"

	"holdfast.dev/holdfast/internal/snapshot"
)

const (
	keyBytes = 32
	// maxOpened bounds what sealed data may unpack to.
	maxOpened = 1 << 30
)

// Key seals and opens data.
type Key struct{ aead cipher.AEAD }

// NewKey returns a random key, and a state in clear that has it.
func NewKey() (key *Key, state []byte, err error) {
	secret := make([]byte, keyBytes)
	_, _ = rand.Read(secret)           // It never fails.
	encoded, _ := json.Marshal(secret) // Bytes always encode.
	state = fmt.Appendf(nil, `{"version": 4, "serial": 1, "lineage": "key", "outputs": {"key": {"type": "string", "value": %s}}}`, encoded)
	key, err = KeyIn(state)
	return key, state, err
}

// KeyIn returns the key in a state that NewKey has made.
func KeyIn(state []byte) (*Key, error) {
	var read struct {
		Outputs map[string]struct {
			Value []byte `json:"value"`
		} `json:"outputs"`
	}
	if err := json.Unmarshal(state, &read); err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(read.Outputs["key"].Value)
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return &Key{aead}, err
}

// Seal compresses the data, which cannot be done afterwards, and encrypts it.
func (k *Key) Seal(data []byte) []byte { return k.aead.Seal(nil, nil, snapshot.Compress(data), nil) }

// Open undoes Seal.
func (k *Key) Open(data []byte) ([]byte, error) {
	packed, err := k.aead.Open(nil, nil, data, nil)
	if err != nil {
		return nil, err
	}
	return snapshot.Decompress(packed, maxOpened)
}
