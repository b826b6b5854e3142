"""The classical closed-population models M0, Mt, Mh and Mth, and hierarchical models."""

import math

import numpy as np

from linkcount.pipeline.population.estimators.heterogeneity import SHAPES
from linkcount.pipeline.population.estimators.loglinear import Model
from linkcount.pipeline.population.estimators.result import NotEstimable
from linkcount.pipeline.population.estimators.table import Table, all_histories, membership, term_columns

MOST_ENTRIES = 2**25  # of a design matrix: Mth on 20 lists
MOST_LISTS_MTH_CHAO = 14  # it refits once for each column that it drops, at every point of the profile

INDEPENDENT = "Being on one list says nothing about being on another, and everyone is equally easy to find."


def heterogeneity_columns(shape: str, k: np.ndarray, lists: int) -> np.ndarray:
    if shape == "chao":
        return np.maximum(k[:, None] - np.arange(2, lists), 0)
    return SHAPES[shape](k)[:, None] if shape else np.zeros((len(k), 0))


def classical_model(table: Table, name: str) -> Model:
    """`name` is M0, Mt, Mh-SHAPE or Mth-SHAPE."""
    lists = len(table.lists)
    kind, _, shape = name.partition("-")
    if shape and lists < 3:
        raise NotEstimable(f"{name} needs three lists or more: two cannot show that people differ.")
    if name == "Mth-chao" and lists > MOST_LISTS_MTH_CHAO:
        raise NotEstimable(f"{name} takes at most {MOST_LISTS_MTH_CHAO} lists. Use Mh-chao, or pool small lists.")
    if "t" in kind:
        _check_size(lists, lists + 2)
        main = membership(all_histories(lists), lists)
        k = main.sum(axis=1).astype(float)
        row = table.history - 1
        histories = np.ones(len(main))
    else:
        k = np.arange(1.0, lists + 1)
        main = k[:, None]
        row = table.on.sum(axis=1) - 1
        histories = np.array([float(math.comb(lists, times)) for times in range(1, lists + 1)])
    if shape == "chao":
        assumption = "The lists are independent for each person, and people differ in any way. This is a lower bound."
    elif shape:
        assumption = f"The lists are independent for each person, and people differ as the {shape.title()} form says."
    else:
        assumption = INDEPENDENT
    return Model(
        name,
        assumption + " Every list finds the same share of people." * ("t" not in kind),
        np.column_stack([np.ones(len(k)), main, heterogeneity_columns(shape, k, lists)]),
        row,
        histories,
        nonnegative=lists - 2 if shape == "chao" else 0,
    )


def hierarchical_model(table: Table, terms: list[int]) -> Model:
    """`terms` are the interactions, with all those that they contain."""
    lists = len(table.lists)
    _check_size(lists, 1 + lists + len(terms))
    design = term_columns(all_histories(lists), [0, *(1 << i for i in range(lists)), *terms])
    assumption = "Lists depend on each other only as the model's terms say, and everyone is equally easy to find."
    name = formula_of(table, terms)
    return Model(name, assumption if terms else INDEPENDENT, design, table.history - 1, np.ones(len(design)))


def formula_of(table: Table, terms: list[int]) -> str:
    terms = [*terms, *(1 << i for i in range(len(table.lists)))]
    largest = [term for term in terms if not any(term != other and term & other == term for other in terms)]
    return " + ".join(table.name(term) for term in largest)


def _check_size(lists: int, columns: int) -> None:
    if columns << lists > MOST_ENTRIES:
        raise NotEstimable(
            f"A model of {columns:,} terms over the {2**lists - 1:,} combinations of {lists} lists is too large. "
            "Use the default, an Mh model or latent-class, or pool small lists."
        )
