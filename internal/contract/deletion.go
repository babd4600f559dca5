package contract

import "time"

// Deletion is what the controller sees of an object that is being deleted.
type Deletion struct {
	Since time.Time `json:"since"`
	// Deadline is when to give up. Zero means never.
	Deadline time.Time `json:"deadline,omitzero"`
	// DeployedInputs names the snapshot of the deployed inputs, which the desired change has read again. It is empty if
	// there is no such snapshot.
	DeployedInputs string `json:"basis,omitempty"`
	// FromSpec says that the destroy fetches and runs the desired change instead of the deployed one. With DeployedInputs,
	// the desired change has the revision that a person named. Without, it is the present spec's, with a source if one
	// could be resolved.
	FromSpec bool `json:"fromSpec,omitempty"`
	// UsePresentValues says that a person has asked for the present values of all that the deployed inputs refer to.
	UsePresentValues bool `json:"vouched,omitempty"`
	// Obstacle is a fact of the cluster that rules out a destroy.
	Obstacle *Problem `json:"obstacle,omitempty"`
	// Dependents must be destroyed first.
	Dependents []Dependent `json:"dependents,omitempty"`
}

// Dependent named this object as a prerequisite when it last deployed.
type Dependent struct {
	Object ObjectRef `json:"object"`
	// OrphanRecord is set if the dependent is gone and its resources are not.
	OrphanRecord string `json:"orphanRecord,omitempty"`
}

// Renewal is what a destroy found out about the deployed inputs with their credentials read again.
type Renewal struct {
	// Inputs names the snapshot with the renewed credentials.
	Inputs string `json:"inputs"`
	// Doubt says why the credentials may lead to another account. It is empty once they are known not to.
	Doubt string `json:"doubt,omitempty"`
}
