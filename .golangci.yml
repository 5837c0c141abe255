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
      # Imports run one way: cmd → host, preflight → harness → protocol → schemas.
      rules:
        schemas:
          files: ["**/schemas/**", "!$test"]
          deny:
            - { pkg: example.com/runhost, desc: schemas is the lowest layer }
        protocol:
          files: ["**/protocol/**", "!$test"]
          deny:
            - { pkg: example.com/runhost/harness, desc: protocol lies below harness }
            - { pkg: example.com/runhost/host, desc: protocol lies below host }
            - { pkg: example.com/runhost/preflight, desc: protocol lies below preflight }
        harness:
          files: ["**/harness/**", "!$test"]
          deny:
            - { pkg: example.com/runhost/host, desc: harness lies below host }
            - { pkg: example.com/runhost/preflight, desc: harness lies below preflight }
        adapters:
          files: ["**/host/**", "**/preflight/**", "!$test"]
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
