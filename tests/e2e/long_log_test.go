package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/tests/harness"
)

func TestTheLongLogOfAFailedRunIsWhole(t *testing.T) {
	const (
		lines  = 12_000
		module = `
variable "token" {
  default   = "a-token-of-the-long-log"
  sensitive = true
}
resource "terraform_data" "first" {}
resource "terraform_data" "script" {
  depends_on = [terraform_data.first]
  provisioner "local-exec" {
    command = <<-EOT
      printf 'wide %%02000d\n' 1
      od -An -v -tx1 -w32 -N%d /dev/urandom | tr -d ' ' | awk '{print "line", NR, $0}'
      echo "the script gives up on ${nonsensitive(var.token)}"; exit 3
    EOT
  }
}`
	)
	w := harness.Shared(t)
	w.AllowRunner()
	w.Terraform("app", fmt.Sprintf(module, 32*lines))
	failed := w.AwaitStatus(tfApp, "a failure", func(s harness.Status) bool { return len(s.History) > 0 }).History[0]
	w.Run("holdfast", "suspend", "app")

	t.Log("Kubernetes has its start, its end and its record")
	kept := w.RunLog(failed.Name)
	assert.Contains(t, kept.Text, fmt.Sprintf("wide %02000d\n", 1))
	assert.NotContains(t, kept.Text, fmt.Sprintf("line %d ", lines/2))
	assert.Contains(t, kept.Text, "the script gives up on [secret]")
	require.Len(t, kept.Attempts, 1)
	attempt := kept.Attempts[0]
	assert.Regexp(t, `(?s)local-exec provisioner error.*line 12000 \w+\nthe script gives up on \[secret\]$`, attempt.Message)
	assert.NotEmpty(t, attempt.Versions)
	assert.Greater(t, len(attempt.Steps), 2)
	outcomes := map[string]contract.Outcome{}
	for _, resource := range attempt.Resources {
		outcomes[resource.Action+" "+resource.Address] = resource.Outcome
	}
	assert.Equal(t, map[string]contract.Outcome{
		"create terraform_data.first": contract.Succeeded, "create terraform_data.script": contract.Failed,
	}, outcomes)
	assert.NotContains(t, w.HistoryText(tfApp), "    line 1 ")

	t.Log("The archive has the rest")
	var whole string
	w.Await("the whole log", func() error {
		printed, err := w.Command("holdfast", "logs", "app", "--run", failed.Name).Output()
		whole = string(printed)
		count := strings.Count(whole, "\n")
		return harness.Unless(count == attempt.Log.Lines, "it has %d of %d lines: %v", count, attempt.Log.Lines, err)
	})
	for i := 1; i <= lines; i++ {
		_, whole, _ = strings.Cut(whole, fmt.Sprintf(" line %d ", i))
		require.NotEmpty(t, whole, "line %d", i)
	}
}
