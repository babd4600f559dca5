package e2e

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	"holdfast.dev/holdfast/tests/harness"
	"holdfast.dev/holdfast/tests/localcloud"
)

// watchCommandLines samples the command line of every process until it is called.
func watchCommandLines() (stop func() string) {
	seen := map[string]bool{}
	done := make(chan struct{})
	var sampling sync.WaitGroup
	sampling.Go(func() {
		for tick := time.Tick(20 * time.Millisecond); ; {
			files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
			for _, file := range files {
				line, _ := os.ReadFile(file)
				seen[strings.ReplaceAll(string(line), "\x00", " ")] = true
			}
			select {
			case <-done:
				return
			case <-tick:
			}
		}
	})
	return func() string {
		close(done)
		sampling.Wait()
		var all strings.Builder
		for line := range seen {
			all.WriteString(line + "\n")
		}
		return all.String()
	}
}

func TestSecretsAppearNowhere(t *testing.T) {
	w := harness.Shared(t)
	secrets := map[string]string{"config": "c0nfig-7f3a9", "token": "t0ken-91bd4", "passphrase": "phr4se-55e01"}
	w.Secret("credentials", secrets)
	w.Cloud.RequireToken(secrets["token"])
	stopWatching := watchCommandLines()
	var shown strings.Builder
	look := func() {
		shown.WriteString(w.Run("kubectl", "get", "stacks,events", "-o", "yaml"))
		shown.WriteString(string(harness.JSON(w.Query("app")).Raw))
	}

	// The provider repeats all three in its error.
	heal := w.Cloud.Fail(localcloud.Create, "login", "denied: "+secrets["config"]+" "+secrets["token"]+" "+secrets["passphrase"])
	w.Program("app", things{"login": "${loginPassword}"}, "loginPassword")
	w.Stack("app", harness.UsePassphrase, func(s *spec) {
		s.SecretsRef = map[string]pulumiv1.ResourceRef{"loginPassword": harness.FromSecret("credentials", "config")}
		s.EnvRefs["LOCALCLOUD_TOKEN"] = harness.FromSecret("credentials", "token")
		s.EnvRefs["PULUMI_CONFIG_PASSPHRASE"] = harness.FromSecret("credentials", "passphrase")
	})
	w.AwaitReason("app", "RetryingAfterFailure", "denied: [secret] [secret] [secret]")
	w.AwaitEvent("app", "StackUpdateFailure")
	look()

	heal()
	w.Signal("app", "retry")
	w.AwaitReady("app")
	assert.Equal(t, secrets["config"], w.Value("login"))
	assert.JSONEq(t, `"[secret]"`, string(w.Get("app").Status.Outputs["login"].Raw))
	look()
	w.Run("kubectl", "delete", "stack/app")

	places := map[string]string{"status and events": shown.String(), "history": w.HistoryText("app"), "command lines": stopWatching()}
	logs := []string{"controller", "worker"}
	if w.Temporal != nil { // Under make test-postgres it is not the environment's.
		logs = append(logs, "temporal")
	}
	for _, name := range logs {
		log, err := os.ReadFile(w.LogPath(name))
		require.NoError(t, err)
		places[name+" log"] = string(log)
	}
	// Each place was really looked at.
	assert.Contains(t, places["history"], "denied: [secret]")
	assert.Contains(t, places["worker log"], "denied: [secret]")
	assert.Contains(t, places["command lines"], "--secret -- app:loginPassword")

	for place, text := range places {
		for name, secret := range secrets {
			assert.False(t, strings.Contains(text, secret) || strings.Contains(text, base64.RawStdEncoding.EncodeToString([]byte(secret))), "the %s is in the %s", name, place)
		}
	}
}
