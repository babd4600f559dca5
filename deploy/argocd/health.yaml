# Health rules for Argo CD, as a patch:
#
#   kubectl -n argocd patch configmap argocd-cm --patch-file deploy/argocd/health.yaml
data:
  resource.customizations.health.pulumi.com_Stack: &stack |
    if obj.spec ~= nil and obj.spec.suspend then
      return {status = "Suspended", message = "spec.suspend is set."}
    end

    local conditions = {}
    for _, condition in ipairs(obj.status and obj.status.conditions or {}) do
      if condition.observedGeneration == obj.metadata.generation then
        conditions[condition.type] = condition
      end
    end
    local ready, stalled, reconciling = conditions.Ready, conditions.Stalled, conditions.Reconciling

    if ready == nil then
      return {status = "Progressing", message = "Holdfast has not seen this change yet."}
    elseif ready.status == "True" then
      return {status = "Healthy", message = ready.message}
    elseif stalled ~= nil and stalled.status == "True" then
      return {status = "Degraded", message = stalled.message}
    elseif reconciling == nil then
      -- A Terraform at rest: it has drifted, or has a plan that it may not apply.
      return {status = ready.status == "False" and "Degraded" or "Suspended", message = ready.message}
    elseif reconciling.reason == "AwaitingApproval" or reconciling.reason == "HeldForRollout" then
      return {status = "Suspended", message = reconciling.message}
    end
    return {status = "Progressing", message = ready.message}
  resource.customizations.health.infra.contrib.fluxcd.io_Terraform: *stack
  resource.customizations.health.cloudformation.contrib.fluxcd.io_CloudFormationStack: *stack
  resource.customizations.health.holdfast.dev_StackRollout: |
    local health = {
      Succeeded = "Healthy",
      Failed = "Degraded", InitializationFailed = "Degraded", Stuck = "Degraded", Superseded = "Degraded", Undone = "Degraded",
      Initializing = "Progressing", Progressing = "Progressing", Stopping = "Progressing", RollingBack = "Progressing",
      Initialized = "Suspended", Waiting = "Suspended", Stopped = "Suspended",
    }
    local status = obj.status or {}
    return {status = health[status.phase or ""] or "Progressing", message = status.message}
  resource.customizations.health.holdfast.dev_RolloutStrategy: |
    for _, condition in ipairs(obj.status and obj.status.conditions or {}) do
      if condition.type == "Ready" and condition.status == "False" and condition.observedGeneration == obj.metadata.generation then
        return {status = "Degraded", message = condition.message}
      end
    end
    return {status = "Healthy", message = obj.status and obj.status.message}
  resource.customizations.health.holdfast.dev_StackOperation: |
    for _, condition in ipairs(obj.status and obj.status.conditions or {}) do
      if condition.type == "Succeeded" then
        if condition.status ~= "Unknown" then
          return {status = condition.status == "True" and "Healthy" or "Degraded", message = condition.message}
        end
        local needsPerson = condition.reason == "AwaitingApproval" or condition.reason == "Suspended"
        return {status = needsPerson and "Suspended" or "Progressing", message = condition.message}
      end
    end
    return {status = "Progressing", message = "Holdfast has not seen this operation yet."}
