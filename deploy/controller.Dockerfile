# From the repository's root: docker build -f deploy/controller.Dockerfile -t podplan-controller:0.1.0 .
FROM golang:1.26 AS build
WORKDIR /src
COPY client/go/go.mod client/go/go.sum ./
RUN go mod download
COPY client/go .
# gRPC's trace pages keep the linker from dropping unused methods, which are a quarter of the program.
# Kubernetes' API types are a third of the rest, and nearly all unused, so inlining them only takes memory.
RUN CGO_ENABLED=0 go build -tags=grpcnotrace -gcflags=k8s.io/api/...=-l -trimpath -ldflags='-s -w' -o /podplan-controller ./cmd/podplan-controller

# It trusts only the authorities that it is given, so it needs no system certificates.
FROM scratch
COPY --from=build /podplan-controller /podplan-controller
USER 65532:65532
EXPOSE 8080 8081 9443
ENTRYPOINT ["/podplan-controller"]
