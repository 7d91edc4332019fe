FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY cmd cmd
COPY internal internal
ARG TARGETOS TARGETARCH VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags "-s -w -X analyzerd/internal/cli.version=$VERSION" -o /analyzerd ./cmd/analyzerd
RUN install -d -m 1777 /root-folder/tmp

FROM scratch
# replay keeps the members of compressed and piped archives in /tmp.
COPY --from=build /root-folder /
# For Kafka brokers and API servers with a public certificate.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /analyzerd /analyzerd
USER 65532:65532
EXPOSE 9744
ENTRYPOINT ["/analyzerd"]
