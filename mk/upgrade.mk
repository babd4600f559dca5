# The commit of the last release, which test-upgrade starts from.
RELEASED ?= a18f761
# The underscore hides it from ./..., which another target may walk while it is half unpacked.
released = bin/_release-$(RELEASED)

.PHONY: test-upgrade

test-upgrade: $(released)/bin/worker ## Upgrade a full environment from the last release
	go test -tags upgrade -count=1 -v -timeout 30m ./tests/upgrade -release="$(abspath $(released))"

$(released)/bin/worker:
	@git cat-file -e '$(RELEASED)^{commit}' || { echo "This clone lacks the commit $(RELEASED); run 'git fetch --unshallow'." >&2; exit 1; }
	rm -rf $(released) && mkdir -p $(released)
	git archive $(RELEASED) | tar -x -C $(released)
	cd $(released) && go build -buildvcs=false -ldflags='-s -w' -o bin/ ./cmd/controller ./cmd/worker
