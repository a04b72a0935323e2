"""The log: one JSON object a line, on standard output."""

import json
import logging
import sys
from datetime import UTC, datetime

from octdr.result import ModelInfo
from octdr.service.record import RequestRecord
from octdr.workers.messages import origin_of

logger = logging.getLogger("octdr.requests")


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "event": record.getMessage().strip(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and record.exc_info[1]:
            line["origin"] = origin_of(record.exc_info[1])
        return json.dumps(line)


def log_as_json() -> None:
    handler = logging.StreamHandler(sys.stdout)
    handler.setFormatter(JsonLines())
    logging.basicConfig(level=logging.INFO, handlers=[handler])
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # It quotes the body.


def log_request(model: ModelInfo, record: RequestRecord) -> None:
    summary, failure = record.summary, record.failure
    fields = {
        "id": record.id,
        "caller": record.caller,
        "client": record.client,
        "method": record.method,
        "route": record.route,
        "status": record.status,
        "input_sha256": record.input_sha256,
        "input_bytes": record.input_bytes,
        "model": model.version,
        "model_sha256": model.sha256,
        "outcome": summary and summary.outcome,
        "problems": summary and summary.problems,
        "error": failure and failure.code,
        "origin": failure and failure.origin,
        "duration_ms": round(1000 * record.seconds, 1),
    }
    level = logging.ERROR if failure and failure.origin else logging.INFO
    logger.log(level, "request", extra={"fields": fields})
