package health

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
)

const maxRedirects = 10

var (
	errRedirectLoop = fmt.Errorf("redirected more than %d times", maxRedirects)
	// urlLogin matches a URL's user and password, even where the rest does not parse.
	urlLogin = regexp.MustCompile(`://[^/?#]*@`)
)

// get follows redirects, and fails if the last answer is an error. The error's text continues a sentence that starts with
// the check's address. Of a redirect it names only the host, since the rest may contain a session or a token.
func get(ctx context.Context, dialer *net.Dialer, to target) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, to.address, nil)
	if err != nil {
		return errors.New("is not a URL") // The cause would quote it.
	}
	var hop string
	client := http.Client{
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, DialContext: dialer.DialContext, ForceAttemptHTTP2: true, DisableKeepAlives: true,
		},
		CheckRedirect: func(next *http.Request, before []*http.Request) error {
			if len(before) > maxRedirects {
				return errRedirectLoop
			}
			next.Header.Del("Referer")
			hop = "redirected to " + next.URL.Scheme + "://" + next.URL.Host + ", which "
			if to.secret {
				hop = "redirected to an address, which "
			}
			return nil
		},
	}
	response, err := client.Do(request)
	if failure, failed := errors.AsType[*url.Error](err); failed {
		err = failure.Err
	}
	switch {
	case errors.Is(err, errRedirectLoop):
		return err
	case err != nil && strings.HasPrefix(err.Error(), "failed to parse Location header"): // The library has no type for it.
		return errors.New(hop + "redirected to an address that is malformed")
	case err != nil:
		return fmt.Errorf("%s%w", hop, to.unreachable(ctx, err))
	}
	_ = response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest {
		return fmt.Errorf("%sanswered %d %s", hop, response.StatusCode, http.StatusText(response.StatusCode))
	}
	return nil
}
