package statecopy

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"holdfast.dev/holdfast/internal/snapshot"
)

// originalField is the key under which the Kubernetes backend has a state.
const originalField = "tfstate"

// Original is a state as the Kubernetes backend keeps it. Terraform continues a state of over 1 MiB in further
// Secrets; OpenTofu fails at that size.
type Original struct {
	// Secret is the first of the Secrets. It has no UID if it does not exist yet.
	Secret *corev1.Secret
	State  []byte
}

// PartName returns the name of a further Secret of an original, counted from 1.
func PartName(first string, part int) string { return fmt.Sprintf("%s-part-%d", first, part) }

// NewOriginal describes an original that does not exist yet, as the backend itself would make it.
func NewOriginal(namespace, name string, labels map[string]string) *Original {
	return &Original{Secret: &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: labels, Annotations: map[string]string{"encoding": "gzip"}},
	}}
}

// ReadOriginal reads an original and joins those of its parts that exist. It returns nil if there is no first Secret.
func ReadOriginal(ctx context.Context, from client.Reader, namespace, name string) (*Original, error) {
	o := &Original{Secret: &corev1.Secret{}}
	if err := from.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, o.Secret); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	o.State = bytes.Clone(o.Secret.Data[originalField])
	for part := 1; len(o.State) == part*corev1.MaxSecretSize; part++ {
		var next corev1.Secret
		key := client.ObjectKey{Namespace: namespace, Name: PartName(name, part)}
		if err := from.Get(ctx, key, &next); client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		o.State = append(o.State, next.Data[originalField]...)
	}
	return o, nil
}

// Write replaces the original's state, and stores o.Secret with whatever metadata it now has. Surplus parts are
// deleted last, so that a failure before then leaves the old state whole.
func (o *Original) Write(ctx context.Context, to client.Client, state []byte) (err error) {
	first := o.Secret
	parts := split(state)
	oldParts := len(split(o.State))
	part := func(i int) *corev1.Secret {
		return NewOriginal(first.Namespace, PartName(first.Name, i), first.Labels).Secret
	}
	for i := 1; i < len(parts) && err == nil; i++ {
		further := part(i)
		_, err = controllerutil.CreateOrUpdate(ctx, to, further, func() error {
			further.Data = map[string][]byte{originalField: parts[i]}
			return nil
		})
	}
	if err != nil {
		return err
	}
	o.State = state
	first.Data = map[string][]byte{originalField: parts[0]}
	if first.ResourceVersion == "" {
		return to.Create(ctx, first)
	}
	err = to.Update(ctx, first)
	for i := len(parts); i < oldParts && err == nil; i++ {
		err = client.IgnoreNotFound(to.Delete(ctx, part(i)))
	}
	return err
}

// maxStateBytes bounds what a tenant's Secret can make the controller unpack.
const maxStateBytes = 512 << 20

// Unpack returns a reader of a state's JSON.
func Unpack(state []byte) (io.Reader, error) {
	return snapshot.Decompressor(state, maxStateBytes)
}

// Intact reports whether a state is neither truncated nor mixed from the parts of two states. The gzip checksum tells.
func Intact(state []byte) bool {
	text, err := Unpack(state)
	if err == nil {
		_, err = io.Copy(io.Discard, text)
	}
	return err == nil
}

// Empty reports whether a state is known to contain no resource. An encrypted state never is.
func Empty(state []byte) bool {
	const longestEmpty = 1 << 20
	var fields struct {
		Resources     []struct{}
		EncryptedData string `json:"encrypted_data"`
	}
	if len(state) == 0 {
		return true
	}
	text, err := Unpack(state)
	if err != nil || json.NewDecoder(io.LimitReader(text, longestEmpty)).Decode(&fields) != nil {
		return false
	}
	return len(fields.Resources) == 0 && fields.EncryptedData == ""
}
