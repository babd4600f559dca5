package workflows

import "holdfast.dev/holdfast/internal/contract"

// A destroy has the deployed inputs with their credentials read again. Those may have been pointed at another
// account since, where it would find nothing and count as done, or find resources of the same names.

// renewInputs gives a run of a deleted object the inputs that it is to use.
func (m *memory) renewInputs(request *contract.RunRequest) {
	d := m.Desired
	if d.Deletion == nil || d.Deletion.DeployedInputs == "" {
		return
	}
	if request.CurrentInputs = d.Change.Inputs; m.doubt() != "" {
		request.CurrentInputs = d.Deletion.DeployedInputs
	}
	request.Renewed = request.Operation == contract.Destroy && d.Change.Inputs != d.Deletion.DeployedInputs && !d.Deletion.UsePresentValues && m.renewal() == nil
}

// renewal is what is known of the credentials as they are now, if anything.
func (m *memory) renewal() *contract.Renewal {
	if renewal := m.Record.Renewal; renewal != nil && renewal.Inputs == m.Desired.Change.Inputs {
		return renewal
	}
	return nil
}

// doubt says why the destroy uses the deployed credentials instead.
func (m *memory) doubt() string {
	if renewal := m.renewal(); renewal != nil && !m.Desired.Deletion.UsePresentValues {
		return renewal.Doubt
	}
	return ""
}

// judgeRenewal takes in the result of a destroy with renewed credentials. One that went on to delete has
// found all the resources, and its next attempt must not take the lack of those that it deleted for a doubt.
func (m *memory) judgeRenewal(inputs string, result contract.Result) {
	switch {
	case result.Reason == contract.ReasonCredentialsChanged:
		m.Record.Renewal = &contract.Renewal{Inputs: inputs, Doubt: result.Message}
	case result.ReachedResources:
		m.Record.Renewal = &contract.Renewal{Inputs: inputs}
	}
}
