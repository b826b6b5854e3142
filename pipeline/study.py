"""The study: which lists to link, on which fields, and how to count."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from pipeline.settings import Blocking, Linkage, Population

Kind = Literal["given_name", "family_name", "name", "date", "number", "category", "code", "text"]


class Source(BaseModel):
    model_config = ConfigDict(extra="forbid")

    path: str
    id: str | None = None
    duplicates: bool = True
    columns: dict[str, str] = {}


class Study(BaseModel):
    model_config = ConfigDict(extra="forbid")

    lists: dict[str, Source]
    fields: dict[str, Kind]
    blocking: Blocking = Blocking()
    linkage: Linkage = Linkage()
    population: Population = Population()
