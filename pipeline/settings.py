"""The sections of a study that steer blocking, linkage and the population estimate."""

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Blocking(Section):
    rules: list[list[str]] | None = None


class Linkage(Section):
    decisions: str | None = None


class Population(Section):
    by: list[str] = []
    model: str | None = None
