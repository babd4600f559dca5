package devenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"holdfast.dev/holdfast/internal/toolchain"
)

var (
	// inherited are the only variables of the user's that every process gets.
	inherited = []string{"LANG", "TMPDIR", "TZ", "USER"}

	// network are the user's variables that fetches and plugin downloads may depend on.
	network = []string{
		"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy",
		"SSL_CERT_DIR", "SSL_CERT_FILE",
	}

	// logins are the variables that would carry the user's own logins into a
	// shell that has loaded the env file.
	logins = []string{
		"PULUMI_ACCESS_TOKEN", "PULUMI_CREDENTIALS_PATH",
		"TEMPORAL_API_KEY", "TEMPORAL_CODEC_AUTH", "TEMPORAL_CODEC_ENDPOINT", "TEMPORAL_ENV", "TEMPORAL_PROFILE",
		"TEMPORAL_TLS", "TEMPORAL_TLS_CA", "TEMPORAL_TLS_CERT", "TEMPORAL_TLS_KEY",
		"TEMPORAL_TLS_CLIENT_CERT_DATA", "TEMPORAL_TLS_CLIENT_CERT_PATH",
		"TEMPORAL_TLS_CLIENT_KEY_DATA", "TEMPORAL_TLS_CLIENT_KEY_PATH",
		"TEMPORAL_TLS_SERVER_CA_CERT_DATA", "TEMPORAL_TLS_SERVER_CA_CERT_PATH",
		"TEMPORAL_TLS_DISABLE_HOST_VERIFICATION", "TEMPORAL_TLS_SERVER_NAME",
	}
)

// Environ returns a complete environment for running kubectl, temporal, pulumi
// or holdfast as an administrator. It holds none of the user's credentials.
func (e *Environment) Environ() []string {
	return slices.Concat(e.baseEnv(), e.clientEnv())
}

// EnvFile returns the shell file that points a user's shell at the environment.
// It exists from when the environment is ready until it stops.
func (e *Environment) EnvFile() string { return e.path("env") }

func (e *Environment) writeEnvFile() error {
	lines := []string{
		"# Load this file to use the local Holdfast environment. Each start rewrites it.",
		"unset " + strings.Join(logins, " "),
		fmt.Sprintf(`export PATH=%s"${PATH:+:$PATH}"`, ShellQuote(e.searchPath())),
	}
	if e.opts.Offline {
		lines = append(lines, "unset AWS_PROFILE AWS_SESSION_TOKEN")
	}
	for _, pair := range slices.Concat(e.clientEnv(), e.offlineEnv) {
		name, value, _ := strings.Cut(pair, "=")
		lines = append(lines, "export "+name+"="+ShellQuote(value))
	}
	return writeFile(e.EnvFile(), []byte(strings.Join(lines, "\n")+"\n"))
}

func (e *Environment) defineOffline() error {
	if !e.opts.Offline {
		return nil
	}
	var closed port // Reserved, so that no other environment listens on it.
	if err := e.ports.reserve(&closed); err != nil {
		return err
	}
	e.offlineEnv = []string{
		"PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION=true",
		// `pulumi install` downloads plugins whatever that says.
		"PULUMI_PLUGIN_DOWNLOAD_URL_OVERRIDES=.*=" + closed.url(),
		"PULUMI_API=" + closed.url(),
		"NPM_CONFIG_REGISTRY=" + closed.url(),
		"NPM_CONFIG_FETCH_RETRIES=0",
		"PIP_INDEX_URL=" + closed.url(),
		"GOPROXY=" + closed.url(),
		"AWS_ACCESS_KEY_ID=dummy",
		"AWS_SECRET_ACCESS_KEY=dummy",
		"AWS_REGION=us-east-1",
		"AWS_ENDPOINT_URL=" + closed.url(),
		"AWS_EC2_METADATA_DISABLED=true",
	}
	return nil
}

// baseEnv is what every process gets. A home of its own hides the user's configuration files.
func (e *Environment) baseEnv() []string {
	own := []string{"PATH=" + e.searchPath(), "HOME=" + e.path("home"), e.pulumiHome()}
	return slices.Concat(own, lookup(inherited), e.reachEnv())
}

// pulumiHome is needed besides HOME, as Pulumi finds the user's home in the user database.
func (e *Environment) pulumiHome() string {
	return "PULUMI_HOME=" + e.path("home", ".pulumi")
}

// reachEnv says how a process may reach beyond the machine, or that it may not.
func (e *Environment) reachEnv() []string {
	if e.opts.Offline {
		return e.offlineEnv
	}
	return lookup(network)
}

// clientEnv points command-line tools at the environment, and away from the user's files.
func (e *Environment) clientEnv() []string {
	return append([]string{
		"KUBECONFIG=" + e.Kubeconfig(Admin),
		"KUBECACHEDIR=" + e.path("home", ".kube", "cache"),
		"TEMPORAL_ADDRESS=" + e.TemporalAddress,
		"TEMPORAL_NAMESPACE=" + temporalNamespace,
		"TEMPORAL_CONFIG_FILE=" + e.temporalConfig(),
		"TEMPORAL_ENV_FILE=" + e.path("home", "temporal.yaml"),
		e.pulumiHome(),
		"PULUMI_BACKEND_URL=file://" + e.StateDir("default"),
		"PULUMI_SKIP_UPDATE_CHECK=true",
	}, slices.Concat(e.tofuEnv(), e.cloudEnv())...)
}

// engineEnv is what a worker is told to pass on to engines.
func (e *Environment) engineEnv() []string {
	return slices.Concat([]string{"PULUMI_SKIP_UPDATE_CHECK=true"}, e.reachEnv(), e.tofuEnv(), e.cloudEnv(), e.opts.EngineEnv)
}

func (e *Environment) cloudEnv() []string {
	if e.CloudURL == "" {
		return nil
	}
	return []string{"LOCALCLOUD_ENDPOINT=" + e.CloudURL}
}

func (e *Environment) searchPath() string {
	dirs := append(e.tools.Dirs(), e.opts.BinDir)
	if path := os.Getenv("PATH"); path != "" {
		dirs = append(dirs, path)
	}
	if dir := ownPulumiDir(); dir != "" {
		dirs = append(dirs, dir)
	}
	return strings.Join(dirs, string(os.PathListSeparator))
}

// ownPulumiDir returns the folder that the user's pulumi is a link into, or "". That CLI
// finds the language hosts beside itself, but the pinned one looks for them on PATH.
func ownPulumiDir() string {
	link, err := exec.LookPath(toolchain.Pulumi)
	if err != nil {
		return ""
	}
	file, err := filepath.EvalSymlinks(link)
	if err != nil || file == link {
		return ""
	}
	return filepath.Dir(file)
}

// lookup returns the NAME=value pairs of those of the user's variables that are set.
func lookup(names []string) []string {
	var pairs []string
	for _, name := range names {
		if value, ok := os.LookupEnv(name); ok {
			pairs = append(pairs, name+"="+value)
		}
	}
	return pairs
}

// namesOf returns the distinct names of NAME=value pairs, sorted.
func namesOf(pairs []string) []string {
	names := make([]string, len(pairs))
	for i, pair := range pairs {
		names[i], _, _ = strings.Cut(pair, "=")
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// ShellQuote returns s as one word of a POSIX shell, in quotes if it needs them.
func ShellQuote(s string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:"
	if s != "" && strings.Trim(s, plain) == "" {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}
