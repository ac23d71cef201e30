# Build from the repository's root: docker build -f infra/gcp/Dockerfile .
FROM rust:1.95-bookworm AS build
WORKDIR /build
COPY . .
RUN cargo build --profile optimised --locked --no-default-features --features gcp --bin mountlink-run

FROM debian:bookworm-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /build/target/optimised/mountlink-run /usr/local/bin/
USER 65534:65534
ENTRYPOINT ["/usr/local/bin/mountlink-run"]
