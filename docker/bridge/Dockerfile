FROM python:3.11-slim
WORKDIR /bridge
COPY bridge.py peers.py ./
USER nobody
CMD ["python", "bridge.py"]
