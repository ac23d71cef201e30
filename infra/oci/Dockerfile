# Build from the repository's root: docker build -f infra/oci/Dockerfile .
FROM rust:1.95-bookworm AS build
WORKDIR /build
COPY . .
RUN cargo build --profile optimised --locked --no-default-features --features oci --bin mountlink-fn

FROM debian:bookworm-slim
# OCI Functions runs every image as this user and group, and expects the image to define them.
RUN groupadd --gid 1000 fn && useradd --uid 1000 --gid fn fn
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /build/target/optimised/mountlink-fn /usr/local/bin/
USER 1000:1000
ENTRYPOINT ["/usr/local/bin/mountlink-fn"]
