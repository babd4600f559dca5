package stack

import (
	pulumiv1 "holdfast.dev/holdfast/api/pulumi/v1"
	"holdfast.dev/holdfast/controller/internal/kind"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/contract/pulumiopts"
)

// Inherit reads the status that the Pulumi Kubernetes Operator left.
func (a adapter) Inherit() contract.Record {
	status, last := a.stack.Status, a.stack.Status.LastUpdate
	if last == nil && status.CurrentUpdate == nil {
		return contract.Record{}
	}
	if last == nil {
		last = &pulumiv1.StackUpdateState{}
	}
	spec := a.Spec()
	run := inheritedRun(*last, a.stack.DeletionTimestamp != nil && !a.narrowsDestroy())
	succeeded := run.Outcome == contract.Succeeded
	record := contract.Record{SucceededRevision: last.LastSuccessfulCommit}
	if last.State != "" {
		record.History = []contract.Run{run}
	}

	// The status does not say how far a failed update got, so any update but a preview may have deployed.
	ranForReal := run.Operation != contract.Preview && last.State != ""
	if !spec.Policy.Preview || ranForReal || len(status.Outputs) > 0 {
		record.Deployed = a.inheritedDeployment(spec.Prerequisites)
		record.Deployed.Confirmed = succeeded || status.ProjectInfo != nil || last.LastSuccessfulCommit != ""
	}
	if !succeeded || status.CurrentUpdate != nil {
		return record
	}

	record.Destroyed = run.Operation == contract.Destroy
	if !record.Destroyed && spec.Policy.Preview == (run.Operation == contract.Preview) {
		change := contract.Change{Generation: last.Generation, Revision: last.LastSuccessfulCommit, Request: run.Request}
		record.InheritSuccess(change, run.EndedAt)
	}
	return record
}

// narrowsDestroy reports whether the replaced operator's destroy may have left resources:
// that operator gave the template's targets to every operation.
func (a adapter) narrowsDestroy() bool {
	template := a.stack.Spec.UpdateTemplate
	return template != nil && (len(template.Spec.Target) > 0 || template.Spec.Type == pulumiopts.Destroy)
}

func inheritedRun(last pulumiv1.StackUpdateState, finalizing bool) contract.Run {
	run := contract.Run{
		Name: last.Name, Operation: contract.Apply, Verb: last.Type, Outcome: contract.Failed, Message: contract.Clip(last.Message, 1024),
		Revision: last.LastAttemptedCommit, Generation: last.Generation, Request: contract.ReconcileRequest{Own: last.ReconcileRequest},
		Permalink: last.Permalink,
	}
	switch {
	case last.Type == pulumiopts.Preview:
		run.Operation = contract.Preview
	case last.Type == pulumiopts.Destroy && finalizing:
		run.Operation = contract.Destroy
	}
	if last.State == pulumiv1.UpdateSucceeded {
		run.Outcome = contract.Succeeded
	}
	if last.LastResyncTime != nil {
		run.EndedAt = last.LastResyncTime.UTC()
	}
	return run
}

func (a adapter) inheritedDeployment(prerequisites []kind.Prerequisite) *contract.Deployment {
	var d contract.Deployment
	if info := a.stack.Status.ProjectInfo; info != nil {
		d.Identity.Project, d.Runtime = info.Name, info.Runtime
	} else if program := a.stack.Spec.ProgramRef; program != nil {
		d.Identity.Project = program.Name
	}
	for _, p := range prerequisites {
		d.Prerequisites = append(d.Prerequisites, p.Object)
	}
	return &d
}
