package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	holdfastv1 "holdfast.dev/holdfast/api/holdfast/v1alpha1"
	terraformv1 "holdfast.dev/holdfast/api/terraform/v1alpha2"
	"holdfast.dev/holdfast/tests/gitserver"
	"holdfast.dev/holdfast/tests/harness"
)

func TestAPrivateModulesStructuredOutputsFeedAnotherTerraform(t *testing.T) {
	w := harness.Shared(t)
	server := gitserver.Start(t)
	repo := server.NewRepo("modules")
	repo.Commit(gitserver.DefaultBranch, map[string]string{"main.tf": `output "subnets" { value = ["net-a", "net-b"] }`})
	w.Secret("ssh", map[string]string{"id_ed25519": strings.TrimSpace(server.SSHKey()), "known_hosts": server.KnownHosts()})
	w.Terraform("network", fmt.Sprintf(`module "private" { source = "git::%s" }
output "subnets" { value = module.private.subnets }
output "logins" {
  value     = { admin = "7f3a9" }
  sensitive = true
}`, repo.SSHURL()), func(s *tfSpec) {
		s.WriteOutputsToSecret = &holdfastv1.OutputsSecret{Name: "network"}
		for _, key := range []string{"id_ed25519", "known_hosts"} {
			from := terraformv1.SecretKeyReference{Name: "ssh", Key: key}
			s.FileMappings = append(s.FileMappings, terraformv1.FileMapping{SecretRef: from, Location: "home", Path: ".ssh/" + key})
		}
	})
	w.AwaitReady("terraform/network")

	w.Terraform("app", `variable "subnets" { type = list(string) }
variable "logins" { type = map(string) }
resource "terraform_data" "it" { input = [var.subnets[1], var.logins.admin] }`, manual, func(s *tfSpec) {
		s.VarsFrom = []terraformv1.VarsReference{{DataReference: terraformv1.DataReference{Kind: "Secret", Name: "network"}, VarsKeys: []string{"subnets"}}}
		s.Vars = []terraformv1.Variable{{Name: "logins", ValueFrom: harness.SecretKey("network", "logins")}}
	})
	w.AwaitPlan(tfApp)
	plan := w.Run("holdfast", "plan", tfApp)
	assert.Contains(t, plan, `"net-b"`)
	assert.NotContains(t, plan, "7f3a9")
}
