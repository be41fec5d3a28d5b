FROM python:3.13.7-slim-bookworm AS build
RUN python -m venv /opt/oddwire
COPY . /source
RUN /opt/oddwire/bin/pip install --no-cache-dir -c /source/constraints.txt /source

FROM python:3.13.7-slim-bookworm
COPY --from=build /opt/oddwire /opt/oddwire
# The cache stays writable: on another kind of processor, Numba compiles again.
ENV PATH=/opt/oddwire/bin:$PATH NUMBA_CACHE_DIR=/var/cache/numba PYTHONUNBUFFERED=1
RUN useradd --uid 10001 --create-home oddwire && install -d -o oddwire /data "$NUMBA_CACHE_DIR"
USER 10001
WORKDIR /data
RUN oddwire warm
EXPOSE 9464
ENTRYPOINT ["oddwire"]
