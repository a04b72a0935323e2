FROM python:3.11-slim
WORKDIR /bridge
COPY bridge.py peers.py ./
USER 65534:65534
CMD ["python", "bridge.py"]
