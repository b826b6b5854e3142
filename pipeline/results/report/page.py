"""Fill the report's template. Users' text is escaped there, and the page forbids scripts and outside requests."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from linkcount.pipeline.core.settings import Counting
from linkcount.pipeline.core.study import Study
from linkcount.pipeline.core.version import versions
from linkcount.pipeline.population.strata import FEWEST_NAMED
from linkcount.pipeline.records.prepared import Prepared
from linkcount.pipeline.results.report import figures, language, strata, tables, wording
from linkcount.pipeline.results.report.groups import worst_groups
from linkcount.pipeline.results.report.methods import is_blocked, methods, references
from linkcount.pipeline.results.report.overlaps import Overlaps

NOTICE_PLACE = "<!--notice-->"
RECORDS_PLACE = "<!--records-->"
NOTICE = '<p class="box bad"><b>This copy holds personal data:</b> <a href="#records">some records</a>, at its end.</p>'
MOST_RECORDS = 6  # of one entity, side by side


def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,
    )
    words = ("count", "counted", "share", "rate", "bits", "level", "span")
    templates.filters |= {word: getattr(wording, word) for word in words} | {
        "label": strata.label,
        "breakable": _breakable,
        "in_order": strata.in_order,
        "finished": _finished,
        "localised": language.number,
    }
    templates.globals |= {"_": _marked_up, "tables": tables, "write_share": wording.share}
    return templates


def with_records(
    page: str, fields: list[str], pairs: Sequence[object], doubtful: Sequence[object], entities: Sequence[object]
) -> str:
    """Add examples to a finished report. Users' text is escaped, so it cannot imitate the places for them."""
    template = _templates().get_template("records.html")
    section = template.render(
        fields=fields, pairs=pairs, doubtful=doubtful, entities=entities, most_records=MOST_RECORDS
    )
    above = page.partition(RECORDS_PLACE)[0]
    end = page[page.rindex("</main>") :]
    return above.replace(NOTICE_PLACE, NOTICE) + section + end


def render(summary: dict[str, Any], study: Study, prepared: Prepared, overlaps: Overlaps) -> str:
    with language.speaking(study.report.language):
        return _render(summary, study, prepared, overlaps)


def _render(summary: dict[str, Any], study: Study, prepared: Prepared, overlaps: Overlaps) -> str:
    named, others = strata.named_and_others(summary["population"])
    installed = versions()
    paragraph = methods(summary, study, installed["linkcount"])
    return (
        _templates()
        .get_template("report.html")
        .render(
            summary,
            study=study,
            prepared=prepared,
            overlaps=overlaps,
            figures=figures.all_figures(summary, overlaps),
            worst_groups=worst_groups(summary),
            modelled=strata.with_models(summary["population"]),
            is_blocked=is_blocked(summary),
            most_rows=figures.MOST_ROWS,
            most_models=figures.MOST_MODELS,
            named_strata=named,
            other_strata=others,
            fewest_seen=FEWEST_NAMED,
            methods=paragraph,
            references=references(paragraph),
            margins=tables.margins(summary),
            lists_by=tables.lists_by(summary),
            language=language.current(),
            settings=_settings(study),
            versions=installed,
            today=datetime.now(UTC).date(),
        )
    )


def _marked_up(message: str, **values: Any) -> Markup:
    """A message may hold markup, and the values put into it are escaped."""
    shown = {name: _shown(value) for name, value in values.items()}
    return Markup(language.current().messages.gettext(message)).format(**shown)


def _finished(text: str) -> Markup:
    """What a stage wrote. A sentence that the catalogue lacks stays in English, and is marked as such."""
    english = Markup('<span lang="en" dir="ltr">{}</span>')
    sentences = language.finished(wording.printable(text))
    return Markup(" ").join(one if is_translated else english.format(one) for one, is_translated in sentences)


def _breakable(name: object) -> Markup:
    """Let a narrow column break a name at its underscores, and not inside a word."""
    text = name if isinstance(name, Markup) else wording.printable(str(name))
    return Markup("_<wbr>").join(text.split("_"))


def _shown(value: Any) -> Any:
    return wording.printable(value) if type(value) is str else value  # what is already markup has been through here


def _settings(study: Study) -> dict[str, str]:
    """No path is shown, since a folder's name may name a person or a source."""
    sections = study.model_dump(include={"blocking", "linkage", "population"}, exclude_none=True)
    sections["blocking"].pop("rules", None)
    for name, source in study.lists.items():
        sections[f"lists.{name}"] = source.model_dump(include=set(Counting.model_fields), exclude_none=True)
    for values in sections.values():
        if "where" in values:  # its values could be a person's
            values["where"] = list(values["where"])
    if "decisions" in sections["linkage"]:
        sections["linkage"]["decisions"] = True
    return {
        f"{section}.{key}": json.dumps(value, ensure_ascii=False)
        for section, values in sections.items()
        for key, value in values.items()
        if value != [] and not (isinstance(value, str) and "/" in value)
    }
