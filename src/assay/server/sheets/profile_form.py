"""Reads the profile form that a person sent, and tries it on a file."""

from itertools import count, takewhile
from urllib.parse import unquote

from msgspec import Struct, structs

from assay.core.errors import AssayError
from assay.data_gate.column_types import Type
from assay.data_gate.parsing.observations import Observations
from assay.data_gate.parsing.summaries import observe
from assay.data_gate.partners.form import MEASURE, MONEY, ColumnForm, ProfileForm
from assay.data_gate.partners.sample import Sample, Tally, tallies
from assay.data_gate.profiles.plan import ProfilePlan
from assay.data_gate.profiles.profile import Renaming, names_for
from assay.data_gate.spelling import heading
from assay.server.page_request import PageRequest

MAX_COLUMNS = 100  # a form may have 1,000 fields
KINDS = {
    Type.TEXT.value: "Text",
    Type.CHOICE.value: "One of a list",
    Type.INTEGER.value: "Whole number",
    Type.DECIMAL.value: "Number with decimals",
    MONEY: "Money",
    MEASURE: "Weight, length or other measure",
    Type.PERCENT.value: "Percentage",
    Type.DATE.value: "Date",
    Type.DATETIME.value: "Date and time",
    Type.TIME.value: "Time of day",
    Type.BOOLEAN.value: "Yes or no",
}


class Trial(Struct, frozen=True):
    """What a form makes of a file."""

    problems: dict[str, str]  # by field
    tallies: dict[str, Tally] = {}
    rows: dict[str | None, int] = {}  # by tab


def form_in(request: PageRequest) -> ProfileForm:
    places = list(takewhile(lambda at: request.param(f"title:{at}"), count()))
    columns = [
        ColumnForm(
            title=unquote(request.param(f"title:{at}")),
            name=request.param(f"field:{at}"),
            kind=kind if (kind := request.param(f"kind:{at}")) in KINDS else Type.TEXT.value,
            currency=request.param(f"currency:{at}").strip().upper(),
            unit=request.param(f"unit:{at}").strip(),
            choices=tuple(dict.fromkeys(filter(None, map(str.strip, request.param(f"choices:{at}").splitlines())))),
            is_kept=bool(request.param(f"keep:{at}")),
            is_private=bool(request.param(f"private:{at}")),
        )
        for at in places
    ]
    return ProfileForm(
        name=" ".join(request.param("name").split()),
        columns=named(columns),
        repeated=tuple(request.param("repeated").split()),
        date_order=request.param("date_order"),
        decimal_mark=request.param("decimal_mark"),
    )


def named(columns: list[ColumnForm]) -> tuple[ColumnForm, ...]:
    """Gives each column a field's name. One that has a name keeps it, since remembered answers are stored by it."""
    taken = {column.name for column in columns}
    every = []
    for column in columns:
        name = column.name or names_for([column.title])[0]
        while not column.name and name in taken:
            name += "_"
        taken.add(name)
        every.append(structs.replace(column, name=name))
    return tuple(every)


def try_out(form: ProfileForm, sample: Sample | None, renamed: tuple[Renaming, ...]) -> Trial:
    """Reads the file with the real parser. A column with a mistake is read as text, so that its cells still show."""
    problems = {column.name: problem for column in form.columns if (problem := column.problem)}
    kept = {column.name for column in form.columns if column.is_kept}
    shown = {name: problem for name, problem in problems.items() if name in kept}
    if sample is None:
        return Trial(shown)
    here = set(map(heading, sample.titles))
    renamed = tuple(renaming for renaming in renamed if heading(renaming.title) in here)
    columns = tuple(
        structs.replace(column, is_kept=True, kind=Type.TEXT.value if column.name in problems else column.kind)
        for column in form.columns
        if heading(column.title) in here or any(renaming.field == column.name for renaming in renamed)
    )
    try:
        everything = _observe(structs.replace(form, name="trial", columns=columns).plan(), sample, renamed)
        own = tuple(structs.replace(column, is_kept=column.name in kept) for column in columns)
        is_the_same = own == columns or not kept
        observed = (
            everything
            if is_the_same
            else _observe(structs.replace(form, name="trial", columns=own).plan(), sample, renamed)
        )
    except AssayError:
        return Trial(shown)  # saving says why
    rows = {each.tab: len(each.lines[0]) - len(each.doubtful) for each in observed}
    return Trial(shown, tallies(everything) | tallies(observed), rows)


def _observe(plan: ProfilePlan, sample: Sample, renamed: tuple[Renaming, ...]) -> list[Observations]:
    own = tuple(renaming for renaming in renamed if renaming.field in plan.columns)
    return observe(sample.tables(structs.replace(plan, renamed=own)))
