# Run by scripts/generate from client/go, whose go.mod pins the two plugins.
version: v2
managed:
  enabled: true
  override:
    - file_option: go_package
      path: podplan/v1
      value: podplan/podplanv1;podplanv1
plugins:
  - local: [go, tool, protoc-gen-go]
    out: .
    opt: module=podplan
  - local: [go, tool, protoc-gen-go-grpc]
    out: .
    opt: module=podplan
