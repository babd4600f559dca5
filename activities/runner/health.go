package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"strings"
	"text/template"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
)

// checkHealth runs the checks in order, and fails with the first that does.
func (t *task) checkHealth(ctx context.Context) error {
	for _, check := range t.Health.Checks {
		t.reporter.Stage("Checking " + check.Name)
		if err := probe(ctx, &net.Dialer{Control: t.dialControl()}, check, withAliases(t.Health.Outputs, check.Aliases)); err != nil {
			return contract.Problemf(contract.ReasonUnhealthy, "The health check %q failed: %v.", check.Name, err)
		}
	}
	return nil
}

func withAliases(outputs snapshot.Outputs, aliases map[string]string) snapshot.Outputs {
	all := snapshot.Outputs{}
	maps.Copy(all, outputs)
	for alias, name := range aliases {
		if output, exists := outputs[name]; exists {
			all[alias] = output
		}
	}
	return all
}

func probe(ctx context.Context, dialer *net.Dialer, check snapshot.HealthCheck, outputs snapshot.Outputs) error {
	// The masked outputs go first, as a template's error may quote a value.
	pattern := cmp.Or(check.URL, check.Address)
	shown, shownErr := render(pattern, outputs, func(o snapshot.Output) json.RawMessage { return o.Shown })
	target, err := render(pattern, outputs, func(o snapshot.Output) json.RawMessage { return o.Value })
	if err != nil {
		return cmp.Or(shownErr, errors.New("its template fails on a secret output"))
	}

	ctx, cancel := context.WithTimeout(ctx, check.Timeout)
	defer cancel()
	status := 0
	if check.URL != "" {
		status, err = get(ctx, dialer, target)
	} else {
		err = connect(ctx, dialer, target)
	}
	if shownErr != nil {
		shown = pattern
	}
	switch {
	case err == nil && status >= http.StatusBadRequest:
		return fmt.Errorf("%s answered %d %s", shown, status, http.StatusText(status))
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("%s did not answer within %s", shown, check.Timeout)
	case shown != target:
		// The error would repeat the address, in pieces that no mask could recognise.
		return fmt.Errorf("%s cannot be reached", shown)
	}
	return err
}

// render fills in ${{ .name }}. Outputs are data, and are never read as a template themselves.
func render(pattern string, outputs snapshot.Outputs, form func(snapshot.Output) json.RawMessage) (string, error) {
	parsed, err := template.New("healthChecks").Delims("${{", "}}").Option("missingkey=error").Parse(pattern)
	if err != nil {
		return "", err
	}
	data := map[string]any{}
	for name, output := range outputs {
		if data[name], err = engine.DecodeJSON(form(output)); err != nil {
			return "", err
		}
	}
	var rendered strings.Builder
	err = parsed.Execute(&rendered, data)
	return strings.TrimSpace(rendered.String()), err
}

func get(ctx context.Context, dialer *net.Dialer, url string) (status int, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return 0, err
	}
	// A redirect counts as an answer, and is not followed.
	client := http.Client{
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, DialContext: dialer.DialContext, ForceAttemptHTTP2: true, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	response, err := client.Do(request)
	if err != nil {
		return 0, err
	}
	return response.StatusCode, response.Body.Close()
}

func connect(ctx context.Context, dialer *net.Dialer, address string) error {
	conn, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return err
	}
	return conn.Close()
}
