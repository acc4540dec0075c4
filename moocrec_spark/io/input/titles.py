"""Turns a title that is HTML, perhaps with several translations in it, into plain text in one language."""

import html
import re

# Each matches one translation: <span lang="en" class="multilang">Art</span>, and {mlang en,fr}Art{mlang}.
_TRANSLATIONS = (
    r"""<(?:span|div|lang)\b[^<>]*?\slang=["'](?P<languages>[\w-]+)["'][^<>]*>(?P<text>.*?)</(?:span|div|lang)>""",
    r"\{\s*mlang\s+(?P<languages>[\w, -]+)\}(?P<text>.*?)\{\s*mlang\s*\}",
)
_LINE_BREAK = re.compile(r"<(?:br|/p|/div)\s*/?>", re.IGNORECASE)
_TAG = re.compile(r"</?[A-Za-z][\w-]*(?:\s+[\w:-]+\s*=[^<>]*)?\s*/?>")


def plain_text(title: str, language: str) -> str:
    """The title without markup. Of each row of translations, it keeps the one that best suits `language`."""
    for form in _TRANSLATIONS:
        rows: list[list[re.Match[str]]] = []
        for found in re.finditer(form, title, re.IGNORECASE | re.DOTALL):
            adjoins = rows and not title[rows[-1][-1].end() : found.start()].strip()
            if adjoins and found["languages"] not in {each["languages"] for each in rows[-1]}:
                rows[-1].append(found)
            else:
                rows.append([found])
        for row in reversed(rows):
            best = min(row, key=lambda each: _distance(each["languages"], language))
            title = title[: row[0].start()] + best["text"] + title[row[-1].end() :]
    return " ".join(html.unescape(_TAG.sub("", _LINE_BREAK.sub(" ", title))).split())


def _distance(languages: str, wanted: str) -> int:
    """0 if the list has the wanted language, 1 for another dialect of it, 2 for `other`, and otherwise 3."""
    offered, wanted = re.findall(r"\w+", languages.lower().replace("-", "_")), wanted.lower().replace("-", "_")
    dialect = wanted.partition("_")[0] in {each.partition("_")[0] for each in offered}
    return [wanted in offered, dialect, "other" in offered, True].index(True)
