package tofu

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"holdfast.dev/holdfast/activities/engine"
	"holdfast.dev/holdfast/activities/engine/tofu/internal/locktext"
	"holdfast.dev/holdfast/internal/contract/tofuopts"
)

// unlock removes the lock that a command has met, unless it has another id by now.
func (e *tofuEngine) unlock(ctx context.Context, command, id string) error {
	switch {
	case e.backend.kind == "kubernetes" && locktext.LocksToCreateState(command):
		return e.releaseLease(ctx, id)
	case e.backend.kind == "http" && !e.tool.isOpenTofuFrom("1.10.0"):
		return e.unlockOverHTTP(ctx, id)
	}
	return e.cli.run(ctx, nil, "force-unlock", "-no-color", "-force", "--", id)
}

// releaseLease does what force-unlock would, for a Kubernetes backend that has no state yet. Init locks the default
// workspace, whichever one the job has.
func (e *tofuEngine) releaseLease(ctx context.Context, id string) error {
	s, err := e.stateSecret()
	if err != nil {
		return err
	}
	for _, workspace := range []string{e.options.Workspace, tofuopts.DefaultWorkspace} {
		lease, err := s.leases.Get(ctx, "lock-"+tofuopts.StateSecret(workspace, e.backend.settings["secret_suffix"]), metav1.GetOptions{})
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
		if err == nil && ptr.Deref(lease.Spec.HolderIdentity, "") == id {
			lease.Spec.HolderIdentity = nil
			delete(lease.Annotations, "app.terraform.io/lock-info")
			_, err = s.leases.Update(ctx, lease, metav1.UpdateOptions{}) // It fails if the Lease has changed meanwhile.
			return err
		}
	}
	return errors.New("no Lease of the state has that holder")
}

// unlockOverHTTP sends the request that OpenTofu's force-unlock would. Terraform's leaves the id out, as OpenTofu's did
// before 1.10, so a server either refuses it or, as GitLab does, releases whichever lock it has.
func (e *tofuEngine) unlockOverHTTP(ctx context.Context, id string) error {
	env := e.job.Environment()
	setting := func(name string) string {
		return cmp.Or(e.backend.settings[name], env["TF_HTTP_"+strings.ToUpper(name)])
	}
	if setting("unlock_address") == "" {
		return errors.New("the backend has no unlock_address")
	}
	config, err := httpBackendTLS(setting, env)
	if err != nil {
		return err
	}
	config.InsecureSkipVerify = e.backend.settings["skip_cert_verification"] == "true"
	client := http.Client{
		Timeout: time.Minute, Transport: &http.Transport{TLSClientConfig: config, DisableKeepAlives: true, Proxy: engine.Proxy(env)},
	}

	body, _ := json.Marshal(map[string]string{"ID": id}) // Strings always encode.
	method := cmp.Or(setting("unlock_method"), "UNLOCK")
	request, err := http.NewRequestWithContext(ctx, method, setting("unlock_address"), bytes.NewReader(body))
	if err != nil {
		return errors.New("the backend's unlock_address or unlock_method is invalid")
	}
	request.Header.Set("Content-Type", "application/json")
	for name, value := range e.backend.fields("headers") {
		request.Header.Set(name, value)
	}
	if user := setting("username"); user != "" {
		request.SetBasicAuth(user, setting("password"))
	}
	response, err := client.Do(request)
	if err != nil {
		return errors.Unwrap(err) // The wrapper repeats the address, which may contain a token.
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the server answered %s", response.Status)
	}
	return nil
}

// httpBackendTLS has the certificates that the CLI would trust and present.
func httpBackendTLS(setting func(name string) string, env map[string]string) (*tls.Config, error) {
	roots := engine.Authorities(env)
	if authority := setting("client_ca_certificate_pem"); authority != "" {
		roots = x509.NewCertPool()
		roots.AppendCertsFromPEM([]byte(authority))
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: roots}
	if chain := setting("client_certificate_pem"); chain != "" {
		certificate, err := tls.X509KeyPair([]byte(chain), []byte(setting("client_private_key_pem")))
		if err != nil {
			return nil, fmt.Errorf("the backend's client certificate: %w", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return config, nil
}
