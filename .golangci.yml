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
    - forcetypeassert
    - gocritic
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
          files: ["**/controller/**", "!**/cmd/**"]
          deny:
            - {pkg: holdfast.dev/holdfast/workflows, desc: they meet in internal/contract}
            - {pkg: holdfast.dev/holdfast/activities, desc: they meet in internal/contract}
        workflows:
          files: ["**/workflows/**", "!$test"]
          list-mode: strict
          allow: [$gostd, go.temporal.io/sdk, go.temporal.io/api/enums, holdfast.dev/holdfast/internal/contract$]
        activities:
          files: ["**/activities/**"]
          deny:
            - {pkg: holdfast.dev/holdfast/controller, desc: they meet in internal/contract}
            - {pkg: holdfast.dev/holdfast/workflows, desc: they meet in internal/contract}
            - {pkg: holdfast.dev/holdfast/api, desc: workers know no CRDs}
        engines:
          files: ["**/activities/engine/**", "**/activities/runner/**"]
          deny:
            - {pkg: go.temporal.io, desc: a runner knows nothing of Temporal}
        contract:
          files: ["**/internal/contract/**", "!$test"]
          list-mode: strict
          allow: [$gostd]
    exhaustive:
      default-signifies-exhaustive: true
    gocritic:
      disabled-checks: [mapKey] # Tests of sloppy input have keys with spaces.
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
        linters: [unparam, forcetypeassert]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [holdfast.dev/holdfast]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
