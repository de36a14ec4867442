# One setting for every target but race, so that the dependencies compile once.
export CGO_ENABLED := 0

# Prints a program's path, and installs it on first use. See docs/dev/testing.md.
TOOL := go run -tags interop ./internal/test/testbed/install

# The race detector compiles every dependency again, so it gets only the concurrent packages.
# A folder that has moved fails the target.
CONCURRENT := $(addprefix ./internal/,store/transfer store/retry replica/ledger replication replication/filecopy replication/follow monitor monitor/console monitor/web)
# The tag leaves out packages that icemirror never calls, as in a release. The other targets go without it, so that
# they share one compilation with a plain `go test ./...` and `go install`.
RACE := -race -tags disable_grpc_modules

.PHONY: build test lint vet lint-go lint-python race race-build fuzz interop corpus release bench

build:
	go build -o bin/icemirror ./cmd/icemirror

test:
	go test ./...

lint: vet lint-go lint-python

vet:
	go vet -tags interop ./...

lint-go:
	"$$($(TOOL) golangci-lint)" run ./...

lint-python:
	"$$($(TOOL) ruff)" check
	"$$($(TOOL) ruff)" format --check $$(git ls-files '*.py')
	"$$($(TOOL) mypy)" $$(git ls-files '*.py')

race:
	CGO_ENABLED=1 go test $(RACE) $(CONCURRENT)

# Only compiles, so that CI can do that while other tests run.
race-build:
	CGO_ENABLED=1 go list $(RACE) -export -deps -test $(CONCURRENT) >/dev/null

# Runs each fuzz target in the folders FUZZ for FUZZTIME. Like race, it compiles their dependencies again.
FUZZ = .
FUZZTIME = 30s
fuzz:
	git grep --untracked -o '^func Fuzz[A-Za-z0-9]*' -- $(FUZZ:%='%/*_test.go') | while IFS=': ' read -r file _ target; do \
		go test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 100x "./$${file%/*}" || exit; \
	done

# Runs the tests under the interop tag, and not their packages' others again. TESTFLAGS='-v -run History' narrows it.
# Several of them mostly wait, so three packages run at once.
INTEROP_FILES = $(shell git grep --untracked -l '^//go:build interop' -- '*_test.go')
INTEROP_TESTS = $(shell grep -ho '^func Test[A-Za-z0-9_]*' $(INTEROP_FILES) | cut -c6- | paste -sd '|')
interop: build
	@ICEMIRROR_BINARY="$(CURDIR)/bin/icemirror" go test -tags interop -count=1 -p 3 -timeout 20m -run '^($(INTEROP_TESTS))$$' $(TESTFLAGS) \
		$(sort $(dir $(INTEROP_FILES:%=./%)))

# CORPUS is a folder of tables that other engines wrote, with its judge. It is not in this repository.
corpus: build
	$(if $(CORPUS),,$(error set CORPUS to a folder that holds corpus/ and tools/run_corpus.py))
	"$$($(TOOL) python)" -B "$(CORPUS)/tools/run_corpus.py" "$(CURDIR)/bin/icemirror"
	ICEMIRROR_CORPUS="$(abspath $(CORPUS))/corpus" go test -tags interop -count=1 -run Corpus ./verify

# See docs/reference/deployment.md. Without -trimpath, a build for this machine reuses what the other targets compiled.
VERSION = $(shell git describe --tags --always --dirty)
DIST = dist
TARGETS = linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
RELEASE_FLAGS = -trimpath
release:
	deploy/release.sh "$(VERSION)" "$(DIST)" "$(TARGETS)" $(RELEASE_FLAGS)

# See docs/dev/performance.md. BENCH=SmallFiles/2k/far picks a part, SCALE=0.1 shrinks the tables, ROUNDS=5 repeats more.
BENCH ?= .
SCALE ?= 1
ROUNDS ?= 3
BENCHMARKS := ICEMIRROR_BINARY="$(CURDIR)/bin/icemirror" go test -tags interop -p 1 -timeout 0 -run '^$$' -bench '$(BENCH)'
WITH_BENCHMARKS = $$(git grep --untracked -l '^func Benchmark' -- '*_test.go' ':!internal/test/bench' ':!internal/replication/follow' | sed 's|^|./|; s|/[^/]*$$||' | sort -u)

bench: build
	$(BENCHMARKS) -benchtime 1x ./internal/test/bench -scale $(SCALE) -rounds $(ROUNDS) -lock '$(LOCK)'
	$(BENCHMARKS) -count $(ROUNDS) $(WITH_BENCHMARKS)
	$(BENCHMARKS) -benchtime 100x ./internal/replication/follow

# The long forms of the model and the crash tests. See docs/dev/testing.md. SEED=0 draws a new seed, which a failure prints.
HISTORIES ?= 2000
CRASH_HISTORIES ?= 500
KILLS ?= 200
SEED ?= 1

.PHONY: soak
soak:
	go test -count=1 -timeout 0 -v ./cmd/icemirror -run 'TestModel$$' -histories $(HISTORIES) -seed $(SEED)
	go test -count=1 -timeout 0 -v ./internal/test/crashtest -every-point -rapid.checks $(CRASH_HISTORIES) -rapid.seed $(SEED) >soak.log || { grep -v -e '^=== ' -e '--- PASS' soak.log; exit 1; }
	grep -E 'crash points$$| histories$$| steps$$' soak.log
	go test -count=1 -timeout 0 -v ./cmd/icemirror -run KilledCommands -kills $(KILLS)
