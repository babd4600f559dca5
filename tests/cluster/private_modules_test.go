package cluster

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
	"holdfast.dev/holdfast/tests/authority"
	"holdfast.dev/holdfast/tests/gitserver"
	"holdfast.dev/holdfast/tests/harness"
)

// relay returns an address at which pods reach a loopback server, behind TLS if that is configured.
func (c *cluster) relay(t *testing.T, loopback string, config *tls.Config) string {
	listener, err := net.Listen("tcp", net.JoinHostPort(c.nodeIP, "0"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	if config != nil {
		listener = tls.NewListener(listener, config)
	}
	pipe := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go func() {
		for {
			pod, err := listener.Accept()
			if err != nil {
				return
			}
			if server, err := net.Dial("tcp", loopback); err == nil {
				go pipe(pod, server)
				go pipe(server, pod)
			}
		}
	}()
	return listener.Addr().String()
}

// One module comes over SSH, which needs the mapped config, and one over HTTPS from a server with a private authority.
func (c *cluster) testPrivateModules(t *testing.T) {
	t.Parallel()
	w, server, certificates := c.tenant(t), gitserver.Start(t), t.TempDir()
	server.RequireBasicAuth("deploy", "the-deploy-token")
	repo := server.NewRepo("modules")
	repo.Commit(gitserver.DefaultBranch, map[string]string{"main.tf": `output "count" { value = 1 }`})

	authority.New(t).Issue(certificates, c.nodeIP)
	pair, err := tls.LoadX509KeyPair(filepath.Join(certificates, "tls.crt"), filepath.Join(certificates, "tls.key"))
	require.NoError(t, err)
	root, err := os.ReadFile(filepath.Join(certificates, "ca.crt"))
	require.NoError(t, err)
	plain, err := url.Parse(repo.HTTPURL())
	require.NoError(t, err)
	w.publish(fmt.Sprintf(`module "ssh" { source = "git::ssh://%s%s" }
module "https" { source = "git::https://%s%[2]s" }
output "count" { value = module.ssh.count + module.https.count }`,
		c.relay(t, server.SSHAddress(), nil), plain.Path, c.relay(t, plain.Host, &tls.Config{Certificates: []tls.Certificate{pair}})))

	data := map[string]string{}
	var mappings []terraformv1.FileMapping
	for path, content := range map[string]string{
		".ssh/id_ed25519":  strings.TrimSpace(server.SSHKey()),
		".ssh/known_hosts": "forge " + string(ssh.MarshalAuthorizedKey(server.HostKeys()[0])),
		".ssh/config":      "User git\nHostKeyAlias forge",
		".netrc":           "machine " + c.nodeIP + " login deploy password the-deploy-token",
		".gitconfig":       "[http]\n  sslCAInfo = ~/ca.crt",
		"ca.crt":           string(root),
	} {
		key := filepath.Base(path)
		data[key] = content
		mappings = append(mappings, terraformv1.FileMapping{SecretRef: terraformv1.SecretKeyReference{Name: "git", Key: key}, Location: "home", Path: path})
	}
	w.Secret("git", data)
	w.AllowRunner()

	for name, pod := range map[string]map[string]any{
		"sandboxed": {},
		"podded":    {"image": testImage},
		// tofu-controller's images have this user, whom the image's passwd file does not know.
		"other-user": {"securityContext": map[string]any{"runAsUser": 65532, "readOnlyRootFilesystem": true}},
	} {
		require.NoError(t, w.Client.Create(t.Context(), w.NewTerraform(name, func(s *terraformv1.TerraformSpec) {
			s.SourceRef.Name, s.RunnerPodTemplate.Spec, s.FileMappings = "module", harness.JSON(pod), mappings
			s.WriteOutputsToSecret, s.DestroyResourcesOnDeletion = &holdfastv1.OutputsSecret{Name: name}, false
		})))
		w.AwaitReady("terraform/" + name)
		assert.Equal(t, "2", w.SecretData(name)["count"], name)
	}
}
