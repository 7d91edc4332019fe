VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)
LDFLAGS := -s -w -X analyzerd/internal/cli.version=$(VERSION)
E2E     := $(addprefix e2e-,inputs prometheus kafka cluster browser)
BENCH   := $(addprefix bench-,replay daemon kube kafka)

# The binary is static. One setting for all targets also lets them share Go's build cache.
export CGO_ENABLED := 0

.PHONY: build demo demo-live test test-race lint manifests dist e2e bench $(E2E) $(BENCH)
.NOTPARALLEL:

build:
	go build -ldflags '$(LDFLAGS)' -o bin/analyzerd ./cmd/analyzerd

# Exit status 1 says that a finding is open, which is what the demo is to show.
demo: build
	@cd testdata/recordings/pruned-binding && $(CURDIR)/bin/analyzerd replay .; test $$? = 1

# It is built first, because `go run` turns Ctrl-C into a failure.
demo-live:
	go build -o bin/demo-live ./demo/live
	@exec bin/demo-live $(DEMO_FLAGS)

test:
	go test ./...

# The race detector needs cgo, and so a C compiler. It is ten times slower, so the long sweeps are cut short.
test-race:
	CGO_ENABLED=1 go test -race -short ./...

lint:
	go vet -tags e2e ./...
	golangci-lint run

manifests:
	go run ./deploy/generate

dist:
	VERSION='$(VERSION)' goreleaser release --snapshot --clean

e2e: $(E2E)
$(E2E): e2e-%:
	go test -tags e2e -count=1 -timeout 30m ./e2e/$*/...

bench: $(BENCH)
$(BENCH): bench-%:
	go run ./bench/$*
