# `make dist` runs this, as a snapshot: nothing is published. See docs/contributing/releasing.md.
version: 2
project_name: analyzerd

snapshot:
  version_template: '{{ envOrDefault "VERSION" .ShortCommit }}'

builds:
  - &build
    id: linux-amd64
    targets: [linux_amd64]
    main: ./cmd/analyzerd
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X analyzerd/internal/cli.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
  - <<: *build
    id: others
    targets: [linux_arm64, darwin_amd64, darwin_arm64, windows_amd64, windows_arm64]
    skip: '{{ isEnvSet "LINUX_AMD64_ONLY" }}'

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    wrap_in_directory: true
    files: [README.md, docs]

checksum:
  name_template: checksums.txt

release:
  disable: true
