package gitremote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"
)

var gitHTTPClient = githttp.NewClient(&http.Client{Transport: boundedTransport{}})

func connectHTTP(ctx context.Context, endpoint *transport.Endpoint, auth Auth) (*Conn, error) {
	credentials, err := httpCredentials(ctx, endpoint, auth)
	if err != nil {
		return nil, err
	}
	// go-git quotes the endpoint in its errors, so the endpoint must carry no credentials.
	endpoint.User, endpoint.Password = "", ""
	session, err := gitHTTPClient.NewUploadPackSession(endpoint, credentials)
	if err != nil {
		return nil, err
	}

	// The session has nothing to close but its requests, and cancelling ends those.
	ctx, cancel := context.WithCancel(ctx)
	refs, err := session.AdvertisedReferencesContext(ctx)
	if err != nil {
		cancel()
		err = explainHTTP(err, credentials != nil, auth)
		if auth.GitHubApp != nil && errors.Is(err, ErrAuthentication) {
			appTokens.Delete(*auth.GitHubApp)
		}
		return nil, err
	}
	uploadPack := func(request *packp.UploadPackRequest) (*packp.UploadPackResponse, error) {
		response, err := session.UploadPack(ctx, request)
		return response, explainHTTP(err, credentials != nil, auth)
	}
	return &Conn{Refs: refs, UploadPack: uploadPack, Close: cancel}, nil
}

// httpCredentials returns the credentials to send, or nil if there are none.
func httpCredentials(ctx context.Context, endpoint *transport.Endpoint, auth Auth) (*githttp.BasicAuth, error) {
	switch {
	case auth.GitHubApp != nil:
		token, err := appToken(ctx, *auth.GitHubApp)
		if err != nil {
			return nil, err
		}
		return &githttp.BasicAuth{Username: "x-access-token", Password: token}, nil
	case auth.Username != "" || auth.Password != "":
		return &githttp.BasicAuth{Username: cmp.Or(auth.Username, endpoint.User, defaultUser), Password: auth.Password}, nil
	case endpoint.User != "" || endpoint.Password != "":
		return &githttp.BasicAuth{Username: endpoint.User, Password: endpoint.Password}, nil
	default:
		return nil, nil
	}
}

// explainHTTP names the cause of a failed request. It drops the response's
// body, which is often a whole page and may repeat what was sent.
func explainHTTP(err error, sentCredentials bool, auth Auth) error {
	var unexpected *packp.ErrUnexpectedData
	switch {
	case errors.Is(err, transport.ErrAuthenticationRequired) && sentCredentials:
		return fmt.Errorf("%w: the server rejected the credentials (HTTP 401)", ErrAuthentication)
	case errors.Is(err, transport.ErrAuthenticationRequired) && auth.SSHKey != "":
		return fmt.Errorf("%w: an SSH key is of no use over HTTP; use an ssh:// URL, or a token", ErrAuthentication)
	case errors.Is(err, transport.ErrAuthenticationRequired):
		return fmt.Errorf("%w: the server asks for credentials and none were given (HTTP 401)", ErrAuthentication)
	case errors.Is(err, transport.ErrAuthorizationFailed):
		return fmt.Errorf("%w: access to the repository is forbidden (HTTP 403)", ErrAuthentication)
	case errors.Is(err, transport.ErrRepositoryNotFound):
		return ErrNoRepository
	case errors.Is(err, transport.ErrEmptyRemoteRepository):
		return errEmptyRepository
	case errors.Is(err, pktline.ErrInvalidPktLen), errors.Is(err, packp.ErrEmptyInput), errors.As(err, &unexpected):
		return errors.New("the server's answer is not git's; check that the URL is the repository's clone URL")
	default:
		return err
	}
}

// boundedTransport limits the responses that go-git reads into memory, which
// is all of them but a packfile.
type boundedTransport struct{}

func (boundedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := http.DefaultTransport.RoundTrip(request)
	if err == nil && (request.Method == http.MethodGet || response.StatusCode != http.StatusOK) {
		response.Body = struct {
			io.Reader
			io.Closer
		}{limitRefList(response.Body), response.Body}
	}
	return response, err
}
