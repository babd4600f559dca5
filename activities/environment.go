package activities

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"holdfast.dev/holdfast/internal/mask"
	"holdfast.dev/holdfast/internal/sandbox"
)

// alwaysPassed are the worker's variables that every runner on it gets.
var alwaysPassed = []string{
	"PATH", "LANG", "LC_ALL", "TZ", "SSL_CERT_FILE", "SSL_CERT_DIR", "AWS_EC2_METADATA_DISABLED",
	"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy",
}

// toolchainSetting matches the variables by which an image or a pool tells the languages' tools where they are
// installed, which registry to use and whom to trust. Without them, private names would be looked up in public.
var toolchainSetting = regexp.MustCompile(`^((?i:npm_config)|YARN|PNPM|COREPACK|FNM|BUN|PIP|UV|POETRY|PYENV|DOTNET|NUGET)_|` +
	`^(NODE_(EXTRA_CA_CERTS|OPTIONS|PATH)|GO(PROXY|PRIVATE|NOPROXY|SUMDB|NOSUMDB|INSECURE|FLAGS|ROOT|TOOLCHAIN)|(JAVA|MAVEN|GRADLE)_HOME|` +
	`(REQUESTS|CURL|AWS)_CA_BUNDLE|GIT_SSL_CAINFO|PULUMI_PLUGIN_DOWNLOAD_URL_OVERRIDES)$`)

// authorities matches those of them that name a file of certificates.
var authorities = regexp.MustCompile(`(?i)_(CA_CERTS|CA_BUNDLE|CAINFO|CAFILE|CERT)$`)

var awsCredentialFiles = []string{"AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"}

func passed(names []string) map[string]string {
	env := map[string]string{}
	for _, name := range names {
		if value, set := os.LookupEnv(name); set {
			env[name] = value
		}
	}
	return env
}

// toolchainSettings returns the worker's, without their credentials, and the files of certificates that they name.
func toolchainSettings() (env map[string]string, paths []string) {
	env = map[string]string{}
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		// Without its login, a private registry refuses a run. Without its address, the run would ask a public one.
		value = plainLogin.ReplaceAllString(value, "://")
		if !toolchainSetting.MatchString(name) || mask.CredentialName.MatchString(name) || login.MatchString(value) {
			continue
		}
		if env[name] = value; authorities.MatchString(name) && filepath.IsAbs(value) {
			paths = append(paths, sandbox.Mounted(value))
		}
	}
	return env, paths
}

var (
	// plainLogin matches a URL's user and password, and login also a password that has a slash.
	plainLogin = regexp.MustCompile(`://[^/\s]*@`)
	login      = regexp.MustCompile(`://\S*@`)
	// registrySetting matches the toolchains' settings that say where packages come from, and so hold in any image.
	registrySetting = regexp.MustCompile(`(?i)REGISTRY|INDEX|^GO(NO)?(PROXY|PRIVATE|SUMDB|INSECURE)$|_URL_OVERRIDES$`)
)

// podEnvironment returns the worker's variables that a run in a pod of its own gets.
func podEnvironment(passEnv []string) map[string]string {
	env, _ := toolchainSettings()
	maps.DeleteFunc(env, func(name, _ string) bool { return !registrySetting.MatchString(name) })
	maps.Copy(env, passed(append([]string{"AWS_EC2_METADATA_DISABLED"}, passEnv...)))
	return env
}

// awsIdentity returns the worker's AWS variables, and the paths that they name.
func awsIdentity() (env map[string]string, paths []string) {
	env = map[string]string{}
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		if !strings.HasPrefix(name, "AWS_") {
			continue
		}
		env[name] = value
		if filepath.IsAbs(value) {
			paths = append(paths, sandbox.Mounted(value))
		}
	}
	return env, paths
}
