"""What an operator can set. docs/deployment.md describes each."""

from typing import Annotated, Self

from pydantic import (
    Field,
    FilePath,
    NonNegativeInt,
    PositiveInt,
    SecretStr,
    field_validator,
    model_validator,
)
from pydantic_settings import NoDecode

from octdr.errors import SettingsError
from octdr.service.access import is_loopback
from octdr.workers.pool import PoolSettings


class Settings(PoolSettings):
    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    api_keys: Annotated[tuple[SecretStr, ...], NoDecode] = ()
    gateway_authenticates: bool = False
    tls_cert: FilePath | None = None
    tls_key: FilePath | None = None
    queue_requests: NonNegativeInt | None = None
    queue_bytes: PositiveInt = 1280 * 2**20
    upload_timeout: float = Field(20, gt=0)

    @field_validator("api_keys", mode="before")
    @classmethod
    def _split_keys(cls, keys: object) -> object:
        if isinstance(keys, str):
            return [key.strip() for key in keys.split(",") if key.strip()]
        return keys

    @model_validator(mode="after")
    def _refuse_unsafe(self) -> Self:
        if not (is_loopback(self.host) or self.api_keys or self.gateway_authenticates):
            raise SettingsError(
                f"Serving on {self.host!r} would let anyone on the network send scans. Set "
                "OCTDR_API_KEYS, or pass --gateway-authenticates if a gateway checks every caller."
            )
        if self.tls_key and not self.tls_cert:
            raise SettingsError("A TLS key needs its certificate: pass --tls-cert.")
        return self
