# OCTDR_API_KEYS=$(openssl rand -hex 32) docker compose up. See docs/deployment.md.
include:
  - docker/bridge/compose.yml

services:
  octdr:
    build: .
    image: octdr
    restart: unless-stopped
    environment:
      OCTDR_API_KEYS: ${OCTDR_API_KEYS:?set it to a long random key}
    ports:
      - "${OCTDR_PUBLISH:-127.0.0.1:8000}:8000"
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    cpus: ${OCTDR_CPUS:-2}
    # With no swap, a scan in memory cannot reach the disk.
    mem_limit: ${OCTDR_MEMORY:-4g}
    memswap_limit: ${OCTDR_MEMORY:-4g}
    stop_grace_period: 90s
