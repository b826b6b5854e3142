"""The formulas of each section, gathered as the `linkcount limits` command of the same name prints them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.theory import arguments, namesakes
from linkcount.pipeline.theory import bayes as bayesian
from linkcount.pipeline.theory import gaussian as noisy

Answer = dict[str, Any]


def population(
    people: int, tables: Sequence[Any] = (), *, digits: int = 0, tail: bool = False, tolerance: float = 0.01
) -> Answer:
    """§2.2 from name tables: paths, Arrow tables or frames with a column `percent`. The default is the US in 1990."""
    from linkcount.pipeline.theory.name_tables import population_namesakes, read_shares

    shares = [read_shares(table) for table in tables] or None
    return population_namesakes(people, shares, digits=digits, tail=tail).summary(tolerance)


def derangements(people: int) -> Answer:
    """§2.2 for the people who share one name. `probabilities` are those of getting 0, 1, ... right, up to 10."""
    lower, upper = namesakes.expected_correct_bounds(people)
    return {
        "expected_correct": namesakes.expected_correct(people),
        "expected_correct_lower": lower,
        "expected_correct_upper": upper,
        "log_probability_all_correct": float(namesakes.log_probability_correct(people, people)),
        "probabilities": np.exp(namesakes.log_probability_correct(people, range(min(people, 10) + 1))).tolist(),
    }


def gaussian(
    separation: float,
    sigma: float,
    *,
    dimensions: int = 1,
    entities: int | None = None,
    records_per_entity: int = 1,
    tolerance: float = 0.01,
) -> Answer:
    """§2.3 on a line, with Remark 2 if the number of entities is given, or §2.4 in more dimensions."""
    if dimensions != 1:
        arguments.positive(separation=separation)
        if entities is not None:
            raise InputError("entities applies to one dimension only; for more, see `linkcount limits dimensions`")
        fewest, most = noisy.log_packing_bounds(separation, dimensions)
        return {
            "accuracy": float(noisy.chi_squared_accuracy(separation, sigma, dimensions)),
            "accuracy_normal_approximation": noisy.normal_accuracy(separation, sigma, dimensions),
            "log_packing_lower": fewest,
            "log_packing_upper": most,
        }
    answer = {"accuracy": noisy.accuracy(separation, sigma), "accuracy_at_ends": noisy.end_accuracy(separation, sigma)}
    if entities is None:
        return answer
    arguments.at_least(2, entities=entities)
    arguments.positive(records_per_entity=records_per_entity)
    records = entities * records_per_entity
    width = separation * (entities - 1)
    return answer | {
        "accuracy_with_ends": noisy.accuracy(separation, sigma, entities),
        "tolerance": tolerance,
        "log_deviation_bound": noisy.log_deviation_bound(records, tolerance),
        "log_probability_none_correct": noisy.log_probability_none_correct(separation, sigma, records),
        "log_probability_none_correct_limit": noisy.log_probability_none_correct_limit(
            width, sigma, records_per_entity
        ),
    }


def dimensions(entities: int, sigma: float, accuracy: float = 0.99) -> Answer:
    """§2.4: the dimensions that an accuracy needs, and eq. 8 there (or at the peak, if it is out of reach)."""
    answer = noisy.dimensions_needed(entities, sigma, accuracy)
    lower, upper = noisy.separation_bounds(entities, answer["dimensions"] or answer["peak_dimensions"] or 1)
    return answer | {"separation_lower": float(lower), "separation_upper": float(upper)}


def bayes(one: float, other: float, sigma: float, tau: float, weight_ratio: float = 1.0) -> Answer:
    """§2.5: the Bayes factor for two entities if the numbers are records, and its mean if they are true centres."""
    for value in (one, other):
        arguments.at_least(-arguments.LARGEST, values=value)
    return {
        "log_bayes_factor": bayesian.log_bayes_factor(one, other, sigma, tau, weight_ratio),
        "log_expected_bayes_factor": bayesian.log_expected_bayes_factor(one, other, sigma, tau, weight_ratio),
    }


def likelihood(
    values: Sequence[float], labels: Sequence[int], sigma: float, tau: float, weights: Sequence[float] = ()
) -> Answer:
    """Eq. 9. Without `weights` there are as many equally likely components as values."""
    shares = weights or [1 / len(values) for _ in values]
    return {"log_marginal_likelihood": bayesian.log_marginal_likelihood(values, labels, shares, sigma, tau)}
