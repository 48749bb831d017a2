# Programs from conda-forge go to TOOLS; Debian's go to the system.
export TOOLS ?= $(CURDIR)/.tools
RUN ?= .
export PATH := $(TOOLS)/bin:$(PATH):/usr/sbin:/sbin
# The linter caches findings with their absolute paths, and reads those files for its exclusions.
# A cache shared with a clone that has since gone would report what is excluded.
export GOLANGCI_LINT_CACHE := $(CURDIR)/.tools/lint-cache

.PHONY: build test lint race proof tools integration bench snapshot

build:
	go build -o snowiz ./cmd/snowiz

test:
	go test ./...

lint: tools
	golangci-lint run ./...
	go vet -tags integration,bench ./...
	.ci/shellcheck

# The built binary is several times slower under the race detector, so it gets the runs in which most goes on at once.
RACE_RUN ?= FromNothing|ByACME|FormsThenKill|PanesFollow|SignalsInterrupt|KubernetesOnAVM|RegistryThrough|SideBySide
race:
	go test -race -timeout 30m ./internal/...
	go test -race -timeout 30m -parallel 2 ./test/e2e -run '$(RACE_RUN)'

# Both proofs, of which `go test` runs a small sample. SCOPE=share runs the part that CI does.
SCOPE ?= all
proof:
	SNOWIZ_PROOF=$(SCOPE) go test -count=1 -v -timeout 120m -run 'TestInterruptions|TestInterference' ./test/proof
	SNOWIZ_PROOF=all go test -count=1 -run KilledAtAnyPoint ./internal/steps/records

tools:
	@.ci/install "$(TOOLS)" >&2

# Needs root, for the network namespaces of the kubeadm node and the real guest.
# With SHORT=1, the real guest's install ends after containerd, and the release is built for one architecture.
integration: tools
	@go test -tags integration -count=1 -v -timeout 90m $(if $(SHORT),-short) -run '$(RUN)' ./test/integration

bench: tools
	go test -tags bench -run '^$$' -bench . -benchtime 1x -timeout 20m ./test/bench

snapshot: tools
	goreleaser release --snapshot --clean
