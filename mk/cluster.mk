IMAGE_DIR ?= bin/images
# The end-to-end tests that test-postgres runs after its own; none if it is empty.
E2E ?= .

.PHONY: images test-cluster test-one-node postgres-tools test-postgres

# It also fetches all else that test-cluster needs, which may then run with no network.
images: ## Build image archives into bin/images, with no Docker
	$(go-build) -ldflags='-s -w' -o "$(IMAGE_DIR)/bin/" ./cmd/... ./tests/localcloud/cmd/pulumi-resource-localcloud ./tests/nodehost/pulumi-language-nodejs ./tests/cluster/cmd/...
	go run ./tools/images "$(IMAGE_DIR)/bin" "$(IMAGE_DIR)"
	@go run ./tools/install controller-gen helm kubectl moto_server >/dev/null && go list -deps -test ./tests/cluster >/dev/null

test-cluster: images ## Test in the throwaway cluster of KUBECONFIG; needs IMAGE_LOAD and NODE_IP
	go test -count=1 -v -timeout 30m ./tests/cluster -images="$(abspath $(IMAGE_DIR))"

# MAKEFLAGS would name the pipes of a parallel make, which sudo closes.
test-one-node: images ## Run test-cluster in a one-node cluster of its own; needs root, or sudo
	$(if $(filter 0,$(shell id -u)),,sudo --preserve-env) env PATH="$$PATH" HOME="$$HOME" MAKEFLAGS= \
		tools/one-node make --old-file=images test-cluster IMAGE_DIR="$(IMAGE_DIR)"

# Installs what test-postgres would otherwise install when it starts.
postgres-tools:
	@go run ./tools/install postgres temporal-server temporal-sql-tool >/dev/null

test-postgres: ## Run the end-to-end tests on a Temporal server with PostgreSQL and mTLS; E2E=regexp picks some
	go test -count=1 -v -vet=off -timeout 90m ./tests/postgres -postgres -e2e='$(E2E)'
