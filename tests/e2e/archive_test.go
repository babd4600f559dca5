package e2e

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	"holdfast.dev/holdfast/internal/archive"
	"holdfast.dev/holdfast/internal/archive/address"
	"holdfast.dev/holdfast/internal/devenv"
	"holdfast.dev/holdfast/tests/harness"
)

func TestArchiveOutage(t *testing.T) {
	t.Parallel()
	moto := harness.StartMoto(t)
	moto.S3(http.MethodPut, "runs", "")
	cable := harness.NewCable(t, strings.TrimPrefix(moto.URL, "http://"))
	cable.Cut() // Both programs start without their archive.
	keys := t.TempDir()
	for _, name := range []string{"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"} {
		require.NoError(t, os.WriteFile(filepath.Join(keys, name), []byte("dummy"), 0o600))
	}
	w := harness.Start(t, devenv.Options{
		Archive: address.Flags{URL: "s3://runs/prod?use_path_style=true&endpoint=http://" + cable.Address, CredentialsDir: keys},
	}).World(t)
	waiting := func() int {
		var entries corev1.SecretList
		require.NoError(t, w.Client.List(t.Context(), &entries, client.InNamespace(devenv.Namespace), client.HasLabels{archive.OutboxLabel}))
		return len(entries.Items)
	}

	w.Deploy("app", harness.Things{"app": "v1"}, func(spec *pulumiv1.StackSpec) { spec.DestroyOnFinalize = true })
	w.Delete("app")
	w.AwaitNoTrace("app")
	assert.Empty(t, w.Names())
	assert.GreaterOrEqual(t, waiting(), 4, "the two runs and their attempts outlive the object")

	w.AwaitLog("controller", "Cannot write to the archive")
	w.Await("both programs to report the outage", func() error {
		down := func(metrics string) error {
			return harness.Unless(strings.Contains(metrics, "\nholdfast_archive_up 0"), "a process has its archive up")
		}
		return errors.Join(down(w.ControllerMetrics()), down(w.Metrics(w.Worker)))
	})
	report, _ := w.Try("holdfast", "doctor")
	assert.Regexp(t, `Warning +Archive: The controller cannot write to the archive s3://runs/prod`, report)
	assert.Regexp(t, `Warning +Archive: The last upload of a worker of the pool default failed`, report)

	cable.Mend()
	w.Await("the outbox to empty", func() error { return harness.Unless(waiting() == 0, "entries wait") })
	history := w.Run("holdfast", "history", "app")
	assert.Regexp(t, `(?s)destroy +succeeded.*apply +succeeded`, history)
	runs := regexp.MustCompile(`app-[0-9a-f]{11}`).FindAllString(history, -1)
	require.Len(t, runs, 2, history)
	w.Await("the apply's log to arrive", func() error {
		log, err := w.Try("holdfast", "logs", "app", "--run", runs[1])
		return errors.Join(err, harness.Unless(strings.Contains(log, "created"), "the log is %s", log))
	})
	assert.NotContains(t, w.Run("holdfast", "history", "app", "--run", runs[1]), "lost")
	assert.Contains(t, moto.S3(http.MethodGet, "runs?prefix=prod/logs/", ""), ".log.gz</Key>")
}
