// Package outputsecret is the format of the Secret that has a stack's outputs. The controller writes it, and other
// stacks and the read model read it.
package outputsecret

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"holdfast.dev/holdfast/internal/snapshot"
)

const (
	// plainAnnotation lists the keys whose values are not secret, and then a digest of those values.
	// The digest voids the list in a copy of the Secret whose values someone has replaced.
	plainAnnotation = "holdfast.dev/plain-keys"
	// maxPlainList leaves room for the Secret's other annotations. The keys of a longer list stay secret.
	maxPlainList = 64 << 10
	// renamedAnnotation maps each key that the spec chose to its output, as JSON. A reader cannot take that from the spec,
	// which a rollout may be holding back.
	renamedAnnotation = "holdfast.dev/renamed-keys"
)

var unsafeInKey = regexp.MustCompile(`[^-._a-zA-Z0-9]`)

// Key spells an output's name as a key of a Secret.
func Key(output string) string { return unsafeInKey.ReplaceAllString(output, "_") }

// MarkPlain says which keys of a Secret contain plain outputs, so that a stack which reads them need not mask them.
func MarkPlain(secret *corev1.Secret, keys []string) {
	delete(secret.Annotations, plainAnnotation)
	mark := plainMark(secret, slices.Sorted(slices.Values(keys)))
	if len(keys) > 0 && len(mark) <= maxPlainList {
		metav1.SetMetaDataAnnotation(&secret.ObjectMeta, plainAnnotation, mark)
	}
}

// plainMark returns the value of plainAnnotation for the keys.
func plainMark(secret *corev1.Secret, keys []string) string {
	digest := sha256.New()
	for _, key := range keys {
		_, _ = fmt.Fprintf(digest, "%q", secret.Data[key]) // It never fails.
	}
	return fmt.Sprintf("%s %.8x", strings.Join(keys, ","), digest.Sum(nil))
}

// PlainKeys returns the keys that MarkPlain marked, or none if their values have changed since.
func PlainKeys(secret *corev1.Secret) map[string]bool {
	mark := secret.Annotations[plainAnnotation]
	list, _, _ := strings.Cut(mark, " ")
	plain := map[string]bool{}
	if keys := strings.Split(list, ","); mark == plainMark(secret, keys) {
		for _, key := range keys {
			plain[key] = true
		}
	}
	return plain
}

// MarkRenamed says which output each key has, for the keys that differ from their outputs' names.
func MarkRenamed(secret *corev1.Secret, outputOfKey map[string]string) {
	delete(secret.Annotations, renamedAnnotation)
	if len(outputOfKey) > 0 {
		encoded, _ := json.Marshal(outputOfKey) // Strings always encode.
		metav1.SetMetaDataAnnotation(&secret.ObjectMeta, renamedAnnotation, string(encoded))
	}
}

// Entry is one output in a Secret.
type Entry struct {
	// Text is a string as it is, and anything else as JSON.
	Text string
	// Typed says that the engine gave a type other than string.
	Typed bool
	// Plain says that no part of the value is secret.
	Plain bool
}

// Read returns the outputs in a Secret by their names, which may be spelt as keys.
func Read(secret *corev1.Secret) (map[string]Entry, error) {
	var outputOfKey map[string]string
	if encoded, renamed := secret.Annotations[renamedAnnotation]; renamed {
		if err := json.Unmarshal([]byte(encoded), &outputOfKey); err != nil {
			return nil, fmt.Errorf("the annotation %s of the Secret %s is damaged: %w", renamedAnnotation, secret.Name, err)
		}
	}
	has := func(key string) bool { _, found := secret.Data[key]; return found }
	plain, entries := PlainKeys(secret), map[string]Entry{}
	for key, value := range secret.Data {
		if typed, isType := strings.CutSuffix(key, snapshot.TypeSuffix); isType && has(typed) {
			continue
		}
		name, renamed := outputOfKey[key]
		if !renamed {
			name = key
		}
		entries[name] = Entry{Text: string(value), Typed: has(key + snapshot.TypeSuffix), Plain: plain[key]}
	}
	return entries, nil
}
