"""The report's messages, as its code and templates hold them. Run this to see what each catalogue lacks."""

from babel.messages.extract import extract_from_dir
from babel.messages.pofile import read_po

from linkcount.pipeline.results.report.language import LOCALES

LANGUAGES = ("es", "fr", "ar")


def messages():
    methods = [("**.py", "python"), ("templates/**.html", "jinja2")]
    return list(dict.fromkeys(found[2] for found in extract_from_dir(LOCALES.parent, methods, keywords={"_": None})))


def catalogue(language):
    with (LOCALES / f"{language}.po").open("rb") as file:
        return read_po(file)


def lacking(language):
    known = catalogue(language)
    return [message for message in messages() if message not in known]


if __name__ == "__main__":
    for language in LANGUAGES:
        print(language, *lacking(language), sep="\n  ")
