version: "2"
run:
  build-tags: [e2e]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, gocritic, misspell, nilerr, nolintlint, unconvert, unparam, usestdlibvars]
  settings:
    depguard:
      rules:
        facts:
          files: ["**/internal/correlate/facts/**", "!$test"]
          deny:
            - {pkg: analyzerd/internal/correlate/evidence, desc: a later layer}
            - {pkg: analyzerd/internal/correlate/symptom, desc: a later layer}
            - {pkg: analyzerd/internal/correlate/installer, desc: a later layer}
            - {pkg: analyzerd/internal/correlate/rule, desc: a later layer}
            - {pkg: analyzerd/internal/correlate/finding, desc: a later layer}
        evidence:
          files: ["**/internal/correlate/evidence/**", "!$test"]
          deny:
            - {pkg: analyzerd/internal/correlate/symptom, desc: a later layer}
            - {pkg: analyzerd/internal/correlate/installer, desc: a later layer}
            - {pkg: analyzerd/internal/correlate/rule, desc: a later layer}
            - {pkg: analyzerd/internal/correlate/finding, desc: a later layer}
        symptom:
          files: ["**/internal/correlate/symptom/**", "!$test"]
          deny:
            - {pkg: analyzerd/internal/correlate/installer, desc: a later layer}
            - {pkg: analyzerd/internal/correlate/rule, desc: a later layer}
            - {pkg: analyzerd/internal/correlate/finding, desc: a later layer}
        installer:
          files: ["**/internal/correlate/installer/**", "!$test"]
          deny:
            - {pkg: analyzerd/internal/correlate/rule, desc: a later layer}
            - {pkg: analyzerd/internal/correlate/finding, desc: a later layer}
        rule:
          files: ["**/internal/correlate/rule/**", "!$test"]
          deny:
            - {pkg: analyzerd/internal/correlate/finding, desc: a later layer}
        access:
          files: ["**/internal/correlate/access/**", "!$test"]
          deny:
            - {pkg: analyzerd/internal/correlate/rule, desc: access makes no findings}
            - {pkg: analyzerd/internal/correlate/finding, desc: access makes no findings}
        one-installer:
          files: ["**/internal/correlate/*/*.go", "!$test"]
          deny:
            - {pkg: analyzerd/internal/correlate/installer/, desc: ask through the installer interface}
        no-io:
          files: ["**/internal/correlate/**", "**/internal/rbac/**", "!$test"]
          deny:
            - {pkg: os, desc: judging does no I/O}
            - {pkg: net$, desc: judging does no I/O}
            - {pkg: analyzerd/internal/source, desc: judging does no I/O}
            - {pkg: analyzerd/internal/parse, desc: judging does no I/O}
            - {pkg: analyzerd/internal/report, desc: judging does no I/O}
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [analyzerd]
