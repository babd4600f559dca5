package tofu

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"holdfast.dev/holdfast/activities/engine/tofu/internal/planjson"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
)

const (
	webhookTimeout  = time.Minute
	maxWebhookReply = 1 << 20
	// webhookCerts has a folder for each host that wants a client certificate, or has an authority of its own.
	webhookCerts = "/etc/certs"
)

// consultWebhooks asks each webhook in order, and fails at the first that does not accept the plan.
func (e *tofuEngine) consultWebhooks(ctx context.Context, p *plan) error {
	for _, hook := range e.options.Webhooks {
		address, err := url.Parse(hook.URL)
		if err != nil {
			return err
		}
		e.job.Observer.Stage("Asking the webhook at " + address.Host)
		payload, err := e.payload(hook, p)
		if err == nil {
			err = consult(ctx, hook, address, payload)
		}
		if err != nil {
			return failed(tofuopts.WebhookFailed, "The webhook at "+address.Host, err)
		}
	}
	return nil
}

func (e *tofuEngine) payload(hook tofuopts.Webhook, p *plan) ([]byte, error) {
	if !hook.WithPlan {
		return e.options.Object, nil
	}
	masked, err := planjson.Masked(p.whole, e.masker)
	if err != nil || !hook.WithObject {
		return masked, err
	}
	var object map[string]json.RawMessage
	if err := json.Unmarshal(e.options.Object, &object); err != nil {
		return nil, err
	}
	object["status"] = slices.Concat([]byte(`{"tfplan":`), masked, []byte("}"))
	return json.Marshal(object)
}

func consult(ctx context.Context, hook tofuopts.Webhook, address *url.URL, payload []byte) error {
	reply, err := post(ctx, address, payload)
	if err != nil {
		return err
	}
	verdict, err := render("testExpression", hook.Test, reply)
	verdict = strings.TrimSpace(verdict)
	switch {
	case err != nil:
		return err
	case verdict == "true", verdict == "yes":
		return nil
	case verdict != "false" && verdict != "no":
		return fmt.Errorf("its testExpression gives %q, and not true, yes, false or no", contract.Clip(verdict, 100))
	}
	why, err := render("errorMessageTemplate", hook.Refusal, reply)
	if err != nil {
		why = err.Error()
	}
	return errors.New(strings.TrimSuffix("it refuses the plan: "+why, ": "))
}

func post(ctx context.Context, address *url.URL, payload []byte) (reply map[string]any, err error) {
	config, err := webhookTLS(filepath.Join(webhookCerts, filepath.Base(address.Hostname())))
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address.String(), bytes.NewReader(payload))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	client := http.Client{Timeout: webhookTimeout, Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config}}
	response, err := client.Do(request)
	if err != nil {
		return nil, errors.Unwrap(err) // The wrapper repeats the address, which may contain a token.
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("it answered %s", response.Status)
	}
	if json.NewDecoder(io.LimitReader(response.Body, maxWebhookReply)).Decode(&reply) != nil {
		return nil, errors.New("its reply is not a JSON object of at most 1 MiB")
	}
	return reply, nil
}

func webhookTLS(dir string) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if authority, err := os.ReadFile(filepath.Join(dir, "ca.crt")); err == nil {
		config.RootCAs = x509.NewCertPool()
		config.RootCAs.AppendCertsFromPEM(authority)
	}
	certificate, err := tls.LoadX509KeyPair(filepath.Join(dir, "tls.crt"), filepath.Join(dir, "tls.key"))
	if err == nil {
		config.Certificates = []tls.Certificate{certificate}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("its client certificate in %s: %w", dir, err)
	}
	return config, nil
}
