package engine

import (
	"maps"
	"slices"
	"strings"
)

// A Secret that is made from a file ends in a newline. The newline is dropped from the values that an engine connects
// with, and kept in all others, since a program may deploy such a value or a passphrase may include it.

// connectionVariables say where to connect and with which credentials. No valid value of theirs has a space.
var connectionVariables = []string{
	"PULUMI_BACKEND_URL", "PULUMI_ACCESS_TOKEN", "VAULT_SERVER_TOKEN",
	"AZURE_STORAGE_ACCOUNT", "AZURE_STORAGE_KEY", "AZURE_STORAGE_SAS_TOKEN",
	"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_REGION", "AWS_DEFAULT_REGION",
	"AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_CLOUDFORMATION", "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL_STS",
}

// Environment returns the administrator's variables, overridden by the object's.
func (j *Job) Environment() map[string]string { return trimmed(j.Env, j.Inputs.Environment()) }

// OwnEnvironment returns the object's variables alone.
func (j *Job) OwnEnvironment() map[string]string { return trimmed(j.Inputs.Environment()) }

// ConnectionSettings returns the inputs of a scope that only says how to connect. They lose only their line endings,
// since a password may end in a space.
func (j *Job) ConnectionSettings(scope string) map[string]string {
	settings := j.Inputs.Scoped(scope)
	for name, value := range settings {
		settings[name] = strings.TrimRight(value, "\r\n")
	}
	return settings
}

func merge(layers ...map[string]string) map[string]string {
	env := map[string]string{}
	for _, layer := range layers {
		maps.Copy(env, layer)
	}
	return env
}

// trimmed merges the layers, and trims the connection variables.
func trimmed(layers ...map[string]string) map[string]string {
	env := merge(layers...)
	for _, name := range connectionVariables {
		if value, set := env[name]; set {
			env[name] = strings.TrimSpace(value)
		}
	}
	return env
}

// Environ renders variables for exec.Cmd.Env. Later maps override earlier ones.
func Environ(layers ...map[string]string) []string {
	env := merge(layers...)
	var environ []string
	for _, name := range slices.Sorted(maps.Keys(env)) {
		environ = append(environ, name+"="+env[name])
	}
	return environ
}
