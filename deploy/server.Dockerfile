# From the repository's root: docker build -f deploy/server.Dockerfile -t podplan-server:0.1.0 .
# Rust on Alpine links statically, so the image needs no libraries.
FROM rust:1-alpine AS build
RUN apk add --no-cache build-base ca-certificates
WORKDIR /src
COPY . .
RUN cargo build --locked --release --bin podplan-server

FROM scratch
# For a trace collector behind HTTPS.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/target/release/podplan-server /podplan-server
USER 65532:65532
EXPOSE 50051
ENTRYPOINT ["/podplan-server"]
