FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked && mkdir /data

FROM debian:bookworm-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /source/target/release/chess-server /source/target/release/chess-client /usr/local/bin/
COPY --from=build --chown=65532:65532 /data /data
USER 65532:65532
WORKDIR /data
VOLUME /data
# The server will not start on this address without --tokens-file, --tls-client-ca or --allow-anonymous.
ENV CHESS_LISTEN=0.0.0.0:50051
# Health alone, with no TLS, so that the check is the same however the server is guarded.
ENV CHESS_HEALTH_LISTEN=127.0.0.1:50052
EXPOSE 50051
HEALTHCHECK CMD ["chess-client", "health", "--server", "127.0.0.1:50052"]
ENTRYPOINT ["chess-server"]
