package harness

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	"holdfast.dev/holdfast/internal/devenv"
)

// Stored is what Holdfast keeps in Kubernetes for one object, with its snapshots unpacked.
type Stored struct {
	Object *unstructured.Unstructured `json:"object,omitempty"`
	// Snapshots are by name, and Ledger is the ledger.
	Snapshots map[string]json.RawMessage `json:"snapshots"`
	Ledger    json.RawMessage            `json:"ledger,omitempty"`
	Orphans   []holdfastv1.OrphanRecord  `json:"orphans,omitempty"`
}

// Record saves what is stored for the object, under tests/replay/testdata, if HOLDFAST_RECORD is set.
func (w *World) Record(name, scenario string) {
	w.t.Helper()
	if os.Getenv(recordVariable) == "" {
		return
	}
	stored := Stored{Snapshots: map[string]json.RawMessage{}, Orphans: w.Orphans()}
	if object := w.blank(name); w.Client.Get(w.t.Context(), client.ObjectKeyFromObject(object), object) == nil {
		object.SetManagedFields(nil)
		stored.Object = object
	}
	for _, kept := range w.Kept(name) {
		var secret corev1.Secret
		require.NoError(w.t, w.Client.Get(w.t.Context(), client.ObjectKey{Namespace: devenv.Namespace, Name: kept}, &secret))
		if packed := secret.Data["json.gz"]; packed != nil {
			stored.Snapshots[kept] = gunzip(w.t, packed)
		} else if entries := secret.Data["ledger.json"]; entries != nil {
			stored.Ledger = entries
		}
	}
	w.save(filepath.Join("stored", scenario+".json"), withoutLocalPaths(JSON(stored).Raw))
}

const recordVariable = "HOLDFAST_RECORD"

func (w *World) save(name string, content []byte) {
	w.t.Helper()
	file := filepath.Join(Root(), "tests", "replay", "testdata", os.Getenv(recordVariable), name)
	require.NoError(w.t, os.MkdirAll(filepath.Dir(file), 0o750))
	require.NoError(w.t, os.WriteFile(file, content, 0o600))
}

// withoutLocalPaths keeps the recording machine's folders and name out of what is saved.
func withoutLocalPaths(data []byte) []byte {
	cache, _ := os.UserCacheDir()
	host, _ := os.Hostname()
	replacer := strings.NewReplacer(workDir, "/env", cmp.Or(cache, workDir), "/cache", `"`+host+`"`, `"host"`, "@"+host, "@host")
	return []byte(replacer.Replace(string(data)))
}

func gunzip(tb testing.TB, packed []byte) []byte {
	tb.Helper()
	zip, err := gzip.NewReader(bytes.NewReader(packed))
	require.NoError(tb, err)
	plain, err := io.ReadAll(zip)
	require.NoError(tb, err)
	return plain
}
