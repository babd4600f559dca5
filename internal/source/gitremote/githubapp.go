package gitremote

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/bradleyfalzon/ghinstallation/v2"
	"golang.org/x/sync/singleflight"
	"k8s.io/apimachinery/pkg/util/cache"
)

// tokenMargin is how long before its expiry a token leaves the cache, so that it outlasts the fetch that uses it.
const tokenMargin = 5 * time.Minute

// Installation tokens are shared by the whole process, since GitHub rations new ones. They are indexed by the whole
// GitHubApp, private key included, so that knowing an app's ids is not enough to be given its token.
var (
	appTokens     = cache.NewExpiring()
	tokenRequests singleflight.Group
)

// appToken returns a token for the app. Concurrent callers mint one between them.
func appToken(ctx context.Context, app GitHubApp) (string, error) {
	for {
		var ownRequest bool
		request := tokenRequests.DoChan(fmt.Sprintf("%#v", app), func() (any, error) {
			ownRequest = true
			if token, cached := appTokens.Get(app); cached {
				return token, nil
			}
			token, expires, err := mintToken(ctx, app)
			if err == nil {
				appTokens.Set(app, token, time.Until(expires)-tokenMargin)
			}
			return token, err
		})
		select {
		case <-ctx.Done():
			return "", ctx.Err()
		case result := <-request:
			// Another caller's request may have failed only because that caller's context ended.
			if result.Err == nil || ownRequest {
				token, _ := result.Val.(string)
				return token, result.Err
			}
		}
	}
}

func mintToken(ctx context.Context, app GitHubApp) (token string, expires time.Time, err error) {
	installation, err := ghinstallation.New(boundedTransport{}, app.AppID, app.InstallationID, []byte(app.PrivateKey))
	if err != nil {
		return "", time.Time{}, fmt.Errorf("the private key of GitHub App %d is not an RSA key in PEM: %w", app.AppID, err)
	}
	if app.APIURL != "" {
		installation.BaseURL = app.APIURL
	}
	if token, err = installation.Token(ctx); err != nil {
		return "", time.Time{}, explainMint(app, err)
	}
	expires, _, err = installation.Expiry()
	return token, expires, err
}

func explainMint(app GitHubApp, err error) error {
	if failure, ok := errors.AsType[*ghinstallation.HTTPError](err); ok && failure.Response != nil {
		_ = failure.Response.Body.Close() // The library leaves it open.
		switch failure.Response.StatusCode {
		case http.StatusUnauthorized:
			return fmt.Errorf("%w: GitHub does not accept this private key for app %d (HTTP 401)", ErrAuthentication, app.AppID)
		case http.StatusNotFound:
			return fmt.Errorf("%w: GitHub App %d has no installation %d (HTTP 404)", ErrAuthentication, app.AppID, app.InstallationID)
		}
	}
	return fmt.Errorf("get a token for GitHub App %d: %w", app.AppID, err)
}
