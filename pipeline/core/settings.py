"""The sections of a study that steer blocking, linkage and the population estimate."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator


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
    fit: Literal["all-pairs", "blocked"] = "all-pairs"
    # The rest steer Winkler's fit on the blocked pairs, which has their defaults.
    classes: int | None = Field(None, ge=2, le=3)
    interactions: list[Annotated[list[str], Field(min_length=2, max_length=3)]] | None = None
    delta: float | None = Field(None, ge=1e-15, le=0.1)
    label_weight: float | None = Field(None, ge=0, le=1)
    pseudo_truth: bool | None = None
    pseudo_matches: float | None = Field(None, gt=0, lt=1)
    pseudo_non_matches: float | None = Field(None, gt=0, lt=1)
    rounds: int | None = Field(None, ge=1, le=10_000)

    @model_validator(mode="after")
    def _has_no_idle_setting(self) -> Self:
        given = self.model_dump(exclude_none=True)
        for key in ("pseudo_matches", "pseudo_non_matches"):
            if key in given and not self.pseudo_truth:
                raise ValueError(f"`{key}` needs `pseudo_truth = true`")
        for key in ("classes", "interactions", "delta", "label_weight", "pseudo_truth", "rounds"):
            if key in given and self.fit != "blocked":
                raise ValueError(f'`{key}` belongs to Winkler\'s fit; add `fit = "blocked"`, or leave it out')
        return self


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
    max_missed: int | None = Field(None, ge=1)
