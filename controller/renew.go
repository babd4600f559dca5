package controller

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"regexp"

	"holdfast.dev/holdfast/controller/internal/refs"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/snapshot"
)

// credentialName matches the names of a program's inputs that let it in, as opposed to those that say what or where to deploy.
var credentialName = regexp.MustCompile(`(?i)token|pass|secret|cred|auth|cert|(api|access|private|client|account|app)[-_.]?key|kubeconfig|username|client[-_.]?id`)

// renewInputs stores the deployed inputs with their credentials read again, so that a destroy has rotated ones, and the old ones
// if the Secret is gone. With all, every reference is read again. The name is the deployed one if nothing has changed.
// It returns snapshot.ErrUnusable if the inputs, or the files that were retained with them, are lost.
func (c *controller) renewInputs(ctx context.Context, owner contract.ObjectRef, deployed contract.Deployment, all bool) (name string, err error) {
	if lost, err := c.cannotDestroy(ctx, deployed); err != nil || lost {
		return "", cmp.Or(err, snapshot.ErrUnusable)
	}
	var inputs snapshot.Inputs
	if err := c.snapshots.Get(ctx, owner, deployed.Change.Inputs, &inputs); err != nil {
		return "", err
	}
	reader, isInput := refs.NewReader(c.cluster, owner.Namespace), c.kinds[owner.Kind].IsInput
	env, envErr := reader.Refresh(ctx, inputs.Env)
	config, configErr := reader.Refresh(ctx, inputs.Config)
	if err := errors.Join(envErr, configErr); err != nil {
		return "", err
	}
	if !all {
		env = withCredentials(inputs.Env, env, func(scope, name string) bool {
			return !feedsProgram(isInput, &inputs, scope, name) || scope == "" && credentialName.MatchString(name)
		})
		config = withCredentials(inputs.Config, config, func(_, name string) bool { return credentialName.MatchString(name) })
	}
	if sameValues(env, inputs.Env) && sameValues(config, inputs.Config) || checkEnv(env, nil) != nil {
		return deployed.Change.Inputs, nil //nolint:nilerr // New values that no run could take leave the old ones.
	}
	inputs.Env, inputs.Config = env, config
	if name, err = c.snapshots.Put(ctx, c.key, owner, &inputs); errors.Is(err, snapshot.ErrTooLarge) {
		return deployed.Change.Inputs, nil // The old values will have to do.
	}
	return name, err
}

// withCredentials returns the old bindings, with the current values of the credentials that come from Secrets.
func withCredentials(old, current []snapshot.Binding, isCredential func(scope, name string) bool) []snapshot.Binding {
	merged := make([]snapshot.Binding, len(old))
	for i, binding := range old {
		if merged[i] = binding; binding.From == nil || binding.From.Kind != snapshot.FromSecret {
			continue
		}
		values := map[string]string{}
		maps.Copy(values, current[i].Values)
		maps.DeleteFunc(values, func(name, _ string) bool { return !isCredential(binding.Scope, name) })
		for name, value := range binding.Values {
			if !isCredential(binding.Scope, name) {
				values[name] = value
			}
		}
		merged[i].Values = values
	}
	return merged
}

func sameValues(a, b []snapshot.Binding) bool {
	for i := range a {
		if !maps.Equal(a[i].Values, b[i].Values) {
			return false
		}
	}
	return true
}
