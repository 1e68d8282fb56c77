# From the root of the checkout: docker build -f deploy/Dockerfile -t curvstream .
FROM python:3.13-slim

RUN useradd --uid 10915 --no-create-home curvstream \
    && install -d -o curvstream /var/lib/curvstream /var/cache/curvstream
COPY . /tmp/source
RUN pip install --no-cache-dir /tmp/source && rm -r /tmp/source

USER 10915
# Compiled for any processor of this architecture, so that the cache holds wherever the image runs.
ENV NUMBA_CACHE_DIR=/var/cache/curvstream NUMBA_CPU_NAME=generic
RUN curvstream demo --out /tmp/demo && rm -r /tmp/demo

ENV CURVSTREAM_STATE=/var/lib/curvstream CURVSTREAM_LISTEN=0.0.0.0:10915
VOLUME /var/lib/curvstream
EXPOSE 10915 2055/udp
HEALTHCHECK CMD ["python", "-c", "import urllib.request as web; web.urlopen('http://127.0.0.1:10915/-/healthy')"]
ENTRYPOINT ["curvstream"]
CMD ["run", "--source", "udp://0.0.0.0:2055"]
