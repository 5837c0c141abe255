# Archives for each target and a .deb. `goreleaser release --snapshot --clean` builds them in dist/,
# and .ci/check-install tries them.
version: 2
project_name: runhost

builds:
  - &program
    id: contractor
    binary: contractor
    main: ./cmd/contractor
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64]
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X example.com/runhost/cmd/internal/version.release=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
  - { <<: *program, id: contractor-mcp, binary: contractor-mcp, main: ./cmd/contractor-mcp }
  - { <<: *program, id: contractor-fleet, binary: contractor-fleet, main: ./cmd/contractor-fleet }
  - { <<: *program, id: usine-run-host, binary: usine-run-host, main: ./cmd/usine-run-host }

archives:
  - formats: [tar.gz]
    format_overrides:
      - { goos: windows, formats: [zip] }
    files: [README.md, docs, schemas/*.schema.json, schemas/examples]

nfpms:
  - formats: [deb]
    description: A supervisor for coding agents, with budgets and reversible changes
    maintainer: runhost <runhost@example.com>
    section: devel
    dependencies: ["git (>= 1:2.38)"]
    suggests: [gh]
    contents:
      - { src: README.md, dst: /usr/share/doc/runhost/README.md }
      - { src: docs, dst: /usr/share/doc/runhost/docs, type: tree }
