version: "2"
run:
  tests: true
  timeout: 8m
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - gocritic
    - intrange
    - misspell
    - modernize
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      # Imports run one way: cmd → host, preflight → internal → harness → protocol → schemas.
      rules:
        schemas:
          files: ["**/schemas/**", "!$test"]
          deny:
            - { pkg: example.com/runhost, desc: schemas is the lowest layer }
        protocol:
          files: ["**/protocol/**", "!$test"]
          list-mode: lax
          allow: [example.com/runhost/internal/clip]
          deny:
            - { pkg: example.com/runhost/harness, desc: protocol lies below harness }
            - { pkg: example.com/runhost/host, desc: protocol lies below host }
            - { pkg: example.com/runhost/preflight, desc: protocol lies below preflight }
            - { pkg: example.com/runhost/internal, desc: protocol lies below internal }
        keeper:
          files: ["**/harness/proc/**", "**/harness/secret/**", "**/internal/clip/**", "**/internal/sandbox/*.go", "!$test"]
          deny:
            - { pkg: example.com/runhost/protocol, desc: every keeper would first set up the schema library }
        harness:
          files: ["**/harness/**", "!$test"]
          list-mode: lax
          allow: [example.com/runhost/internal/clip, example.com/runhost/internal/files, example.com/runhost/internal/sandbox]
          deny:
            - { pkg: example.com/runhost/internal, desc: harness lies below the engine's parts }
            - { pkg: example.com/runhost/host, desc: harness lies below host }
            - { pkg: example.com/runhost/preflight, desc: harness lies below preflight }
        internal:
          files: ["${base-path}/internal/**", "!$test"]
          deny:
            - { pkg: example.com/runhost/host, desc: internal lies below host }
            - { pkg: example.com/runhost/preflight, desc: internal lies below preflight }
        adapters:
          files: ["${base-path}/internal/**", "**/host/**", "**/preflight/**", "!$test"]
          deny:
            - { pkg: example.com/runhost/harness/builtin, desc: only the contract is known here }
        temporal:
          files: ["!**/cmd/contractor-fleet/**"]
          deny:
            - { pkg: go.temporal.io, desc: only contractor-fleet needs a server }
        terminal:
          files: ["!**/cmd/contractor/**"]
          deny:
            - { pkg: charm.land, desc: only contractor draws on a terminal }
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [example.com/runhost]
