package refs

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// plainAnnotation lists the keys of an outputs Secret whose values are not secret, and then a digest of those values.
	// The digest voids the list in a copy of the Secret whose values someone has replaced.
	plainAnnotation = "holdfast.dev/plain-keys"
	// maxPlainList leaves room for the Secret's other annotations. The keys of a longer list stay secret.
	maxPlainList = 64 << 10
)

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

// plainKeys returns the keys that MarkPlain marked, or none if their values have changed since.
func plainKeys(secret *corev1.Secret) map[string]bool {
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

// PlainValues lists the values that the reader has taken from Secrets only under keys marked plain.
func (r *Reader) PlainValues() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.isSecret)), func(value string) bool { return r.isSecret[value] })
}
