package chart

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestStateIsKeptOnlyOnAVolumeThatLasts(t *testing.T) {
	const (
		claim   = `volumes: [{name: v, persistentVolumeClaim: {claimName: state}}, {name: scratch, emptyDir: {}}]`
		mounted = claim + `, volumeMounts: [{name: v, mountPath: /state/}, {name: scratch, mountPath: /state/scratch}]`
		backend = `defaultBackend: "file:///state"`
		mount   = `volumeMounts: [{name: v, mountPath: /state}]`
	)
	for values, refused := range map[string]string{
		`worker: {defaultBackend: "s3://state"}`: "",
		`worker: {defaultBackend: "file:///state/{namespace}?no_tmp_dir=true", allowFileRoots: [/state], ` + mounted + `}`:                    "",
		`worker: {` + backend + `, ` + mount + `, volumes: [{name: v, nfs: {server: files, path: /}}]}`:                                       "",
		`worker: {namespaces: [a], allowFileRoots: ["/state/{namespace}"], ` + claim + `, volumeMounts: [{name: v, mountPath: /state/a}]}`:    "",
		`worker: {namespaces: [a, b], allowFileRoots: ["/state/{namespace}"], ` + claim + `, volumeMounts: [{name: v, mountPath: /state/a}]}`: "/state/b",
		`worker: {defaultBackend: "file:///tmp/state"}`:                                                                                       "worker.defaultBackend",
		`worker: {defaultBackend: "file://~", ` + mounted + `}`:                                                                               "worker.defaultBackend",
		`worker: {defaultBackend: "/var/state"}`:                                                                                              "worker.defaultBackend",
		`worker: {defaultBackend: "file:///state/../states", ` + mounted + `}`:                                                                "/states",
		`worker: {allowFileRoots: [/state/a, /state/scratch/b], ` + mounted + `}`:                                                             "/state/scratch/b",
		`worker: {` + backend + `, ` + mount + `, volumes: [{name: v, ephemeral: {volumeClaimTemplate: {}}}]}`:                                "worker.defaultBackend",
		`worker: {` + backend + `, ` + mount + `, volumes: [{name: v}]}`:                                                                      "worker.defaultBackend",
		`worker: {` + backend + `, volumeMounts: [{name: holdfast-work, mountPath: /state}]}`:                                                 "worker.defaultBackend",
		`worker: {` + backend + `, ` + claim + `, volumeMounts: [{name: v, mountPath: /state, subPathExpr: "$(POD_NAME)"}]}`:                  "worker.defaultBackend",
		`worker: {extraArgs: [--default-backend, "file:///tmp/state"]}`:                                                                       "worker.extraArgs",
		`worker: {extraArgs: ["--allow-file-root=/state,/tmp"], ` + mounted + `}`:                                                             "worker.extraArgs",
		`{worker: {` + mounted + `}, pools: {production: {namespaces: [a], ` + backend + `}}}`:                                                "pools.production.defaultBackend",
	} {
		file := filepath.Join(t.TempDir(), "values.yaml")
		require.NoError(t, os.WriteFile(file, []byte(values), 0o600))
		output, err := helm(t, "template", "holdfast", trial, "--set=crds.install=false", "--values="+file)
		if refused == "" {
			assert.NoError(t, err, "%s: %s", values, output)
		} else if assert.Error(t, err, values) {
			assert.Contains(t, output, refused, values)
			assert.Contains(t, output, "outlives", values)
		}
	}
}

func TestStateIsKeptOnlyWhereEveryRunFindsIt(t *testing.T) {
	const hostPath, claim = `hostPath: {path: /state}`, `persistentVolumeClaim: {claimName: state}`
	for _, test := range []struct {
		replicas                int
		volume, folder, refused string
	}{
		{1, hostPath, "/state", ""},
		{2, hostPath, "/state", "hostPath"},
		{2, claim, "/tmpfiles", ""},
		{2, claim, "/tmp/state", "to itself"},
		{2, claim, "/share/state", "to itself"},
		{2, claim, "/dev/shm/state", "to itself"},
		{2, claim, "/home/pulumi/state", "to itself"},
		{2, claim, "/home/runner/state", "to itself"},
		{2, claim, "/home", "to itself"},
	} {
		values := fmt.Sprintf(`worker: {replicas: %d, volumes: [{name: v, %s}], volumeMounts: [{name: v, mountPath: %s}], defaultBackend: "file://%[3]s"}`, test.replicas, test.volume, test.folder)
		file := filepath.Join(t.TempDir(), "values.yaml")
		require.NoError(t, os.WriteFile(file, []byte(values), 0o600))
		output, err := helm(t, "template", "holdfast", trial, "--set=crds.install=false", "--values="+file)
		if test.refused == "" {
			assert.NoError(t, err, "%s: %s", values, output)
		} else if assert.Error(t, err, values) {
			assert.Contains(t, output, test.refused, values)
		}
	}
	render(t, "--set=crds.install=false", "--values=../cluster/testdata/values.yaml")
}
