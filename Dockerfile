# docker build --target controller -t holdfast/controller:0.2.0-dev .
# docker build --target worker -t holdfast/worker:0.2.0-dev .

# It has every language runtime. docs/install.md says what another image needs: Pulumi's single-language ones lack some of it.
ARG PULUMI_IMAGE=pulumi/pulumi:3.277.0-nonroot

FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
RUN --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOARCH=$TARGETARCH go build -tags=disable_grpc_modules -trimpath -ldflags='-s -w' -o /out/ ./cmd/controller ./cmd/worker

FROM --platform=$BUILDPLATFORM golang:1.26 AS tofu
ARG TARGETARCH
# A patch of the series that tofu-controller ships, so that a migration is no downgrade.
ARG TOFU_VERSION=1.12.6
WORKDIR /out
RUN release=https://github.com/opentofu/opentofu/releases/download/v$TOFU_VERSION && archive=tofu_${TOFU_VERSION}_linux_$TARGETARCH.tar.gz && \
    curl -fsSLO $release/$archive && curl -fsSL $release/tofu_${TOFU_VERSION}_SHA256SUMS | grep " $archive$" | sha256sum -c && tar -xzf $archive tofu

FROM scratch AS controller
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/controller /usr/local/bin/
USER 1000:1000
ENTRYPOINT ["/usr/local/bin/controller"]

FROM $PULUMI_IMAGE AS worker
COPY --from=tofu /out/tofu /usr/local/bin/
COPY --from=build /out/worker /usr/local/bin/
USER 1000:1000
ENTRYPOINT ["/usr/local/bin/worker"]
