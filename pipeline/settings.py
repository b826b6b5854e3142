"""The sections of a study that steer blocking, linkage and the population estimate."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Blocking(Section):
    rules: list[list[str]] | None = Field(None, min_length=1)
    pairs_per_record: float = Field(25, gt=0)  # the budget for rules that are chosen from the data
    max_pairs: int | None = Field(None, gt=0)  # a rule that costs more is refused
    max_block_pairs: int | None = Field(None, gt=0)  # a block that costs more is skipped


class Linkage(Section):
    decisions: str | None = None
    levels: Literal["frequency", "winkler"] = "frequency"
    false_match_rate: float | None = Field(None, gt=0, lt=1)
    missed_match_rate: float | None = Field(None, gt=0, lt=1)


class Population(Section):
    by: list[str] = []
    model: str | None = None
    level: float | None = Field(None, gt=0, lt=1)
    bias_correction: bool | None = None
    replicates: int | None = Field(None, ge=0)
    threshold: float | None = Field(None, gt=0, le=1)
    max_order: int | None = Field(None, ge=1)
    prior_count: float | None = Field(None, gt=0)
    classes: int | None = Field(None, ge=1)
