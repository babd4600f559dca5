package real

import (
	"archive/zip"
	"bytes"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io/fs"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"holdfast.dev/holdfast/internal/toolchain"
	"holdfast.dev/holdfast/tests/harness"
	"holdfast.dev/holdfast/tests/localcloud"
	"holdfast.dev/holdfast/tests/mirror"
)

func TestSmallProviders(t *testing.T) {
	providers := mirror.Of(t, toolchain.ProviderArchive, toolchain.ProviderExternal, toolchain.ProviderLocal, toolchain.ProviderNull,
		toolchain.ProviderRandom, toolchain.ProviderTime, toolchain.ProviderTLS)
	for _, cli := range clis {
		t.Run(string(cli), func(t *testing.T) {
			t.Parallel()
			tell(t, cli, providers, map[string]func(*testing.T, *story){
				"approve": approvedPackageIsTheOneDeployed,
				"drift":   generatedValuesOutlastCommitsAndDrift,
				"import":  importsAreApprovedAndKeepTheirValues,
				"kill":    killedCreateIsSettledWithNoDuplicate,
			})
		})
	}
}

// checkService compares the local cloud with the outputs, which it returns, and has the audit look for the secret ones.
func checkService(t *testing.T, s *story) map[string]string {
	t.Helper()
	outputs := s.SecretData("outputs")
	pair, err := tls.X509KeyPair(fmt.Append(nil, s.Value("server")), []byte(outputs["key"]))
	require.NoError(t, err)
	assert.Equal(t, []string{outputs["name"] + ".example.com"}, pair.Leaf.DNSNames)
	assert.Equal(t, outputs["password"], s.Value("account"))
	s.Mark(outputs["password"])
	s.Mark(strings.Split(outputs["key"], "\n")[1])
	return outputs
}

func generatedValuesOutlastCommitsAndDrift(t *testing.T, s *story) {
	s.create("service")
	s.awaitDeployed()
	outputs := checkService(t, s)

	s.EditTerraform("app", manual)
	s.commit(map[string]string{"README.md": "A commit that changes nothing needs no approval."})
	s.awaitDeployed()

	s.Cloud.Remove("account")
	s.EditTerraform("app", func(spec *spec) { spec.Interval = "3s" })
	repair, shown := s.review()
	assert.True(t, repair.IsDriftDetectionPlan)
	assert.Contains(t, shown, "localcloud_thing.account")
	assert.NotContains(t, shown, outputs["password"])
	assert.Equal(t, []string{"server"}, s.Names())
	s.approve(repair)
	assert.Equal(t, outputs, checkService(t, s))

	s.remove()
	assert.Equal(t, []string{"create account", "create server", "create account", "delete server", "delete account"}, s.Writes())
}

func approvedPackageIsTheOneDeployed(t *testing.T, s *story) {
	s.create("package", manual)
	plan, shown := s.review()
	reviewed := regexp.MustCompile(`build-[0-9a-f]{16}`).FindString(shown)
	require.NotEmpty(t, reviewed, shown)

	s.replaceWorker()
	s.approve(plan)
	uploaded, err := base64.StdEncoding.DecodeString(fmt.Sprint(s.Value("package")))
	require.NoError(t, err)
	assert.Equal(t, reviewed, fileOfZip(t, uploaded, "BUILD"))

	s.remove()
	assert.Equal(t, []string{"create package", "delete package"}, s.Writes())
}

func fileOfZip(t *testing.T, archive []byte, name string) string {
	t.Helper()
	files, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	require.NoError(t, err)
	content, err := fs.ReadFile(files, name)
	require.NoError(t, err)
	return string(content)
}

func importsAreApprovedAndKeepTheirValues(t *testing.T, s *story) {
	s.create("adopted", manual)
	plan, shown := s.review()
	assert.Equal(t, 2, plan.Summary.Import, shown)
	assert.Equal(t, 1, plan.Summary.Create, shown)
	s.approve(plan)
	assert.Equal(t, "a7ef6152 since 2020", s.SecretData("outputs")["notice"])
	s.remove()
}

func killedCreateIsSettledWithNoDuplicate(t *testing.T, s *story) {
	gate := s.Cloud.Hold(localcloud.Create, "server")
	s.create("service")
	s.AwaitGate(gate)
	s.replaceWorker()
	gate.Release()

	found := map[string]string{}
	for _, thing := range s.Cloud.Things() {
		found["localcloud_thing."+thing.Name] = thing.ID
	}
	listed := s.settle(found)
	assert.Contains(t, listed, "localcloud_thing.server")
	for _, address := range listed {
		assert.Contains(t, found, address, "what exists only in the state needs no person")
	}
	assert.Empty(t, s.AwaitStatus(app, "to be ready", harness.Status.Ready).InterruptedCreates)
	checkService(t, s)

	s.remove()
	assert.Empty(t, s.Names())
}
