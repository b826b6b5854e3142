"""Phone numbers as they are dialled within their country, without the country's code or a trunk prefix."""

from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linkcount.pipeline.core.errors import InputError
from linkcount.pipeline.records.cleaning import text

_EXTENSION = r"(?i)(\d{4})\s*,?\s*(x|ext\.?|#)\s*\d{1,5}$"
_INTERNATIONAL = r"^[^\d+]*(\+(\D*\d){8}|00(\D*\d){9})"


def national_numbers(values: pa.Array, country_code: int | None) -> pa.Array:
    """A number that starts with + or 00 shows its own code. A bare code is known only if it is `country_code`."""
    values = text.substitute(text.plain_letters(values), (_EXTENSION, r"\1"))
    is_international = text.matches(values, _INTERNATIONAL)
    numbers = text.changed(text.code(values), is_international, _without_any_code)
    numbers = pc.ascii_ltrim(numbers, "0")
    if country_code:
        numbers = text.changed(numbers, ~is_international, lambda some: _without_prefixes(some, country_code))
    return numbers


@cache
def country_codes() -> list[int]:
    """No code starts with another."""
    import phonenumbers

    return [code for code, regions in phonenumbers.COUNTRY_CODE_TO_REGION_CODE.items() if regions != ("001",)]


def _without_any_code(numbers: pa.Array) -> pa.Array:
    return text.substitute(numbers, (rf"^\D*0*({'|'.join(map(str, country_codes()))})", ""))


def _without_prefixes(numbers: pa.Array, country_code: int) -> pa.Array:
    """Drop the code, or a trunk prefix such as Russia's 8, where that gives the length of the country's numbers."""
    import phonenumbers

    plan = phonenumbers.PhoneMetadata.metadata_for_region(phonenumbers.region_code_for_country_code(country_code))
    if not (plan and plan.mobile):
        raise InputError(f"`country_code` is {country_code}, which is no country's calling code. Kenya's, say, is 254.")
    usual = plan.mobile.possible_length
    for prefix in (str(country_code), (plan.national_prefix or "").lstrip("0")):
        rest = text.substitute(numbers, (f"^{prefix}0*", ""))
        has_prefix = (text.lengths(numbers) > max(usual)) & np.less_equal(text.lengths(rest), max(usual))
        numbers = pc.if_else(has_prefix, rest, numbers)
    return numbers
