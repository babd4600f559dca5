// Package archive tests the archive's store on a folder and on moto's S3.
package archive

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"gocloud.dev/blob"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"holdfast.dev/holdfast/internal/archive"
	"holdfast.dev/holdfast/internal/archive/address"
	"holdfast.dev/holdfast/internal/archive/buckets/s3bucket"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/runrecord"
	"holdfast.dev/holdfast/internal/snapshot"
	"holdfast.dev/holdfast/tests/harness"
)

var noon = time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC)

type rig struct {
	*archive.Store

	t      *testing.T
	outbox *archive.Outbox
	// raw reaches the bucket past the store.
	raw *blob.Bucket
	now time.Time
}

func newRig(t *testing.T, store *archive.Store) *rig {
	raw, err := store.Open(t.Context())
	require.NoError(t, err)
	r := &rig{Store: store, t: t, raw: raw, now: noon, outbox: &archive.Outbox{Client: fake.NewClientBuilder().Build(), Namespace: "operator"}}
	store.Now = func() time.Time { return r.now }
	return r
}

// useOnly keeps the AWS SDK of this process to one endpoint, and from the user's own files.
func useOnly(t *testing.T, endpoint string) {
	absent := filepath.Join(t.TempDir(), "absent")
	for _, pair := range append((&harness.Moto{URL: endpoint}).Environ(),
		"AWS_CONFIG_FILE="+absent, "AWS_SHARED_CREDENTIALS_FILE="+absent, "AWS_PROFILE=", "AWS_SESSION_TOKEN=") {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
}

func inS3(t *testing.T, flags address.Flags) *archive.Store {
	at, err := flags.Parse()
	require.NoError(t, err)
	return &archive.Store{Open: func(ctx context.Context) (*blob.Bucket, error) { return s3bucket.Open(ctx, at) }}
}

func writeFiles(t *testing.T, dir string, files map[string]string) {
	for name, content := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
}

// key takes the object as "kind/namespace/name".
func key(object, namespaceUID string, start time.Time) archive.Key {
	parts := strings.Split(object, "/")
	return archive.Key{
		Object:       contract.ObjectRef{Kind: parts[0], Namespace: parts[1], Name: parts[2], UID: fmt.Sprint("uid-", start.Unix())},
		NamespaceUID: namespaceUID,
		Run:          fmt.Sprintf("%s-%x", contract.Shorten(parts[2], 240), start.UnixMilli()),
	}
}

func (r *rig) entries() []corev1.Secret {
	var secrets corev1.SecretList
	require.NoError(r.t, r.outbox.Client.List(r.t.Context(), &secrets))
	return secrets.Items
}

// deliver takes the result of a Put, and empties the outbox.
func (r *rig) deliver(err error) {
	r.t.Helper()
	require.NoError(r.t, err)
	for _, entry := range r.entries() {
		require.NoError(r.t, r.Deliver(r.t.Context(), &entry))
		require.NoError(r.t, r.outbox.Client.Delete(r.t.Context(), &entry))
	}
}

func (r *rig) record(k archive.Key, run contract.Run) archive.Key {
	r.t.Helper()
	r.deliver(r.outbox.PutRun(r.t.Context(), k, runrecord.Run{Run: run}))
	return k
}

func (r *rig) attempt(k archive.Key, start time.Time, log runrecord.Log) {
	r.t.Helper()
	r.deliver(r.outbox.PutAttempt(r.t.Context(), k, runrecord.Attempt{StartedAt: start, EndedAt: noon, Outcome: contract.Succeeded, Log: log}))
}

// segment takes one letter for each line.
func (r *rig) segment(k archive.Key, attempt time.Time, first int, letters string) {
	r.t.Helper()
	segment := archive.Segment{Attempt: attempt, First: first, Lines: len(letters), Data: snapshot.Compress([]byte(letters))}
	require.NoError(r.t, r.PutLog(r.t.Context(), k, segment))
}

// log returns the pages of a log, with each gap as its kind and its size.
func (r *rig) log(k archive.Key, maxBytes int64) (pages []string) {
	r.t.Helper()
	for cursor := ""; len(pages) == 0 || cursor != ""; {
		page, err := r.Log(r.t.Context(), k, cursor, maxBytes)
		require.NoError(r.t, err)
		var text string
		for _, segment := range page.Segments {
			if segment.Gap != "" {
				text += fmt.Sprintf("[%s %d]", segment.Gap, segment.Lines)
				continue
			}
			plain, err := snapshot.Decompress(segment.Data, 1<<20)
			require.NoError(r.t, err)
			text += string(plain)
		}
		pages, cursor = append(pages, text), page.Next
	}
	return pages
}

// list follows all pages.
func (r *rig) list(q archive.Query) (keys []archive.Key) {
	r.t.Helper()
	for {
		page, err := r.List(r.t.Context(), q)
		require.NoError(r.t, err)
		require.Empty(r.t, page.Unreadable)
		for _, run := range page.Runs {
			keys = append(keys, run.Key)
		}
		if q.Cursor = page.Next; q.Cursor == "" {
			return keys
		}
		require.Len(r.t, page.Runs, q.Limit)
	}
}

func (r *rig) keys(prefix string) (keys []string) {
	r.t.Helper()
	objects, _, err := r.raw.ListPage(r.t.Context(), blob.FirstPageToken, 1000, &blob.ListOptions{Prefix: prefix})
	require.NoError(r.t, err)
	for _, object := range objects {
		keys = append(keys, object.Key)
	}
	return keys
}

func (r *rig) write(key string, data []byte) {
	r.t.Helper()
	require.NoError(r.t, r.raw.WriteAll(r.t.Context(), key, data, nil))
}
