package toolchain

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/blang/semver"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func repositoryFile(t *testing.T, name string) string {
	content, err := os.ReadFile("../../" + name)
	require.NoError(t, err)
	return string(content)
}

func TestDockerfileShipsThePulumiThatIsTested(t *testing.T) {
	assert.Contains(t, repositoryFile(t, "Dockerfile"), "\nARG PULUMI_IMAGE=pulumi/pulumi:"+catalog[Pulumi].(goProgram).version+"-nonroot\n")
}

// conda-forge can lag behind OpenTofu's releases. The image may then be one series ahead of the tests, if users are told.
func TestTheDocsSayWhichOpenTofuIsShippedAndWhichIsTested(t *testing.T) {
	found := regexp.MustCompile(`\nARG TOFU_VERSION=(\S+)\n`).FindStringSubmatch(repositoryFile(t, "Dockerfile"))
	require.NotNil(t, found)
	shipped, tested := semver.MustParse(found[1]), semver.MustParse(catalog[Tofu].(condaPackage).version)
	assert.True(t, shipped.GTE(tested) && shipped.Major == tested.Major && shipped.Minor <= tested.Minor+1,
		"the image has %s, and the tests run %s", shipped, tested)

	page := strings.Join(strings.Fields(repositoryFile(t, "docs/terraform.md")), " ")
	for _, statement := range []string{
		"The worker's image has OpenTofu " + shipped.String() + ",",
		"The tests run OpenTofu " + tested.String() + " and Terraform " + catalog[Terraform].(condaPackage).version + ".",
	} {
		assert.Contains(t, page, statement)
	}
}
