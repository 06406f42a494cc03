# Run by scripts/generate from client/go, whose go.mod pins the two plugins.
version: v2
plugins:
  - local: [go, tool, protoc-gen-go]
    out: .
    opt: module=podplan
  - local: [go, tool, protoc-gen-go-grpc]
    out: .
    opt: module=podplan
