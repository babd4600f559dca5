package main

import (
	"os"
	"path/filepath"
	"testing"

	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRequiredPackagesComeFromInstalledManifests(t *testing.T) {
	dir := t.TempDir()
	for folder, manifest := range map[string]string{
		".":                                 `{"name": "@pulumi/own", "version": "1.0.0", "pulumi": {"resource": true}}`,
		"node_modules/@pulumi/aws":          `{"name": "@pulumi/aws", "version": "7.0.0", "pulumi": {"resource": true}}`,
		"node_modules/@pulumi/pulumi":       `{"name": "@pulumi/pulumi", "version": "3.0.0", "pulumi": {"comment": "no provider"}}`,
		"node_modules/lib":                  `not JSON`,
		"node_modules/lib/node_modules/sdk": `{"name": "sdk", "version": "1.0.0", "pulumi": {"resource": true, "name": "acme", "version": "v2.0.0", "server": "github://x"}}`,
	} {
		require.NoError(t, os.MkdirAll(filepath.Join(dir, folder), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, folder, "package.json"), []byte(manifest), 0o600))
	}
	require.NoError(t, os.Symlink(dir, filepath.Join(dir, "node_modules", "loop")))

	response, err := new(host).GetRequiredPackages(t.Context(), &pulumirpc.GetRequiredPackagesRequest{Info: &pulumirpc.ProgramInfo{ProgramDirectory: dir}})
	require.NoError(t, err)
	var found []string
	for _, p := range response.GetPackages() {
		found = append(found, p.GetKind()+" "+p.GetName()+" "+p.GetVersion()+" "+p.GetServer())
	}
	assert.Equal(t, []string{"resource aws v7.0.0 ", "resource acme v2.0.0 github://x"}, found)
}
