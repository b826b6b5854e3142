"""The report, in Chromium."""

import base64
import json
import random
import re
import shutil

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from linkcount.api.export import export
from linkcount.api.result import Result
from linkcount.api.run import run
from linkcount.pipeline.core.study import load_study
from linkcount.pipeline.results.report import wording
from tests.report.catalogues import LANGUAGES, catalogue, lacking

SHAPES = ["usual", "one list", "no links", "weak", "hostile"]
LARGE = [pytest.param(shape, marks=pytest.mark.slow) for shape in ("20 lists", "1,000 strata")]
PRINTED_WIDTH = 688  # pixels between the margins of A4
CUT_OFF = """() => [...document.querySelectorAll("svg text")].filter(text => {
    const inner = text.getBoundingClientRect(), outer = text.closest("svg").getBoundingClientRect();
    return text.textContent && (inner.left < outer.left - 1 || inner.right > outer.right + 1
        || inner.top < outer.top - 1 || inner.bottom > outer.bottom + 1);
}).map(text => text.textContent)"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def show(browser):
    """Open a report, and fail if it asks for anything else or the browser complains."""
    page, events = browser.new_page(), []
    page.on("request", lambda request: request.is_navigation_request() or events.append(request.url))
    page.on("console", lambda message: events.append(message.text))

    def open_report(folder, name="report.html"):
        page.goto((folder / name).as_uri())
        return page

    yield open_report
    page.close()
    assert events == []


def cells(page, caption):
    rows = page.get_by_role("table", name=caption).locator("tbody tr")
    return rows.evaluate_all("rows => rows.map(row => [...row.cells].map(cell => cell.textContent))")


@pytest.mark.parametrize("shape", SHAPES + LARGE)
def test_every_shape_reads_on_a_desk_a_phone_and_paper(runs, show, shape):
    page, summary = show(runs(shape)), Result(runs(shape)).summary
    assert (runs(shape) / "report.html").stat().st_size < 500_000
    answer = page.locator("#answer").inner_text()
    assert f"{summary['entities']:,}" in answer
    assert all(" ".join(warning.split()) in answer for warning in summary["warnings"])
    assert not re.search(r"\b(nan|inf|Undefined|No data)\b|\bNone\b(?!\s+no two)", page.locator("main").inner_text())
    assert page.evaluate("[...document.querySelectorAll('nav a')].every(a => document.querySelector(a.hash))")
    assert page.evaluate(CUT_OFF) == []
    for width in (1280, 360):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.emulate_media(media="print")
    page.set_viewport_size({"width": PRINTED_WIDTH, "height": 1000})
    assert page.evaluate("[...document.querySelectorAll('.table')].every(t => t.scrollWidth <= t.clientWidth + 1)")


def test_the_answer_is_on_a_phones_first_screen(runs, show):
    page, population = show(runs("usual")), Result(runs("usual")).population
    page.set_viewport_size({"width": 390, "height": 844})
    assert page.locator("h1").inner_text() == f"An estimated {population.estimate:,.0f} people"
    assert f"95% interval of {population.lower:,.0f} to {population.upper:,.0f}" in page.locator(".lead").inner_text()
    verdict = page.locator("#verdict").bounding_box()
    assert verdict["y"] + verdict["height"] < 844
    assert 3 <= len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) <= 7


@pytest.mark.parametrize(
    ("shape", "headline"),
    [("weak", "No reliable total"), ("one list", "no estimate of the total"), ("no links", "no estimate of the total")],
)
def test_a_doubtful_run_has_no_confident_headline(runs, show, shape, headline):
    assert headline in show(runs(shape)).locator("h1").inner_text()


def test_overlaps_are_drawn_to_scale_beside_their_own_labels(runs, show):
    page, entities = show(runs("usual")), Result(runs("usual")).entities()
    held = pd.crosstab(entities["entity_id"], entities["source"]) > 0
    assert cells(page, "What each list holds") == [
        [name, f"{(entities['source'] == name).sum():,}", f"{held[name].sum():,}", f"{alone:,}"]
        for name, alone in held[held.sum(axis=1) == 1].sum().items()
    ]
    counts = held.apply(lambda row: " + ".join(held.columns[row]), axis=1).value_counts()
    labels, bars = (
        sorted(page.locator(f"#figure-overlaps {part}").all(), key=lambda mark: mark.bounding_box()["y"])
        for part in (".axis.y text", ".bar rect")
    )
    widths = [bar.evaluate("bar => bar.width.baseVal.value") for bar in bars]
    drawn = {
        label.text_content().removesuffix(" only"): width / max(widths) * counts.max()
        for label, width in zip(labels, widths, strict=True)
    }
    assert drawn == pytest.approx(counts.to_dict())


def test_an_interval_lies_where_its_axis_says(runs, show):
    page, population = show(runs("usual")), Result(runs("usual")).population

    def middle(mark):
        return mark.evaluate("mark => { const box = mark.getBoundingClientRect(); return box.x + box.width / 2 }")

    ticks = page.locator("#figure-estimate .axis.x text").all()
    (x0, n0), (x1, n1) = ((middle(tick), float(tick.text_content().replace(",", ""))) for tick in ticks[:2])
    ends = [
        n0 + (middle(dot) - x0) * (n1 - n0) / (x1 - x0)
        for dot in page.locator("#figure-estimate .serie-0 circle").all()
    ]
    assert ends == pytest.approx([population.lower, population.estimate, population.upper], abs=1)


def test_impossible_and_unknown_values_are_counted(runs, show):
    police = pd.read_parquet(runs("usual") / "../0.parquet")
    rows = cells(show(runs("usual")), "Values read as missing")
    assert ["police: born", "0", str((police["born"] == "1861-02-30").sum()), "0"] in rows
    assert ["police: town", str((police["town"] == "unknown").sum()), "0", "0"] in rows


def test_what_was_decided_about_bare_files_is_said(runs, show, tmp_path):
    run({name: runs("weak") / f"../{at}.parquet" for at, name in enumerate("ab")}, tmp_path, prefect=False)
    assert "List 'a': its ids are in 'id'." in show(tmp_path).locator("#quality").inner_text()


def test_no_value_path_or_tiny_stratum_is_in_the_page(runs):
    page = (runs("usual") / "report.html").read_text()
    assert "zqhamlet" in json.dumps(Result(runs("usual")).summary)
    files = r"base64,([\w+/=]+)"
    everything = re.sub(files, "", page) + "".join(base64.b64decode(one).decode() for one in re.findall(files, page))
    assert not re.search(r"(?i)zq|186\d-\d\d-|186\d{5}", re.sub(r"\d*\.\d+", "", everything))
    assert str(runs("usual").parent) not in everything


def test_hostile_names_stay_text(runs, show, hostile):
    page = show(runs("hostile"))
    assert page.locator("script, img, [onerror]").count() == 0
    names = [row[0][len("A: ") :] for row in cells(page, "What each list holds")]
    assert names == [wording.printable(name) for name in sorted(hostile)]
    assert hostile[0] in [row[0] for row in cells(page, "The strata")]
    assert hostile[0] in [row[0] for row in cells(page, "Each field in a true pair")]
    assert "\u202e" not in page.content()


def test_records_are_shown_only_in_a_copy_that_is_asked_for(run_lists, show, hostile, tmp_path):
    draw = random.Random(0)
    towns = [*hostile[:2], "Leeds", "York"]
    people = [
        {"given": draw.choice("ABCDEFGH") * 4, "family": f"Orl{draw.randrange(90)}", "town": draw.choice(towns)}
        for _ in range(300)
    ]
    lists = {name: [{"id": f"<i>{at}"} | one for at, one in enumerate(people) if draw.random() < 0.6] for name in "ab"}
    folder = run_lists(tmp_path, lists, {"given": "given_name", "family": "family_name", "town": "text"})
    export(folder, file_format="html")
    page, result = show(folder / "export", "report-with-records.html"), Result(folder)
    assert "personal data" in page.locator("main > p").first.inner_text()
    assert "no other value from a record" not in page.content()
    assert page.locator("script, img, [onerror]").count() == 0

    entity = result.entities().set_index(["source", "record_id"])["entity_id"]
    given = {(name, row["id"]): row for name, rows in lists.items() for row in rows}
    kinds = set()
    for table in page.locator(".example").all():
        records = [tuple(head.locator("bdi").all_text_contents()) for head in table.locator("thead th").all()]
        rows = table.locator("tbody tr").evaluate_all("rows => rows.map(r => [...r.cells].map(c => c.textContent))")
        assert all(values == [given[record][field] for record in records] for field, *values in rows)
        kinds.add(kind := table.locator("caption").inner_text().split()[0])
        assert (entity[records].nunique() > 1) == (kind == "Kept")
    assert "2" in kinds
    assert kinds & {"Kept", "Joined,"}
    page.set_viewport_size({"width": 360, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_figure_can_be_saved_and_the_page_shown_in_a_notebook(runs, show):
    page, result = show(runs("usual")), Result(runs("usual"))
    with page.expect_download() as download:
        page.locator("#figure-overlaps a").click()
    assert download.value.path().read_text() == result.figures["overlaps"].svg
    page.set_content(result._repr_html_())
    assert page.frame_locator("iframe").locator("h1").inner_text().startswith("An estimated")


@pytest.mark.slow
@pytest.mark.parametrize("model", ["Mt", "police*press + morgue", "bic", "sparse", "graphical", "latent-class"])
def test_every_estimator_is_reported(runs, show, tmp_path, model):
    study = load_study(runs("usual") / "study.toml")
    study.population.by, study.population.model, study.population.level = [], model, 0.9
    population = run(study, tmp_path, previous=runs("usual"), prefect=False)["population"]
    methods = show(tmp_path).locator("#methods-paragraph").inner_text()
    assert f"{population['estimate']:,.0f} people (90% interval {population['lower']:,.0f} to" in methods


@pytest.mark.slow
def test_a_thousand_strata_add_up_to_the_total(runs, show):
    page, population = show(runs("1,000 strata")), Result(runs("1,000 strata")).population
    page.get_by_text("The other 985 strata").click()
    rows = cells(page, "The largest strata") + cells(page, "The other strata")
    people = sum(float((seen if estimate == "–" else estimate).replace(",", "")) for _, seen, estimate, *_ in rows)
    assert people == pytest.approx(population.estimate, abs=40)  # each row is rounded


@pytest.mark.parametrize("code", LANGUAGES)
def test_each_catalogue_has_every_message_with_its_placeholders(code):
    assert lacking(code) == []
    for message in catalogue(code):
        if message.id and not message.pluralizable:
            marks = [sorted(re.findall(r"\{\w*\}|<.*?>", text)) for text in (message.id, message.string)]
            assert marks[0] == marks[1]


@pytest.mark.parametrize(("code", "separator"), [("es", "."), ("fr", "\u202f"), ("ar", ",")])
@pytest.mark.slow
def test_a_translated_report(runs, show, tmp_path, code, separator):
    study = load_study(runs("years") / "study.toml")
    study.report.language = code
    population = run(study, tmp_path, previous=runs("years"), prefect=False)["population"]
    page = show(tmp_path)
    assert page.evaluate("[document.documentElement.lang, document.dir]") == [code, "rtl" if code == "ar" else "ltr"]
    assert f"{population['estimate']:,.0f}".replace(",", separator) in page.locator("h1").text_content()
    assert page.locator("#translation").is_visible()
    assert page.locator("#answer [lang=en], #checks [lang=en]").all_text_contents() == []
    assert not re.search(r"\b(the|of|and|people|records)\b", page.locator("#answer, #lists").first.inner_text())
    assert page.evaluate(CUT_OFF) == []
    page.set_viewport_size({"width": 360, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


@pytest.mark.slow
def test_years_are_a_trend_whose_table_adds_up_and_can_be_saved(runs, show):
    page, population = show(runs("years")), Result(runs("years")).population

    def number(text):
        return int(text.replace(",", ""))

    seen, missed = (number(tile.split()[0]) for tile in page.locator(".tiles dd").all_inner_texts()[:2])
    assert seen + missed == round(population.estimate)
    *years, total = cells(page, re.compile("^By born:year"))
    assert [year for year, *_ in years] == [str(year) for year in range(1860, 1870)]
    assert sum(number(estimate) for _, _, estimate, *_ in years) == pytest.approx(number(total[2]), abs=4)
    assert [page.locator(f"#figure-trend .serie-{line} circle").count() for line in (0, 1)] == [10, 10]
    with page.expect_download() as download:
        page.locator("a[download='estimates-1.csv']").click()
    assert pd.read_csv(download.value.path())["population_estimate"].sum() == pytest.approx(population.estimate)
    assert "Fienberg 1972" in page.locator("#methods-paragraph").inner_text()
    assert "Biometrika 59" in page.locator(".references").inner_text()


def test_shares_are_never_rounded_to_none_or_all():
    shares = [0, 1e-7, 0.0004, 0.0164, 0.9996, 1 - 1e-7, 1]
    assert list(map(wording.share, shares)) == ["0%", "under 0.01%", "0.04%", "1.6%", "99.96%", "over 99.99%", "100%"]
    assert wording.rate(0) == "under 0.01%"
