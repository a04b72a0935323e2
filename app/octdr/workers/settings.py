"""Settings come from the command line, then from `OCTDR_*` variables, then from the defaults."""

from pathlib import Path
from typing import Any, Self

from pydantic import Field, PositiveInt, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from octdr.workers.errors import SettingsError


class PoolSettings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="OCTDR_", env_ignore_empty=True, frozen=True, allow_inf_nan=False
    )

    models: Path | None = None
    workers: PositiveInt | None = None
    job_timeout: float = Field(60, gt=0)

    @classmethod
    def load(cls, **options: Any) -> Self:
        """An option that is None was not given."""
        try:
            return cls(**{name: value for name, value in options.items() if value is not None})
        except ValidationError as error:
            faults = (f"OCTDR_{str(e['loc'][0]).upper()}: {e['msg']}." for e in error.errors())
            raise SettingsError(" ".join(faults)) from None
