# The `pacs` profile: Orthanc, and the bridge that reports on its OCT scans. See docs/integration.md.
services:
  orthanc:
    image: orthancteam/orthanc:25.4.0
    profiles: [pacs]
    restart: unless-stopped
    environment:
      ORTHANC__DICOM_AET: OCTDR
      ORTHANC__AUTHENTICATION_ENABLED: "true"
      ORTHANC__REGISTERED_USERS: '{"octdr": "${ORTHANC_PASSWORD:-octdr}"}'
      ORTHANC__DICOM_MODALITIES_IN_DATABASE: "true"
    ports:
      - "${ORTHANC_DICOM_HOST:-127.0.0.1}:4242:4242"
      - "127.0.0.1:8042:8042"
    volumes:
      - orthanc:/var/lib/orthanc/db

  bridge:
    build: ../..
    command: [bridge]
    healthcheck: {disable: true}  # The image's check is of the server.
    profiles: [pacs]
    restart: unless-stopped
    read_only: true
    cap_drop: [ALL]
    depends_on: [orthanc]
    environment:
      ORTHANC_URL: http://orthanc:8042
      ORTHANC_USER: octdr
      ORTHANC_PASSWORD: ${ORTHANC_PASSWORD:-octdr}
      BRIDGE_OCTDR_URL: http://octdr:8000
      BRIDGE_API_KEY: ${BRIDGE_API_KEY:-${OCTDR_API_KEYS}}
      BRIDGE_SINCE: ${BRIDGE_SINCE:-}
      BRIDGE_FORWARD_TO: ${BRIDGE_FORWARD_TO:-}

volumes:
  orthanc:
