"""The sections of a study that steer blocking, linkage and the population estimate."""

from datetime import date
from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Blocking(Section):
    rules: list[list[str]] | None = Field(None, min_length=1)
    pairs_per_record: float = Field(25, gt=0)  # the budget for rules that are chosen from the data
    max_pairs: int | None = Field(None, gt=0)  # a rule that costs more is refused
    max_block_pairs: int | None = Field(None, gt=0)  # a block that costs more is skipped


class Never(Section):
    """Two records are two people if they `differ` on a column, or if one's `date` is `after` another of the other's."""

    differ: str | None = None
    date: str | None = None
    after: str | None = None

    @model_validator(mode="after")
    def _is_one_form(self) -> Self:
        if {key for key, name in self.model_dump().items() if name} not in ({"differ"}, {"date", "after"}):
            raise ValueError("give `differ`; or `date` and `after`")
        return self


class Linkage(Section):
    decisions: str | None = None
    always: list[Annotated[list[str], Field(min_length=1)]] | None = None  # columns on which to agree
    never: list[Never] | None = None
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

    @property
    def rule_columns(self) -> dict[str, Literal["identifier", "date"]]:
        """The columns that `always` and `never` name, each with its kind unless it is a field."""
        never = self.never or []
        names = [name for rule in self.always or () for name in rule] + [rule.differ for rule in never if rule.differ]
        dates = [name for rule in never for name in (rule.date, rule.after) if name]
        return {name: "date" if name in dates else "identifier" for name in names + dates}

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


Value = Annotated[int | float | str, BeforeValidator(lambda value: str(value) if isinstance(value, date) else value)]


class Limits(Section):
    """The values from `min` to `max`, both included, but for those in `exclude`."""

    min: Value | None = None
    max: Value | None = None
    exclude: list[Value] | None = None


Condition = list[Value] | Limits  # a list holds the values that are wanted


class Counting(Section):
    """The settings of one list that say how its records are counted. None leaves one to be worked out."""

    where: dict[str, Condition] | None = None  # only these rows count
    reach: dict[str, Condition] | None = None  # the list covers only these people
    copies: list[str] | None = None  # the lists that it took records from
    people: str | None = None  # the column that says how many people a row stands for
    outsiders: bool | None = None  # whether it holds people from outside the population
    area: str | None = None  # the list is a survey of whole areas, which this column names

    @property
    def own_columns(self) -> list[str]:
        """The columns that these settings read from this list alone."""
        return [*(self.where or ()), *filter(None, [self.people, self.area])]


class Population(Section):
    by: list[str] = []
    bands: dict[str, Annotated[list[Value], Field(min_length=1)]] | None = None  # by column: where each band starts
    where: dict[str, Condition] | None = None  # who belongs to the population
    rank: list[str] | None = None  # the lists whose labels win a contradiction, the best first
    pooling: Literal["auto", "partial", "none"] | None = None
    model: str | None = None
    level: float | None = Field(None, gt=0, lt=1)
    bias_correction: bool | None = None
    replicates: int | None = Field(None, ge=0)
    threshold: float | None = Field(None, gt=0, le=1)
    max_order: int | None = Field(None, ge=1)
    prior_count: float | None = Field(None, gt=0)
    classes: int | None = Field(None, ge=1)
    max_missed: int | None = Field(None, ge=1)


class Report(Section):
    language: Literal["en", "es", "fr", "ar"] | None = None
