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

// Original is a state as the Kubernetes backend keeps it. Terraform goes on in further Secrets past 1 MiB, and OpenTofu fails there.
type Original struct {
	// Secret is the first. It has no UID if it is yet to be made.
	Secret *corev1.Secret
	State  []byte
}

// PartName is that of a further Secret of an original, counted from 1.
func PartName(first string, part int) string { return fmt.Sprintf("%s-part-%d", first, part) }

// NewOriginal describes one that does not exist yet, as the backend itself would make it.
func NewOriginal(namespace, name string, labels map[string]string) *Original {
	return &Original{Secret: &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: labels, Annotations: map[string]string{"encoding": "gzip"}},
	}}
}

// ReadOriginal joins the parts that there are. It returns nil if not even the first is.
func ReadOriginal(ctx context.Context, from client.Reader, namespace, name string) (*Original, error) {
	o := &Original{Secret: &corev1.Secret{}}
	if err := from.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, o.Secret); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	o.State = bytes.Clone(o.Secret.Data[originalField])
	for part := 1; len(o.State) == part*corev1.MaxSecretSize; part++ {
		var next corev1.Secret
		if err := from.Get(ctx, client.ObjectKey{Namespace: namespace, Name: PartName(name, part)}, &next); client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		o.State = append(o.State, next.Data[originalField]...)
	}
	return o, nil
}

// Write gives the original another state, and stores its first Secret as it then is. Surplus parts go last, so that a failure before that leaves the old state whole.
func (o *Original) Write(ctx context.Context, to client.Client, state []byte) (err error) {
	parts, had, first := split(state), len(split(o.State)), o.Secret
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
	if o.State, first.Data = state, map[string][]byte{originalField: parts[0]}; first.ResourceVersion == "" {
		return to.Create(ctx, first)
	}
	err = to.Update(ctx, first)
	for i := len(parts); i < had && err == nil; i++ {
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

// Whole reports whether a state is neither cut nor mixed from the parts of two.
func Whole(state []byte) bool {
	text, err := Unpack(state)
	if err == nil {
		_, err = io.Copy(io.Discard, text)
	}
	return err == nil
}

// Empty reports whether a state is known to hold no resource. An encrypted one is not.
func Empty(state []byte) bool {
	const longestEmpty = 1 << 20
	var fields struct {
		Resources     []struct{}
		EncryptedData string `json:"encrypted_data"`
	}
	text, err := Unpack(state)
	return len(state) == 0 || err == nil && json.NewDecoder(io.LimitReader(text, longestEmpty)).Decode(&fields) == nil && len(fields.Resources) == 0 && fields.EncryptedData == ""
}
