// Package health runs a stack's HTTP and TCP health checks. Its messages quote no secret, though an address may be made
// of secret outputs.
package health

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"strings"
	"text/template"
	"time"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/runnerapi"
	"holdfast.dev/holdfast/internal/snapshot"
)

// Check runs the checks in order, and fails with the first that fails. control, if set, vets each connection.
func Check(ctx context.Context, job runnerapi.HealthJob, control engine.DialControl, stage func(string)) error {
	for _, check := range job.Checks {
		stage("Checking " + check.Name)
		if err := probe(ctx, &net.Dialer{Control: control}, check, withAliases(job.Outputs, check.Aliases)); err != nil {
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

// target is what a check connects to.
type target struct {
	address string
	// secret says that a secret output is part of the address.
	secret  bool
	timeout time.Duration
}

func probe(ctx context.Context, dialer *net.Dialer, check snapshot.HealthCheck, outputs snapshot.Outputs) error {
	// Only the error of the masked rendering is ever shown, as a template's error may quote a value.
	pattern := cmp.Or(check.URL, check.Address)
	shown, shownErr := render(pattern, outputs, func(o snapshot.Output) json.RawMessage { return o.Shown })
	address, err := render(pattern, outputs, func(o snapshot.Output) json.RawMessage { return o.Value })
	if err != nil {
		return cmp.Or(shownErr, errors.New("its template fails on a secret output"))
	}
	if shownErr != nil {
		shown = pattern
	}

	ctx, cancel := context.WithTimeout(ctx, check.Timeout)
	defer cancel()
	try := connect
	if check.URL != "" {
		try = get
	}
	if err := try(ctx, dialer, target{address: address, secret: shown != address, timeout: check.Timeout}); err != nil {
		return fmt.Errorf("%s %w", urlLogin.ReplaceAllString(shown, "://"), err)
	}
	return nil
}

// unreachable says why there was no answer.
func (t target) unreachable(ctx context.Context, cause error) error {
	switch {
	case ctx.Err() != nil:
		return fmt.Errorf("did not answer within %s", t.timeout)
	case t.secret:
		// The cause would repeat the address, in pieces that no mask could recognise.
		return errors.New("cannot be reached")
	}
	return fmt.Errorf("cannot be reached: %w", cause)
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

func connect(ctx context.Context, dialer *net.Dialer, to target) error {
	conn, err := dialer.DialContext(ctx, "tcp", to.address)
	if err != nil {
		return to.unreachable(ctx, err)
	}
	return conn.Close()
}
