"""An audit's sample of pairs, and the file that keeps the samples of a run's folder."""

from pydantic import BaseModel, TypeAdapter, ValidationError

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.core.storage import Folder
from linkcount.pipeline.decisions.ledger import AUDIT_SAMPLES
from linkcount.pipeline.decisions.pairs import UNSURE, Decision
from linkcount.pipeline.records.prepared import Record


class Stratum(BaseModel):
    name: str
    is_linked: bool
    pairs: float  # in the run


class Drawn(BaseModel):
    stratum: int
    a: Record
    b: Record
    fingerprints: tuple[str, str] = ("", "")

    def unanswered(self) -> Decision:
        return Decision(self.a, self.b, UNSURE, fingerprints=self.fingerprints)


class Sample(BaseModel):
    resolved: str  # the attempt at the resolve stage whose entities it was drawn from
    size: int
    seed: int
    strata: list[Stratum]  # the least alike comes last
    pairs: list[Drawn]  # in random order


_SAMPLES = TypeAdapter(list[Sample])


def read_samples(folder: Folder) -> list[Sample]:
    """The oldest first."""
    try:
        return _SAMPLES.validate_python(folder.read_json(AUDIT_SAMPLES))
    except FileNotFoundError:
        return []
    except (ValidationError, ValueError):
        raise InputError(f"{folder.url}/{AUDIT_SAMPLES} is damaged. Remove it, and draw the sample again.") from None


def write_samples(folder: Folder, samples: list[Sample]) -> None:
    folder.write_text(AUDIT_SAMPLES, _SAMPLES.dump_json(samples).decode())
