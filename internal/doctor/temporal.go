package doctor

import (
	"context"
	"slices"

	"holdfast.dev/holdfast/internal/contract"
	"holdfast.dev/holdfast/internal/diagnosis"
)

// checkBehindController makes the checks that only a controller can make, and returns what it has found of each pool.
func (e *examination) checkBehindController(ctx context.Context, objects []*candidate) ([]Finding, map[string]diagnosis.Pool) {
	const workers = "the pools, their tools, the sandbox or Flux's artifacts"
	target := e.installation.target
	if target == nil {
		return []Finding{e.unreached(Temporal, "Temporal"), e.unreached(Pools, workers)}, nil
	}
	answer, err := e.Ask(ctx, *target, diagnosis.Request{Sources: sourcesToTry(objects)})
	if err != nil {
		return []Finding{Temporal.unchecked("Temporal", "", err), Pools.unchecked(workers, "", err)}, nil
	}
	if outage := answer.Temporal.Outage; outage != nil {
		return []Finding{
			temporalOutage(answer.Temporal.Namespace, *outage),
			Pools.note(Unchecked, "Cannot check %s without Temporal.", workers).fix("Run this again once Temporal is mended."),
		}, nil
	}

	findings := checkTemporal(answer.Temporal)
	pools := map[string]diagnosis.Pool{}
	for _, pool := range answer.Pools {
		pools[pool.Name] = pool
		findings = append(findings, e.checkPool(pool, objects)...)
	}
	return append(findings, checkArchive(answer.Archive, answer.Pools)...), pools
}

// unreached is the finding of a check that needs an installation, or an answer from its controller.
func (e *examination) unreached(check Check, what string) Finding {
	if e.installation.absent {
		return check.note(Unchecked, "Cannot check %s before Holdfast is installed.", what).fix("Run this again once it is.")
	}
	return check.note(Unchecked, "Cannot check %s without the controller.", what).fix("Mend what the finding on the controller names.")
}

func temporalOutage(namespace string, outage diagnosis.Outage) Finding {
	const effect = "Nothing is deployed or destroyed meanwhile."
	switch outage.Cause {
	case diagnosis.NoNamespace:
		return Temporal.note(Failure, "Temporal has no namespace %q. %s", namespace, effect).
			fix("Create it, as deploy/temporal/setup.sh does, or correct the chart's temporal.namespace.")
	case diagnosis.Refused:
		return Temporal.note(Failure, "Temporal refuses the controller the namespace %q: %s. %s", namespace, clause(outage.Message), effect).
			fix("Correct the chart's temporal.namespace, or the credentials in temporal.tls or temporal.apiKey.")
	default:
		return Temporal.note(Failure, "The controller cannot reach Temporal: %s. %s", clause(outage.Message), effect).
			fix("Start Temporal, or correct the chart's temporal.address, temporal.tls or networkPolicy.controllerEgress.")
	}
}

func checkTemporal(found diagnosis.Temporal) []Finding {
	findings := slices.Concat(
		checkPollers(found.Controllers, "controller", "no run can begin, and no status is written",
			"Read the controller's log. One of its replicas must hold the Lease holdfast-controller."),
		checkPollers(found.Workflows, "worker", "no workflow goes on",
			"Start workers of the controller's version and Temporal namespace, or read their log."),
	)
	if found.AttributesUnknown != "" {
		findings = append(findings, Temporal.note(Unchecked, "Cannot check the search attributes: %s.", clause(found.AttributesUnknown)).
			fix("Mend Temporal's visibility store, or let the controller's credentials count workflows."))
	}
	if len(found.BadAttributes) > 0 {
		findings = append(findings, Temporal.note(Warning,
			"The search attributes %s are missing or of another type. Stacks run, but Temporal's UI and CLI cannot find them by those.",
			contract.List(found.BadAttributes)).fix("Register them, as deploy/temporal/setup.sh does."))
	}
	if len(findings) == 0 {
		return []Finding{Temporal.note(OK,
			"The namespace %q answers and has the search attributes, and a controller and a worker of this version poll it.", found.Namespace)}
	}
	return findings
}

func checkPollers(pollers diagnosis.Pollers, who, effect, fix string) []Finding {
	switch {
	case pollers.Count > 0:
		return nil
	case pollers.Unknown != "":
		return []Finding{Temporal.note(Unchecked, "Cannot check who polls the task queue %s: %s.", pollers.Queue, clause(pollers.Unknown)).
			fix("Let the controller's credentials describe task queues.")}
	}
	return []Finding{Temporal.note(Failure, "No %s polls the task queue %s, so %s.%s",
		who, pollers.Queue, effect, otherVersions(pollers.OtherVersions)).fix("%s", fix)}
}

func otherVersions(versions []string) string {
	if len(versions) == 0 {
		return ""
	}
	return " Those that run are of the version " + contract.List(versions) + "."
}
