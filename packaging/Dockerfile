# From the repository's root: docker build -f packaging/Dockerfile -t bailiwick .
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 10001 bailiwick \
    && install -d -o bailiwick -m 700 /state /project
COPY --from=build /source/target/release/bailiwick /usr/local/bin/
USER bailiwick
ENV BAILIWICK_HOME=/state
VOLUME /state
WORKDIR /project
ENTRYPOINT ["bailiwick"]
CMD ["serve"]
