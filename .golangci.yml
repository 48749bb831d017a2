version: "2"
run:
  build-tags: [integration, bench]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, gochecknoinits, gocritic, misspell, nilerr, nolintlint, unconvert, unparam, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
  settings:
    depguard:
      rules:
        # The layers of docs/architecture.md. The longest matching prefix decides.
        leaves:
          list-mode: strict
          files: ["**/internal/engine/**", "**/internal/secret/**", "**/internal/proc/**", "**/internal/atomicfile/**", "**/internal/tarball/**", "!$test"]
          allow: [$gostd]
        answers:
          list-mode: lax
          files: ["**/internal/answers/**", "!$test"]
          allow: [snowiz/internal/answers, snowiz/internal/secret]
          deny: [{pkg: snowiz/}]
        state:
          list-mode: lax
          files: ["**/internal/state/**", "!$test"]
          allow: [snowiz/internal/answers, snowiz/internal/secret, snowiz/internal/atomicfile]
          deny: [{pkg: snowiz/}]
        ui:
          list-mode: lax
          files: ["**/internal/ui/**", "!$test"]
          allow: [snowiz/internal/ui, snowiz/internal/answers, snowiz/internal/engine, snowiz/internal/secret]
          deny: [{pkg: snowiz/}]
        steps:
          list-mode: lax
          files: ["**/internal/steps/**", "!$test"]
          deny: [{pkg: snowiz/internal/ui}, {pkg: snowiz/internal/cli}, {pkg: snowiz/internal/lab}]
        # Inside steps, a package imports only those that are listed before it.
        steps-ground:
          list-mode: lax
          files: ["**/internal/steps/cluster/**", "**/internal/steps/stepid/**", "!$test"]
          allow: [snowiz/internal/steps/stepid]
          deny: [{pkg: snowiz/internal/steps}]
        steps-parts:
          list-mode: lax
          files: ["**/internal/steps/machine/**", "**/internal/steps/records/**", "**/internal/steps/backups/**", "**/internal/steps/removal/**", "!$test"]
          allow: [snowiz/internal/steps/stepid, snowiz/internal/steps/cluster]
          deny: [{pkg: snowiz/internal/steps}]
        steps-addons:
          list-mode: lax
          files: ["**/internal/steps/addon/**", "**/internal/steps/snapshots/**", "!$test"]
          allow: [snowiz/internal/steps/stepid, snowiz/internal/steps/cluster, snowiz/internal/steps/machine, snowiz/internal/steps/records,
            snowiz/internal/steps/backups, snowiz/internal/steps/addon]
          deny: [{pkg: snowiz/internal/steps}]
        steps-distributions:
          list-mode: lax
          files: ["**/internal/steps/distro/**", "!$test"]
          allow: [snowiz/internal/steps/stepid, snowiz/internal/steps/cluster, snowiz/internal/steps/machine, snowiz/internal/steps/records,
            snowiz/internal/steps/backups, snowiz/internal/steps/addon/charts, snowiz/internal/steps/addon/manifests]
          deny: [{pkg: snowiz/internal/steps}]
        adapters:
          list-mode: lax
          files: ["**/internal/wire/**", "**/internal/proxmox/**", "**/internal/openshift/**", "**/internal/kube/**", "**/internal/kubeadm/**", "**/internal/helm/**",
            "**/internal/dns/**", "**/internal/acme/**", "**/internal/remote/**", "**/internal/pki/**", "**/internal/download/**", "**/internal/backup/**", "!$test"]
          deny: [{pkg: snowiz/internal/answers}, {pkg: snowiz/internal/state}, {pkg: snowiz/internal/steps}, {pkg: snowiz/internal/ui},
            {pkg: snowiz/internal/cli}, {pkg: snowiz/internal/lab}]
        lab:
          list-mode: lax
          files: ["**/internal/lab/**", "!$test"]
          allow: [snowiz/internal/lab, snowiz/internal/proc, snowiz/internal/atomicfile]
          deny: [{pkg: snowiz/, desc: the lab must not share the clients' mistakes}]
        charm:
          list-mode: lax
          files: ["**/internal/**", "!**/internal/ui/**", "!$test"]
          deny: [{pkg: charm.land/}]
        go-proxmox:
          list-mode: lax
          files: ["**/internal/**", "!**/internal/proxmox/**", "!$test"]
          deny: [{pkg: github.com/luthermonson/go-proxmox}]
        client-go:
          list-mode: lax
          files: ["**/internal/**", "!**/internal/kube/**", "!$test"]
          allow: [k8s.io/apimachinery/pkg/util/version]
          deny: [{pkg: k8s.io/}]
formatters:
  enable: [gofmt]
