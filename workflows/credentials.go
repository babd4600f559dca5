package workflows

import "holdfast.dev/holdfast/internal/contract"

// A destroy gets the deployed inputs with their credentials read again ("renewed"). The credentials may have been
// pointed at another account since. There the destroy would find nothing and count as done, or find resources of the
// same names.

// renewInputs gives a run of a deleted object the inputs that it is to use.
func (m *memory) renewInputs(request *contract.RunRequest) {
	d := m.Desired
	if d.Deletion == nil || d.Deletion.DeployedInputs == "" {
		return
	}
	request.CurrentInputs = d.Change.Inputs
	if m.credentialsDoubt() != "" {
		request.CurrentInputs = d.Deletion.DeployedInputs
	}
	request.Renewed = request.Operation == contract.Destroy && m.renewalUnverified()
}

// renewalUnverified reports whether a deleted object has renewed credentials that no destroy has tried yet.
func (m *memory) renewalUnverified() bool {
	deletion := m.Desired.Deletion
	renewed := deletion != nil && deletion.DeployedInputs != "" && m.Desired.Change.Inputs != deletion.DeployedInputs
	return renewed && !deletion.UsePresentValues && m.renewal() == nil
}

// renewal is what is known of the credentials as they are now, if anything.
func (m *memory) renewal() *contract.Renewal {
	if renewal := m.Record.Renewal; renewal != nil && renewal.Inputs == m.Desired.Change.Inputs {
		return renewal
	}
	return nil
}

// credentialsDoubt says why the destroy uses the deployed credentials instead of the renewed ones. It is empty if it
// does not.
func (m *memory) credentialsDoubt() string {
	if renewal := m.renewal(); renewal != nil && !m.Desired.Deletion.UsePresentValues {
		return renewal.Doubt
	}
	return ""
}

// recordRenewal records what a destroy found out about renewed credentials. A destroy that went on to delete has found
// all the resources, so its next attempt must not doubt the credentials because the deleted resources are missing.
func (m *memory) recordRenewal(inputs string, result contract.Result) {
	switch {
	case result.Reason == contract.ReasonCredentialsChanged:
		m.Record.Renewal = &contract.Renewal{Inputs: inputs, Doubt: result.Message}
	case result.ReachedResources:
		m.Record.Renewal = &contract.Renewal{Inputs: inputs}
	}
}
