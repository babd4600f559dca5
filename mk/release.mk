VERSION := $(shell sed -n 's/^appVersion: //p' deploy/helm/Chart.yaml)
# The systems that dist builds for, each as GOOS/GOARCH.
PLATFORMS ?= $(shell go env GOOS)/$(shell go env GOARCH)
PREFIX ?= $(HOME)/.local

# Fills a folder with what a release has. `holdfast dev` finds the other programs beside itself.
lay-out = $(go-build) -trimpath -ldflags='-s -w' -o $(1)/bin/ ./cmd/... ./tests/localcloud/cmd/... && cp -R README.md docs examples $(1)/

.PHONY: dist install

dist: ## Build the release's archives, chart and manifest into dist/
	rm -rf dist && mkdir dist
	@for platform in $(PLATFORMS); do \
		export GOOS=$${platform%/*} GOARCH=$${platform#*/}; name=holdfast-$(VERSION)-$$GOOS-$$GOARCH; \
		$(call lay-out,dist/$$name) && tar -C dist -czf dist/$$name.tar.gz $$name && rm -r dist/$$name || exit; \
	done
	@$(call with,helm) && export PATH && helm package deploy/helm --destination dist && { \
		printf 'apiVersion: v1\nkind: Namespace\nmetadata:\n  name: holdfast-system\n' && \
		helm template holdfast deploy/helm --namespace holdfast-system --values deploy/manifest-values.yaml; \
	} > dist/holdfast-$(VERSION).yaml
	cd dist && { sha256sum holdfast-* || shasum -a 256 holdfast-*; } > SHA256SUMS

install: ## Install holdfast under PREFIX, by default ~/.local
	$(call lay-out,"$(PREFIX)/lib/holdfast")
	mkdir -p "$(PREFIX)/bin"
	ln -sf ../lib/holdfast/bin/holdfast "$(PREFIX)/bin/holdfast"
	ln -sf ../lib/holdfast/bin/holdfast "$(PREFIX)/bin/kubectl-holdfast"
