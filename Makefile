export CGO_ENABLED := 0

DEV_DIR ?= .dev
SEED ?= 1
# Puts the named programs on the PATH of the command that follows, installing what is missing.
with = tools="$$(go run ./tools/install $(1))" && PATH="$$tools:$$PATH"
# The tag leaves out a gRPC stack of Google's that the archive does not use, and that every runner would have to start.
go-build = go build -tags=disable_grpc_modules

.PHONY: help build tools dev demo test test-race test-suites test-unit test-real compile-race chaos lint generate verify

-include mk/*.mk

.DEFAULT_GOAL := help
help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build the binaries and the local cloud into bin/
	$(go-build) -o bin/ ./cmd/... ./tests/localcloud/cmd/...
	ln -sf holdfast bin/kubectl-holdfast

tools: ## Install the programs that the tests run, which each suite otherwise does when it needs them
	@go run ./tools/install etcd helm kube-apiserver kubectl moto_server node pulumi-resource-pulumi-nodejs temporal terraform tofu \
		$(addprefix terraform-provider-,archive external local null null-older random time tls) pulumi pulumi-language-yaml >/dev/null

dev: build ## Run the local environment until interrupted
	bin/holdfast dev --dir "$(DEV_DIR)"

demo: build ## Deploy and change an example, kill its worker and delete it, in a throwaway environment
	@dir="$$(mktemp -d)" && trap 'rm -rf "$$dir"' EXIT && bin/holdfast dev --offline --dir "$$dir" -- bash examples/demo.sh

# A suite under tests/ can fill the machine, so only two packages run at once. The suites build
# the binaries, whose changes the test cache would not notice. The lint target runs go vet.
go-test = go test -count=1 -p 2 -vet=off -timeout 60m
units = $$(go list ./... | grep -v /holdfast/tests/)
# The chaos suite mostly waits, so it starts first and the unit tests run beside it.
raced = ./tests/chaos $(units)
# The detector needs every package compiled again, which these flags make about 40% cheaper.
race-flags = -race '-gcflags=all=-dwarf=false -l' -gcflags=std=-dwarf=false

test: test-race test-suites ## Run the unit tests, and every suite that needs no setup

test-race: ## Run the unit tests and the chaos suite under the race detector; needs a C compiler
	CGO_ENABLED=1 HOLDFAST_TEST_RACE_FLAGS="$(race-flags)" $(go-test) $(race-flags) $(raced)

test-suites: ## Run the other suites under tests/
	$(go-test) $$(go list ./tests/... | grep -v /tests/chaos$$)

test-unit: ## Run the tests that lie beside the code, without the detector
	go test $(units)

test-real: ## Run the Terraform stories of make test, and those of the real AWS provider against moto
	$(go-test) -v ./tests/real -aws

# Compiles what test-race needs, and runs nothing.
compile-race:
	CGO_ENABLED=1 go list $(race-flags) -export -deps -test $(raced) >/dev/null

chaos: ## Change 20 stacks through 100 kills, and take a walk of 120 steps; SEED=n picks another sequence
	go test -count=1 -v -timeout 60m ./tests/chaos -run '^TestChaos$$' -seed=$(SEED) -stacks=20 -kills=100
	go test -count=1 -v -timeout 60m ./tests/walk -seed=$(SEED) -steps=120

# The linters load every package, and would spend much of their time collecting garbage.
lazy-collector = GOGC=400 GOMEMLIMIT=6GiB

lint: ## Run go vet, golangci-lint and workflowcheck
	go vet ./...
	@$(call with,golangci-lint) $(lazy-collector) golangci-lint run
	@$(call with,workflowcheck) $(lazy-collector) workflowcheck ./workflows/...

# The flags page comes from the programs' --help. They are built as the build target builds them, which then reuses the work.
generate: ## Regenerate deep copies, CRDs, roles and the flags page
	@$(call with,controller-gen) && export PATH && \
	controller-gen object crd paths=./api/... output:crd:dir=deploy/helm/files/crds && \
	go run ./tools/tighten deploy/helm/files/crds && \
	for role in controller worker; do \
		controller-gen rbac:roleName=holdfast-$$role,fileName=$$role.yaml paths=./cmd/$$role output:rbac:dir=deploy/helm/files/rbac || exit; \
	done
	$(go-build) -o bin/ ./cmd/controller ./cmd/worker
	go run ./tools/flagdocs bin docs/flags.md

verify: ## Fail if generated files or go.mod are out of date
	@sums() { find api deploy/helm/files docs/flags.md -type f | sort | xargs cksum; } && before="$$(sums)" && \
	$(MAKE) --no-print-directory generate && \
	{ [ "$$before" = "$$(sums)" ] || { echo "Generated files were out of date; commit what 'make generate' wrote." >&2; exit 1; }; }
	go mod tidy -diff
