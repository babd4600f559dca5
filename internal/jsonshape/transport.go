package jsonshape

import (
	"io"
	"net/http"
	"strings"
)

// cutDepth is a little less than the 10,000 levels that Go decodes, and far past MaxDepth.
const cutDepth = 9_000

// CutResponses empties whatever a response in JSON nests too deep for Go to decode. The API server
// accepts an object of the full depth and then wraps it in a list or an event, which no client could read.
func CutResponses(next http.RoundTripper) http.RoundTripper { return transport{next} }

type transport struct{ next http.RoundTripper }

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if err == nil && strings.HasPrefix(response.Header.Get("Content-Type"), "application/json") {
		response.Body, response.ContentLength = &cutBody{ReadCloser: response.Body}, -1
	}
	return response, err
}

// WrappedRoundTripper lets client-go reach the connections beneath.
func (t transport) WrappedRoundTripper() http.RoundTripper { return t.next }

type cutBody struct {
	io.ReadCloser
	scanner
}

func (b *cutBody) Read(buffer []byte) (kept int, err error) {
	for kept == 0 && err == nil && len(buffer) > 0 {
		var n int
		n, err = b.ReadCloser.Read(buffer)
		for _, c := range buffer[:n] {
			before := b.depth
			if b.step(c); min(before, b.depth) <= cutDepth {
				buffer[kept] = c
				kept++
			}
		}
	}
	return kept, err
}
