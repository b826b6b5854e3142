"""Work out a study from bare files: which columns correspond, and what kind each is."""

from linkcount.pipeline.records.inference.decide import infer_study

__all__ = ["infer_study"]
