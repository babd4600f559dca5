package engine

import (
	"maps"
	"strings"
)

// connecting are the variables that say where to connect and as whom, and that no blank can be a part of.
var connecting = []string{
	"PULUMI_BACKEND_URL", "PULUMI_ACCESS_TOKEN", "VAULT_SERVER_TOKEN", "AZURE_STORAGE_ACCOUNT", "AZURE_STORAGE_KEY", "AZURE_STORAGE_SAS_TOKEN",
	"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_REGION", "AWS_DEFAULT_REGION",
	"AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_CLOUDFORMATION", "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL_STS",
}

// A Secret that is made from a file ends in a newline. This file has the one rule for it: it is dropped from what an
// engine connects with, and kept in all else, since a program may deploy it or a passphrase have it.

// Environment is the administrator's variables with the object's over them.
func (j *Job) Environment() map[string]string { return trimmed(j.Env, j.Inputs.Environment()) }

// OwnEnvironment is the object's variables alone.
func (j *Job) OwnEnvironment() map[string]string { return trimmed(j.Inputs.Environment()) }

// ConnectionSettings are the inputs of a scope that only says how to connect. A password among them keeps its spaces.
func (j *Job) ConnectionSettings(scope string) map[string]string {
	settings := j.Inputs.Scoped(scope)
	for name, value := range settings {
		settings[name] = strings.TrimRight(value, "\r\n")
	}
	return settings
}

func trimmed(layers ...map[string]string) map[string]string {
	env := map[string]string{}
	for _, layer := range layers {
		maps.Copy(env, layer)
	}
	for _, name := range connecting {
		if value, set := env[name]; set {
			env[name] = strings.TrimSpace(value)
		}
	}
	return env
}
