# From the repository's root: docker build -f deploy/server.Dockerfile -t podplan-server:0.1.0 .
FROM rust:1 AS build
WORKDIR /src
COPY . .
# Linked statically, so the image needs no libraries. Naming the target keeps that flag from the macros, which cannot take it.
RUN RUSTFLAGS='-C target-feature=+crt-static' cargo build --locked --release --target "$(rustc --print host-tuple)" --bin podplan-server && \
    mv target/*/release/podplan-server /podplan-server

FROM scratch
# For a trace collector behind HTTPS.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /podplan-server /podplan-server
USER 65532:65532
EXPOSE 50051
ENTRYPOINT ["/podplan-server"]
