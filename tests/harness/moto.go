package harness

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	"holdfast.dev/holdfast/internal/process"
	"holdfast.dev/holdfast/internal/toolchain"
)

const motoRegion = "us-east-1"

var motoListening = regexp.MustCompile(`Running on (http://127\.0\.0\.1:\d+)`)

// Moto is an emulated AWS on a loopback port. Its methods fail the test on any error.
type Moto struct {
	URL string

	t testing.TB
}

// StartMoto starts an empty one that lasts as long as the test.
func StartMoto(tb testing.TB) *Moto {
	tb.Helper()
	address, stop, err := runMoto(tb.TempDir())
	require.NoError(tb, err)
	tb.Cleanup(stop)
	AuditBeforeCleanup(tb)
	return &Moto{URL: address, t: tb}
}

func runMoto(home string) (address string, stop func(), err error) {
	tools, err := toolchain.Ensure(context.Background(), os.Stderr, toolchain.MotoServer)
	if err != nil {
		return "", nil, err
	}
	ctx, kill := context.WithCancel(context.Background())
	// Its own SDK needs an endpoint before it has a port, and gets one that refuses everything.
	refuser := httptest.NewServer(http.NotFoundHandler())
	cmd := exec.CommandContext(ctx, tools.Path(toolchain.MotoServer), "--host=127.0.0.1", "--port=0")
	cmd.Env = append((&Moto{URL: refuser.URL}).Environ(), "PATH="+os.Getenv("PATH"), "HOME="+home)
	cmd.SysProcAttr = process.DieWithParent() // A test that times out runs no cleanup.
	stop = func() {
		kill()
		_ = cmd.Wait() // It can only say that it was killed.
		refuser.Close()
	}
	log, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		stop()
		return "", nil, err
	}

	patience := time.AfterFunc(Patience, kill)
	defer patience.Stop()
	var printed []string
	for lines := bufio.NewScanner(log); lines.Scan(); printed = append(printed, lines.Text()) {
		if found := motoListening.FindStringSubmatch(lines.Text()); found != nil {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return found[1], stop, nil
		}
	}
	stop()
	return "", nil, fmt.Errorf("moto did not start:\n%s", strings.Join(printed, "\n"))
}

// Environ holds the NAME=value pairs that send an AWS SDK here and nowhere else.
func (m *Moto) Environ() []string {
	return []string{
		"AWS_ENDPOINT_URL=" + m.URL, "AWS_REGION=" + motoRegion, "AWS_EC2_METADATA_DISABLED=true",
		"AWS_ACCESS_KEY_ID=dummy", "AWS_SECRET_ACCESS_KEY=dummy",
	}
}

// Use gives a Stack those variables.
func (m *Moto) Use(spec *pulumiv1.StackSpec) {
	for _, pair := range m.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		spec.EnvRefs[name] = Literal(value)
	}
}

// Bucket creates a bucket, and returns it as a Pulumi backend's URL.
func (m *Moto) Bucket(name string) string {
	m.t.Helper()
	m.S3(http.MethodPut, name, "")
	return "s3://" + name + "?region=" + motoRegion + "&use_path_style=true&endpoint=" + m.URL
}

// S3 sends a request for a path such as "bucket/key" or "bucket?prefix=a", and returns the answer.
func (m *Moto) S3(method, path, body string) string {
	m.t.Helper()
	return m.call("s3", method, path, body, http.Header{"Content-Type": {"application/octet-stream"}})
}

// KMSKey creates a key, and returns it as a Pulumi secrets provider.
func (m *Moto) KMSKey() string {
	m.t.Helper()
	var created struct {
		KeyMetadata struct {
			ID string `json:"KeyId"`
		} `json:"KeyMetadata"`
	}
	answer := m.call("kms", http.MethodPost, "", "{}", http.Header{
		"Content-Type": {"application/x-amz-json-1.1"}, "X-Amz-Target": {"TrentService.CreateKey"},
	})
	require.NoError(m.t, json.Unmarshal([]byte(answer), &created))
	return "awskms://" + created.KeyMetadata.ID + "?region=" + motoRegion
}

func (m *Moto) call(service, method, path, body string, header http.Header) string {
	m.t.Helper()
	request, err := http.NewRequestWithContext(m.t.Context(), method, m.URL+"/"+path, strings.NewReader(body))
	require.NoError(m.t, err)
	// Moto checks no signature, but tells the service from its scope.
	header.Set("Authorization",
		"AWS4-HMAC-SHA256 Credential=dummy/20200101/"+motoRegion+"/"+service+"/aws4_request, SignedHeaders=host, Signature=dummy")
	request.Header = header
	response, err := http.DefaultClient.Do(request)
	require.NoError(m.t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	require.NoError(m.t, err)
	require.Less(m.t, response.StatusCode, http.StatusMultipleChoices, "%s /%s: %s", method, path, answer)
	return string(answer)
}

// CloudFormation calls an action with parameters as name and value in turn, and returns the XML.
func (m *Moto) CloudFormation(action string, parameters ...string) string {
	m.t.Helper()
	form := url.Values{"Action": {action}, "Version": {"2010-05-15"}}
	for pair := range slices.Chunk(parameters, 2) {
		form.Set(pair[0], pair[1])
	}
	return m.call("cloudformation", http.MethodPost, "", form.Encode(), http.Header{"Content-Type": {"application/x-www-form-urlencoded"}})
}
