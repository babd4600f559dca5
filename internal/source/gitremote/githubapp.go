package gitremote

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"sync"
	"time"

	"github.com/bradleyfalzon/ghinstallation/v2"
)

// tokenMargin is how long a cached token must still be good for.
const tokenMargin = 5 * time.Minute

// appTokens is shared by the process, since GitHub rations new tokens.
var appTokens = tokenCache{entries: map[GitHubApp]*cachedToken{}}

// tokenCache holds installation tokens. The private key is part of the index,
// so knowing an app's ids is not enough to be given its token.
type tokenCache struct {
	mu      sync.Mutex
	entries map[GitHubApp]*cachedToken
}

type cachedToken struct {
	// done is closed once the other fields are final.
	done    chan struct{}
	token   string
	renewAt time.Time
}

// get returns a token for the app. Concurrent callers mint one between them.
func (c *tokenCache) get(ctx context.Context, app GitHubApp) (string, error) {
	for {
		entry, mine := c.claim(app)
		if mine {
			defer close(entry.done)
			token, expires, err := mintToken(ctx, app)
			entry.token, entry.renewAt = token, expires.Add(-tokenMargin)
			return token, err
		}
		select {
		case <-ctx.Done():
			return "", ctx.Err()
		case <-entry.done:
		}
		// Another caller's failure may have been only that its context ended.
		if entry.token != "" {
			return entry.token, nil
		}
	}
}

// claim returns the app's entry, and whether it is new and the caller's to fill.
func (c *tokenCache) claim(app GitHubApp) (entry *cachedToken, mine bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.entries, func(_ GitHubApp, entry *cachedToken) bool {
		select {
		case <-entry.done:
			return time.Now().After(entry.renewAt)
		default:
			return false
		}
	})
	if entry, ok := c.entries[app]; ok {
		return entry, false
	}
	entry = &cachedToken{done: make(chan struct{})}
	c.entries[app] = entry
	return entry, true
}

// forget drops a token that a server has rejected.
func (c *tokenCache) forget(app GitHubApp) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.entries, app)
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
