version: "2"

run:
  timeout: 30m
  build-tags: [upgrade]

linters:
  default: standard
  enable:
    - bodyclose
    - containedctx
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - exhaustive
    - forbidigo
    - forcetypeassert
    - gocritic
    - lll
    - misspell
    - nilerr
    - nolintlint
    - revive
    - testifylint
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    depguard:
      rules:
        controller:
          # The property test of rollouts runs the workflow against the controller's activities.
          files: ["${base-path}/controller/**", "!**/controller/internal/rolloutproperty/*_test.go"]
          deny:
            - {pkg: holdfast.dev/holdfast/workflows, desc: they meet in internal/contract}
            - {pkg: holdfast.dev/holdfast/activities, desc: they meet in internal/contract}
        workflows:
          files: ["${base-path}/workflows/**", "!$test"]
          list-mode: strict
          allow: [$gostd, go.temporal.io/sdk, go.temporal.io/api/enums, holdfast.dev/holdfast/internal/contract$, holdfast.dev/holdfast/workflows/internal]
        activities:
          files: ["${base-path}/activities/**"]
          deny:
            - {pkg: holdfast.dev/holdfast/controller, desc: they meet in internal/contract}
            - {pkg: holdfast.dev/holdfast/workflows, desc: they meet in internal/contract}
            - {pkg: holdfast.dev/holdfast/api, desc: workers know no CRDs}
        # The layers of the controller, as docs/architecture.md lists them. Each rule keeps all the layers below from one layer.
        controller-basics:
          files: ["**/controller/internal/{kind,refs,source,leftstack,kube,queue,refusal,sweep,object,events}/**", "!$test"]
          deny:
            - {pkg: holdfast.dev/holdfast/controller/internal/placement$, desc: it is of a higher layer}
            - {pkg: holdfast.dev/holdfast/controller/internal/retention$, desc: it is of a higher layer}
            - {pkg: holdfast.dev/holdfast/controller/internal/workflow$, desc: it is of a higher layer}
            - {pkg: holdfast.dev/holdfast/controller/internal/statesecret$, desc: it is of a higher layer}
            - {pkg: holdfast.dev/holdfast/controller/internal/ticket$, desc: it is of a higher layer}
            - {pkg: holdfast.dev/holdfast/controller/internal/obstacle$, desc: it is of a higher layer}
            - {pkg: holdfast.dev/holdfast/controller/internal/resolve$, desc: it is of a higher layer}
            - {pkg: holdfast.dev/holdfast/controller/internal/status$, desc: it is of a higher layer}
            - {pkg: holdfast.dev/holdfast/controller/internal/orphan$, desc: it is of a higher layer}
        controller-stores:
          files: ["**/controller/internal/{kind,refs,source,leftstack,kube,queue,refusal,sweep,object,events,placement,retention,workflow,statesecret,ticket,obstacle,resolve,status,orphan}/**", "!$test"]
          deny:
            - {pkg: holdfast.dev/holdfast/controller/internal/publish$, desc: it is of a higher layer}
            - {pkg: holdfast.dev/holdfast/controller/internal/prerequisite$, desc: it is of a higher layer}
            - {pkg: holdfast.dev/holdfast/controller/internal/promotion$, desc: it is of a higher layer}
            - {pkg: holdfast.dev/holdfast/controller/internal/ownership$, desc: it is of a higher layer}
            - {pkg: holdfast.dev/holdfast/controller/internal/operation$, desc: it is of a higher layer}
            - {pkg: holdfast.dev/holdfast/controller/internal/gc$, desc: it is of a higher layer}
            - {pkg: holdfast.dev/holdfast/controller/internal/observe$, desc: it is of a higher layer}
            - {pkg: holdfast.dev/holdfast/controller/internal/metrics$, desc: it is of a higher layer}
        controller-decisions:
          files: ["**/controller/internal/{kind,refs,source,leftstack,kube,queue,refusal,sweep,object,events,placement,retention,workflow,statesecret,ticket,obstacle,resolve,status,orphan,publish,prerequisite,promotion,ownership,operation,gc,observe,metrics}/**", "!$test"]
          list-mode: lax # A package that no layer lists is an entry point.
          deny: [{pkg: holdfast.dev/holdfast/controller/internal, desc: it is of a higher layer}]
          allow:
            - holdfast.dev/holdfast/controller/internal/events$
            - holdfast.dev/holdfast/controller/internal/gc$
            - holdfast.dev/holdfast/controller/internal/kind$
            - holdfast.dev/holdfast/controller/internal/kube$
            - holdfast.dev/holdfast/controller/internal/leftstack$
            - holdfast.dev/holdfast/controller/internal/metrics$
            - holdfast.dev/holdfast/controller/internal/object$
            - holdfast.dev/holdfast/controller/internal/observe$
            - holdfast.dev/holdfast/controller/internal/obstacle$
            - holdfast.dev/holdfast/controller/internal/operation$
            - holdfast.dev/holdfast/controller/internal/orphan$
            - holdfast.dev/holdfast/controller/internal/ownership$
            - holdfast.dev/holdfast/controller/internal/placement$
            - holdfast.dev/holdfast/controller/internal/prerequisite$
            - holdfast.dev/holdfast/controller/internal/promotion$
            - holdfast.dev/holdfast/controller/internal/publish$
            - holdfast.dev/holdfast/controller/internal/queue$
            - holdfast.dev/holdfast/controller/internal/refs$
            - holdfast.dev/holdfast/controller/internal/refusal$
            - holdfast.dev/holdfast/controller/internal/resolve$
            - holdfast.dev/holdfast/controller/internal/retention$
            - holdfast.dev/holdfast/controller/internal/source$
            - holdfast.dev/holdfast/controller/internal/statesecret$
            - holdfast.dev/holdfast/controller/internal/status$
            - holdfast.dev/holdfast/controller/internal/sweep$
            - holdfast.dev/holdfast/controller/internal/ticket$
            - holdfast.dev/holdfast/controller/internal/workflow$
        controller-jobs:
          files: ["**/controller/internal/**", "!**/controller/internal/controllertest/**", "!$test"]
          deny:
            - {pkg: holdfast.dev/holdfast/controller/internal/parts, desc: a job is given only the parts that it uses}
            - {pkg: holdfast.dev/holdfast/controller/internal/controllertest, desc: a job is given only the parts that it uses}
            - {pkg: holdfast.dev/holdfast/controller/stack$, desc: only the wiring knows the kinds}
            - {pkg: holdfast.dev/holdfast/controller/terraform$, desc: only the wiring knows the kinds}
            - {pkg: holdfast.dev/holdfast/controller/cloudformation$, desc: only the wiring knows the kinds}
        worker:
          files: ["**/activities/internal/**", "**/activities/*.go", "!$test"]
          deny:
            - {pkg: holdfast.dev/holdfast/activities/runner, desc: they meet in internal/runnerapi}
        worker-basics:
          files: ["**/activities/internal/{apiretry,disruption,heartbeat,workdir,queues,storage,fence}/**", "!$test"]
          deny:
            - {pkg: holdfast.dev/holdfast/activities/internal/launch, desc: it is of a higher layer}
        runner:
          files: ["**/activities/engine/**", "**/activities/runner/**", "**/internal/runnerapi/**"]
          deny:
            - {pkg: go.temporal.io, desc: a runner knows nothing of Temporal}
            - {pkg: holdfast.dev/holdfast/activities/internal, desc: they meet in internal/runnerapi}
        shared:
          files: ["${base-path}/internal/**"]
          deny:
            - {pkg: holdfast.dev/holdfast/controller, desc: internal is below all of them}
            - {pkg: holdfast.dev/holdfast/workflows, desc: internal is below all of them}
            - {pkg: holdfast.dev/holdfast/activities, desc: internal is below all of them}
            - {pkg: holdfast.dev/holdfast/tools, desc: internal is below all of them}
        read-model:
          files: ["**/internal/{view,request,kinds,conditions}/**", "!$test"]
          deny:
            - {pkg: go.temporal.io, desc: tenants act through Kubernetes alone}
            - {pkg: holdfast.dev/holdfast/internal/cli, desc: a view or a request belongs to no front end}
            - {pkg: github.com/spf13/cobra, desc: a view or a request belongs to no front end}
        # The layers of the read model, as docs/architecture.md lists them.
        view-objects:
          files: ["**/internal/view/*.go", "!$test"]
          deny:
            - {pkg: holdfast.dev/holdfast/internal/view/, desc: it is of a higher layer}
        view-subjects:
          files: ["**/internal/view/{runview,rolloutview,orphanview}/**", "!$test"]
          deny:
            - {pkg: holdfast.dev/holdfast/internal/view/, desc: these packages know only package view}
        view-joins:
          files: ["**/internal/view/{waitview,operationview}/**", "!$test"]
          deny:
            - {pkg: holdfast.dev/holdfast/internal/view/waitview, desc: it is of the same layer}
            - {pkg: holdfast.dev/holdfast/internal/view/operationview, desc: it is of the same layer}
        contract:
          files: ["**/internal/contract/**", "!$test"]
          list-mode: strict
          allow: [$gostd, holdfast.dev/holdfast/internal/contract$]
    exhaustive:
      default-signifies-exhaustive: true
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^client\.(Client|WithWatch|StatusClient)\.Status$
          pkg: controller-runtime
          msg: the status of each kind is written in one place; see docs/architecture.md
    gocritic:
      disabled-checks: [mapKey] # Tests of sloppy input have keys with spaces.
    lll:
      line-length: 140
    nolintlint:
      require-explanation: true
      require-specific: true
    testifylint:
      disable: [require-error, float-compare]
  exclusions:
    generated: lax
    presets: [std-error-handling]
    rules:
      - path: _test\.go
        linters: [unparam, forcetypeassert, lll]
      - source: '^\s*// ?\+kubebuilder:' # A marker cannot be wrapped.
        linters: [lll]
      - path: (_test\.go|(^|/)tests/|/controllertest/|controller/internal/(status/writer|operation/status|orphan/status|queries/status|rollouts/status|strategies/status)\.go)
        linters: [forbidigo]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [holdfast.dev/holdfast]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
