version: "2"

run:
  build-tags: [interop]
  allow-serial-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - forbidigo
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    depguard:
      rules:
        rewrite-is-pure:
          files: ["**/rewrite/**", "!$test"]
          deny:
            - {pkg: os, desc: rewrite opens no file}
            - {pkg: net, desc: rewrite opens no connection}
            - {pkg: github.com/icemirror/icemirror/internal/store, desc: rewrite takes bytes}
        checks-stand-alone:
          files: ["**/internal/audit/check/**", "**/internal/iceberg/manifest/**", "**/internal/iceberg/scan/**", "**/internal/test/tabletest/**", "!$test"]
          deny:
            - {pkg: github.com/icemirror/icemirror/rewrite, desc: one bug must not both cause and hide a fault}
        public-packages-are-on-top:
          files: ["**/internal/**", "!**/internal/{demo,test}/**", "!$test"]
          deny:
            - {pkg: github.com/icemirror/icemirror/replicate, desc: see docs/dev/architecture.md}
            - {pkg: github.com/icemirror/icemirror/verify, desc: see docs/dev/architecture.md}
        # Imports run down the table in docs/dev/architecture.md. A test holds these rules to it, and to the folders.
        below-demo:
          files: ["**/internal/{rehearse,app,doctor,recovery,access,replication,monitor,audit,replica,ui,config,catalog,store,cloud,iceberg,parallel,version}/**", "!$test"]
          deny: [{pkg: github.com/icemirror/icemirror/internal/demo, desc: see docs/dev/architecture.md}]
        below-rehearse:
          files: ["**/internal/{app,doctor,recovery,access,replication,monitor,audit,replica,ui,config,catalog,store,cloud,iceberg,parallel,version}/**", "!$test"]
          deny: [{pkg: github.com/icemirror/icemirror/internal/rehearse, desc: see docs/dev/architecture.md}]
        below-app:
          files: ["**/internal/{doctor,recovery,access,replication,monitor,audit,replica,ui,config,catalog,store,cloud,iceberg,parallel,version}/**", "!$test"]
          deny: [{pkg: github.com/icemirror/icemirror/internal/app, desc: see docs/dev/architecture.md}]
        below-doctor:
          files: ["**/internal/{recovery,access,replication,monitor,audit,replica,ui,config,catalog,store,cloud,iceberg,parallel,version}/**", "!$test"]
          deny: [{pkg: github.com/icemirror/icemirror/internal/doctor, desc: see docs/dev/architecture.md}]
        below-recovery:
          files: ["**/internal/{access,replication,monitor,audit,replica,ui,config,catalog,store,cloud,iceberg,parallel,version}/**", "!$test"]
          deny: [{pkg: github.com/icemirror/icemirror/internal/recovery, desc: see docs/dev/architecture.md}]
        below-access:
          files: ["**/internal/{replication,monitor,audit,replica,ui,config,catalog,store,cloud,iceberg,parallel,version}/**", "!$test"]
          deny: [{pkg: github.com/icemirror/icemirror/internal/access, desc: see docs/dev/architecture.md}]
        below-replication:
          files: ["**/internal/{monitor,audit,replica,ui,config,catalog,store,cloud,iceberg,parallel,version}/**", "!$test"]
          deny: [{pkg: github.com/icemirror/icemirror/internal/replication, desc: see docs/dev/architecture.md}]
        below-monitor:
          files: ["**/internal/{audit,replica,ui,config,catalog,store,cloud,iceberg,parallel,version}/**", "!$test"]
          deny: [{pkg: github.com/icemirror/icemirror/internal/monitor, desc: see docs/dev/architecture.md}]
        below-audit:
          files: ["**/internal/{replica,ui,config,catalog,store,cloud,iceberg,parallel,version}/**", "!$test"]
          deny: [{pkg: github.com/icemirror/icemirror/internal/audit, desc: see docs/dev/architecture.md}]
        below-replica:
          files: ["**/internal/{ui,config,catalog,store,cloud,iceberg,parallel,version}/**", "!$test"]
          deny: [{pkg: github.com/icemirror/icemirror/internal/replica, desc: see docs/dev/architecture.md}]
        below-ui:
          files: ["**/internal/{config,catalog,store,cloud,iceberg,parallel,version}/**", "!$test"]
          deny: [{pkg: github.com/icemirror/icemirror/internal/ui, desc: see docs/dev/architecture.md}]
        below-config:
          files: ["**/internal/{catalog,store,cloud,iceberg,parallel,version}/**", "!$test"]
          deny: [{pkg: github.com/icemirror/icemirror/internal/config, desc: see docs/dev/architecture.md}]
        below-catalog:
          files: ["**/internal/{store,cloud,iceberg,parallel,version}/**", "!**/internal/iceberg/scan/**", "!$test"]
          deny: [{pkg: github.com/icemirror/icemirror/internal/catalog, desc: see docs/dev/architecture.md}]
        below-store:
          files: ["**/internal/{cloud,iceberg,parallel,version}/**", "!**/internal/iceberg/scan/**", "!$test"]
          deny: [{pkg: github.com/icemirror/icemirror/internal/store, desc: see docs/dev/architecture.md}]
        below-cloud:
          files: ["**/internal/{iceberg,parallel,version}/**", "!$test"]
          deny: [{pkg: github.com/icemirror/icemirror/internal/cloud, desc: see docs/dev/architecture.md}]
        below-iceberg:
          files: ["**/internal/{parallel,version}/**", "!$test"]
          deny: [{pkg: github.com/icemirror/icemirror/internal/iceberg, desc: see docs/dev/architecture.md}]
        below-parallel:
          files: ["**/internal/version/**", "!$test"]
          deny: [{pkg: github.com/icemirror/icemirror/internal/parallel, desc: see docs/dev/architecture.md}]
        only-failback-copies:
          files: ["**/internal/recovery/**", "!**/internal/recovery/failback/**", "!$test"]
          deny: [{pkg: github.com/icemirror/icemirror/internal/replication, desc: recovery depends on replica and not on the copier}]
    forbidigo:
      analyze-types: true
      forbid:
        - {pattern: '^store\.Store\.Delete$', msg: only package retention deletes from a replica}
        - {pattern: '^catalog\.Catalog\.(Create|Swap)$', msg: a pointer moves only through replica.Destination}
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-keys-type
        - name: dot-imports
        - name: error-naming
        - name: error-return
        - name: errorf
        - name: increment-decrement
        - name: indent-error-flow
        - name: range
        - name: receiver-naming
        - name: superfluous-else
        - name: time-naming
        - name: unreachable-code
        - name: var-declaration
        - name: var-naming
          arguments: [[], [], [{skip-package-name-checks: true}]]
  exclusions:
    presets: [std-error-handling]
    rules:
      # The owners of those calls, the layers below them, and code that removes only its own scratch files.
      - linters: [forbidigo]
        path: _test\.go$|internal/(replica/retention/|replica/publish\.go|store/|catalog/|test/|demo/|rehearse/|doctor/|iceberg/scan/|replication/cluster/|audit/report/)

formatters:
  enable: [gofmt, goimports]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
