"""What a reader of each output sees, as plain text."""

import html
import re

from tests.vecladder.report.made_up import results
from vecladder.report.files import notebook_html, report_files
from vecladder.terminal import as_text


def written(*runs, labels=None):
    """The page and the summary."""
    return [content.decode() for content in report_files(list(runs), labels).values()]


def text_of(page):
    """On one line, without the general words on method."""
    page = re.sub(r'(?s)<(style|script|section id="method").*?</(style|script|section)>', "", page)
    page = re.sub(r"</?(i|b|code)\b[^>]*>", "", page)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())


def every_output(*ladders):
    """The terminal, the page, the summary and the notebook."""
    run = results(*ladders)
    page, summary = written(run)
    texts = as_text(run.ladders), text_of(page), summary, text_of(notebook_html(run))
    return [" ".join(text.split()) for text in texts]
