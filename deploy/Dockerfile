# From the repository's root: docker build -f deploy/Dockerfile --build-arg VERSION=1.2.0 -t icemirror:1.2.0 .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -tags disable_grpc_modules -o /out/icemirror \
    -ldflags "-s -w -X github.com/icemirror/icemirror/internal/version.release=$VERSION" ./cmd/icemirror \
    && mkdir /out/state

# This base holds CA certificates, /tmp and the user 65532, and no shell.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/icemirror /usr/bin/icemirror
COPY --from=build --chown=65532:65532 /out/state /var/lib/icemirror
# Kubernetes can check runAsNonRoot only against a number.
USER 65532:65532
WORKDIR /var/lib/icemirror
EXPOSE 9464
ENTRYPOINT ["/usr/bin/icemirror"]
CMD ["run", "-c", "/etc/icemirror/icemirror.yaml"]
