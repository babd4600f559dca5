package activities

import (
	"context"

	"holdfast.dev/holdfast/activities/internal/heartbeat"
	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/runnerapi"
	"holdfast.dev/holdfast/internal/snapshot"
)

// inspect describes this worker. A runner finds the tools and tries the artifacts, so that they are seen as a run sees them.
func (a *activities) inspect(ctx context.Context, request contract.InspectionRequest) (contract.Inspection, error) {
	defer heartbeat.Start(ctx).Stop()
	ctx, stop := a.withLimit(ctx, contract.InspectionLimit)
	defer stop(nil)

	processes := a.launcher.Processes
	found := contract.Inspection{Settings: a.settings, Archive: a.archiveUse(), Layout: string(processes.WorkDir.Mode)}
	runner, err := a.launcher.StartInspector(ctx)
	if err != nil {
		found.RunnerFailure = err.Error()
		return found, nil
	}
	defer runner.Close()

	job := runnerapi.Job{
		Inspection: &runnerapi.InspectionJob{Artifacts: request.Artifacts, ImageHome: processes.Confinement.ImageHome},
		Inputs:     &snapshot.Inputs{},
	}
	ended := execute(ctx, runner, job, func(runnerapi.Message) {})
	if ended.Outcome != contract.Succeeded {
		found.RunnerFailure = string(ended.Outcome) + ": " + ended.Message
	}
	found.Findings = ended.Findings
	return found, nil
}
