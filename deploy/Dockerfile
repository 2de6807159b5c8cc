# From the repository root: docker build -f deploy/Dockerfile -t skipstream .
FROM python:3.11-slim-bookworm AS build
WORKDIR /source
COPY pyproject.toml README.md ./
COPY core core
COPY lexicons lexicons
COPY streams streams
RUN python -m venv /opt/skipstream && /opt/skipstream/bin/pip install --no-cache-dir .

FROM python:3.11-slim-bookworm
# Only training the stem recipe needs the spelling dictionary.
RUN apt-get update \
    && apt-get install -y --no-install-recommends libenchant-2-2 hunspell-en-us \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home --home-dir /data skipstream
COPY --from=build /opt/skipstream /opt/skipstream
# Compiled code depends on the processor, so it is cached at run time and not in the image.
ENV PATH=/opt/skipstream/bin:$PATH \
    NUMBA_CACHE_DIR=/data/compiled \
    SKIPSTREAM_DATA_DIR=/data/tables \
    SKIPSTREAM_METRICS_HOST=0.0.0.0
USER 10001
WORKDIR /data
EXPOSE 9464
ENTRYPOINT ["skipstream"]
CMD ["worker"]
