FROM python:3.11-slim-bookworm AS build
WORKDIR /src
COPY pyproject.toml requirements.txt README.md ./
COPY app app
COPY models models
RUN python -m venv /opt/octdr \
    && /opt/octdr/bin/pip install --no-cache-dir -c requirements.txt .

FROM python:3.11-slim-bookworm
COPY --from=build /opt/octdr /opt/octdr
# This address needs OCTDR_API_KEYS or OCTDR_GATEWAY_AUTHENTICATES, or the server will not start.
ENV PATH=/opt/octdr/bin:$PATH \
    OCTDR_HOST=0.0.0.0 \
    OCTDR_PORT=8000
USER 10001:10001
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=30s CMD ["python", "-c", \
    "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', int(os.environ['OCTDR_PORT'])); c.request('GET', '/health/ready'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["octdr"]
CMD ["serve"]
