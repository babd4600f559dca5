package toolchain

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDockerfileShipsTheVersionsThatAreTested(t *testing.T) {
	dockerfile, err := os.ReadFile("../../Dockerfile")
	require.NoError(t, err)
	assert.Contains(t, string(dockerfile), "\nARG TOFU_VERSION="+catalog[Tofu].(condaPackage).version+"\n")
	assert.Contains(t, string(dockerfile), "\nARG PULUMI_IMAGE=pulumi/pulumi:"+catalog[Pulumi].(goProgram).version+"-nonroot\n")
}
