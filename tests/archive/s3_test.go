package archive

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/archive"
	"holdfast.dev/holdfast/internal/archive/address"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/tests/harness"
)

// front stands before moto, which checks no credentials and never fails.
type front struct {
	mu       sync.Mutex
	requests []string
	signers  []string
	instead  http.HandlerFunc
}

func (f *front) take() (requests, signers []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	requests, signers, f.requests, f.signers = f.requests, f.signers, nil, nil
	return requests, signers
}

func (f *front) answer(instead http.HandlerFunc) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.instead = instead
}

func TestThroughAFront(t *testing.T) {
	moto := harness.StartMoto(t)
	useOnly(t, moto.URL)
	target, err := url.Parse(moto.URL)
	require.NoError(t, err)
	f := &front{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		_, credential, _ := strings.Cut(request.Header.Get("Authorization"), "Credential=")
		f.mu.Lock()
		f.requests, f.signers = append(f.requests, request.Method), append(f.signers, strings.Split(credential, "/")[0])
		handler := f.instead
		f.mu.Unlock()
		if handler == nil {
			handler = httputil.NewSingleHostReverseProxy(target).ServeHTTP
		}
		handler(w, request)
	}))
	defer server.Close()
	bucket := strings.Replace(moto.Bucket("archive"), moto.URL, server.URL, 1)
	k, segment := key("Stack/team/web", "u1", noon), archive.Segment{Attempt: noon, Lines: 1, Data: []byte("x")}

	t.Run("a segment is one put, with the archive's own key, which may be rotated", func(t *testing.T) {
		dir := t.TempDir()
		store := inS3(t, address.Flags{URL: bucket, CredentialsDir: dir})
		assert.ErrorContains(t, store.PutLog(t.Context(), k, segment), "need AWS_ACCESS_KEY_ID", "the process's own key is not used instead")

		writeFiles(t, dir, map[string]string{"AWS_ACCESS_KEY_ID": "dummy-old\n", "AWS_SECRET_ACCESS_KEY": "dummy"})
		require.NoError(t, store.PutLog(t.Context(), k, segment))
		requests, signers := f.take()
		assert.Equal(t, []string{"PUT"}, requests)
		assert.Equal(t, []string{"dummy-old"}, signers)

		writeFiles(t, dir, map[string]string{"AWS_ACCESS_KEY_ID": "dummy-new"})
		f.answer(func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "<Error><Code>AccessDenied</Code></Error>", http.StatusForbidden)
		})
		require.Error(t, store.PutLog(t.Context(), k, segment))
		assert.Equal(t, "it refuses the operator", store.Health().Cause)
		f.answer(nil)
		require.NoError(t, store.PutLog(t.Context(), k, segment))
		_, signers = f.take()
		assert.Equal(t, []string{"dummy-old", "dummy-new"}, signers)
		assert.Zero(t, store.Health())
	})

	t.Run("a token is exchanged for the archive's role", func(t *testing.T) {
		dir := t.TempDir()
		writeFiles(t, dir, map[string]string{"AWS_ROLE_ARN": "arn:aws:iam::123456789012:role/archive", "token": "dummy-token"})
		require.NoError(t, inS3(t, address.Flags{URL: bucket, CredentialsDir: dir}).PutLog(t.Context(), k, segment))
		_, signers := f.take()
		require.Len(t, signers, 1)
		assert.Regexp(t, "^ASIA", signers[0], "a key that STS has issued")
	})

	t.Run("a page and a day's retention cost no more in a larger archive", func(t *testing.T) {
		r := newRig(t, inS3(t, address.Flags{URL: bucket}))
		for days := range 15 {
			r.record(key("Stack/team/web", "u1", noon.Add(-time.Duration(days)*24*time.Hour)), contract.Run{})
		}
		f.take()
		page, err := r.List(t.Context(), archive.Query{Scope: team, Limit: 2})
		require.NoError(t, err)
		_, err = r.List(t.Context(), archive.Query{Scope: team, Limit: 2, Cursor: page.Next})
		require.NoError(t, err)
		requests, _ := f.take()
		assert.Len(t, requests, (1+3+1+2)+(1+7+1+2), "the periods, batches of 1, 2 and 4 of those, the dropped days, and the records")

		_, err = r.Expire(t.Context(), noon.AddDate(0, 0, -20))
		require.NoError(t, err)
		requests, _ = f.take()
		assert.Len(t, requests, 4)
	})
}
