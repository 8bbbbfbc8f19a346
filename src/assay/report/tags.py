"""Builds HTML. Whatever was not made by `tag` is text, and is escaped."""

from collections.abc import Iterable
from html import escape
from typing import TypeAlias

from assay.report.markdown_escape import split_code
from assay.report.terminal import inert


class Html(str):
    """Markup that is safe as it stands."""

    def __html__(self) -> str:
        """Tells a template not to escape it."""
        return self


Content: TypeAlias = "str | Iterable[Content] | None"


def tag(selector: str, *children: Content, **attributes: str) -> Html:
    """`selector` is a name with its classes, as in `div.card.bad`."""
    name, *classes = selector.split(".")
    named = {"class": " ".join(classes), **attributes}
    written = "".join(f' {key.replace("_", "-")}="{escape(value)}"' for key, value in named.items() if value)
    return Html(f"<{name}{written}>{to_html(children)}</{name}>")


def prose(text: str) -> list[str]:
    return [tag("code", piece) if is_code else piece for piece, is_code in split_code(text)]


def to_html(content: Content) -> str:
    if isinstance(content, str):
        return content if isinstance(content, Html) else escape(inert(content))
    return "".join(map(to_html, content or ()))
