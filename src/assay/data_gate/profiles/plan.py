"""A plan is a profile after it was checked, with its expressions compiled and its files read."""

import csv
import graphlib
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, NoReturn

from msgspec import Struct, structs

from assay.core.digest import digest_of
from assay.core.errors import AssayError
from assay.data_gate.column_types import Type
from assay.data_gate.column_types.base import class_of, column_type_of
from assay.data_gate.column_types.field import Field
from assay.data_gate.profiles.expressions import Expression, compile_expression
from assay.data_gate.profiles.profile import Profile, Renaming
from assay.data_gate.spelling import heading, plain
from assay.data_gate.values import units
from assay.data_gate.vocabulary import TRUTH, Permission
from assay.project.config import parse_config
from assay.project.documents import as_text, contents_of

ROW = "row"  # the name of the top level
BEFORE = "BEFORE"
HISTORY = "before."  # in a context, before a field's name
SCHEMAS = (".json", ".yaml", ".yml")  # a Table Schema's endings
MAX_FIELDS = 500
UNSAVED = "the profile"  # stands for the name of a file in messages
_TYPE_SETTINGS = ("choices", "choices_file", "complete", "aliases", "pattern", "min", "max", "unit", "currency")


class RowCheck(NamedTuple):
    rule: Expression
    level: int
    sources: tuple[str, ...]  # the columns behind it


class ProfilePlan(Struct, frozen=True, kw_only=True):
    written: Profile
    digest: str
    text: str  # as TOML
    files: tuple[Path, ...]  # that it was read from; none if it was saved on a page
    fields: dict[str, Field]  # each with the profile's defaults, its choices, and its aliases as alias: choice
    levels: tuple[str, ...]
    level_of: dict[str, int]
    key: tuple[str, ...]
    derived: dict[str, Expression]  # each after those that it needs
    checks: tuple[RowCheck, ...]
    select: Expression | None
    used: frozenset[str]  # the fields that bear on the result
    renamed: tuple[Renaming, ...] = ()  # that a person confirmed. They are no part of the digest.
    not_renamed: tuple[Renaming, ...] = ()  # that a person refused

    @property
    def name(self) -> str:
        return self.written.name

    @property
    def columns(self) -> dict[str, Field]:
        return {name: field for name, field in self.fields.items() if not field.derive}


def load_plan(file: Path) -> ProfilePlan:
    contents = contents_of(file)
    if file.suffix.lower() in SCHEMAS:
        from assay.data_gate.profiles.table_schema import import_table_schema

        contents = import_table_schema(contents, file).encode()
    return _Planner(parse_config(contents, Profile, file.name), file).plan(contents.decode("utf-8-sig"))


def plan_from_text(text: str) -> ProfilePlan:
    """Checks a profile that has no file."""
    plan = _Planner(parse_config(text.encode(), Profile, UNSAVED), Path(UNSAVED)).plan(text)
    return structs.replace(plan, files=())


def load_plans(place: Path) -> tuple[list[ProfilePlan], list[AssayError]]:
    """Loads a profile, or a folder of them. Returns those that are sound, and what is wrong with the others."""
    files = [place]
    if place.is_dir():
        files = sorted(file for file in place.iterdir() if file.suffix.lower() == ".toml" and file.name[0] != ".")
        files = [file for file in files if file.name not in ("assay.toml", "pyproject.toml")]
    plans: dict[str, ProfilePlan] = {}
    errors = []
    shared = set()
    for file in files:
        try:
            plan = load_plan(file)
        except AssayError as error:
            errors.append(error)
            continue
        if plans.setdefault(plan.name, plan) is not plan:
            shared.add(plan.name)
            errors.append(
                AssayError(f"{file.name}: another profile is called {plan.name} too", "give each its own name")
            )
    return [plan for plan in plans.values() if plan.name not in shared], errors


class _Planner:
    def __init__(self, written: Profile, file: Path) -> None:
        self._written = written
        self._file = file
        self._kinds = {name: class_of(field.type).kind for name, field in written.fields.items()}

    def plan(self, text: str) -> ProfilePlan:
        written = self._written
        if not 0 < sum(not field.derive for field in written.fields.values()) <= len(written.fields) <= MAX_FIELDS:
            self._refuse("fields", f"expected up to {MAX_FIELDS}, and at least one with a column")
        fields = {name: self._field(name, field) for name, field in written.fields.items()}
        self._one_field_a_column(fields)
        derived = self._derived(fields)
        level_of = self._levels(derived)
        sources = dict[str, tuple[str, ...]]({name: (name,) for name in fields})
        for name, rule in derived.items():
            sources[name] = tuple(dict.fromkeys(source for needed in rule.names for source in sources[needed]))
        rules = [self._condition("checks", check) for check in written.checks]
        rules += [
            _range_of(name, fields[name]) for name in derived if (fields[name].min, fields[name].max) != (None, None)
        ]
        checks = tuple(
            RowCheck(rule, max(map(level_of.__getitem__, rule.names)), _merged(sources[name] for name in rule.names))
            for rule in rules
        )
        select = self._condition("select", written.select) if written.select else None
        key = (written.key,) if isinstance(written.key, str) else written.key
        structural = self._structural(fields, level_of, key, select)
        for name in (name for name in structural if fields[name].permission is Permission.RECOVERABLE):
            fields[name] = structs.replace(fields[name], permission=Permission.REVIEW_ONLY)
        self._contexts(fields, level_of)
        shown = [sources[name] + (name,) for name, field in fields.items() if field.output]
        return ProfilePlan(
            written=written,
            text=text,
            digest=digest_of((written, fields)),
            files=(
                self._file,
                *(self._file.parent / field.choices_file for field in fields.values() if field.choices_file),
            ),
            fields=fields,
            levels=(ROW, *(level.name for level in written.levels)),
            level_of=level_of,
            key=key,
            derived=derived,
            checks=checks,
            select=select,
            used=frozenset(_merged([*shown, structural, *(check.sources for check in checks)])),
        )

    def _refuse(self, key: str, problem: str, remedy: str = "correct the profile") -> NoReturn:
        raise AssayError(f"{self._file.name}: {key}: {problem}", remedy) from None

    def _field(self, name: str, field: Field) -> Field:
        key = f"fields.{name}"
        written = self._written
        if field.derive and field.spellings:
            self._refuse(key, "it has both column and derive", "make two fields, and compare them under checks")
        default = Field(type=field.type)
        for setting in _TYPE_SETTINGS:
            if getattr(field, setting) != getattr(default, setting) and setting not in class_of(field.type).settings:
                types = [type_ for type_ in Type if setting in class_of(type_).settings]
                types.sort(key=lambda type_: type_ is Type.BOOLEAN)  # it is the least likely to be meant
                self._refuse(f"{key}.{setting}", f"only a field of type {' or '.join(types)} takes it")
        self._unit(key, field)
        try:
            re.compile(field.pattern)
        except (re.error, OverflowError) as error:
            self._refuse(f"{key}.pattern", f"it is no regular expression: {error}")
        try:
            low, high = column_type_of(field).bounds
            if any(bound != bound for bound in (low, high)) or (None not in (low, high) and low > high):
                self._refuse(key, "min is not below max")
        except (ValueError, ArithmeticError, TypeError):
            self._refuse(key, f"min and max must each be {self._kinds[name]}")
        choices = tuple(dict.fromkeys((*map(str, field.choices), *self._listed(key, field))))
        if field.type is Type.CHOICE and not choices:
            self._refuse(key, "a choice needs choices or a choices_file")
        return structs.replace(
            field,
            column=() if field.derive else field.spellings or (name,),
            permission=Permission.LOCKED if field.derive else field.permission,
            choices=choices,
            aliases=self._aliases(f"{key}.aliases", field, choices),
            date_order=field.date_order or written.date_order,
            decimal_mark=field.decimal_mark or written.decimal_mark,
            missing=(*field.missing, *written.missing),
            remarks=(*field.remarks, *(written.remarks or ())),
        )

    def _unit(self, key: str, field: Field) -> None:
        if field.type is Type.PERCENT and field.unit not in ("", "%", "1"):
            self._refuse(f"{key}.unit", 'expected "%" if a bare 15 means 15%, or "1" if a bare 0.15 does')
        if field.type is not Type.PERCENT and field.unit and not field.currency and not units.is_known(field.unit):
            remedy = "use a symbol such as kg, km or mg/l, or list the word under remarks"
            self._refuse(f"{key}.unit", f"{field.unit!r} is not a known unit", remedy)
        if field.currency:
            from assay.data_gate.values.currencies import is_a_code

            if field.unit or not is_a_code(field.currency):
                self._refuse(f"{key}.currency", "expected an ISO 4217 code, such as EUR, and no unit beside it")

    def _listed(self, key: str, field: Field) -> list[str]:
        """Reads a `choices_file`: its lines or first CSV column, without a header that repeats the field's."""
        if not field.choices_file:
            return []
        file = self._file.parent / field.choices_file
        lines = as_text(contents_of(file), field.choices_file).splitlines()
        if file.suffix.lower() == ".csv":
            lines = [row[0] for row in csv.reader(lines) if row]
        choices = [line.strip() for line in lines if line.strip()]
        headers = {heading(name) for name in (*field.spellings, key.removeprefix("fields."))}
        return choices[1:] if choices and heading(choices[0]) in headers else choices

    def _aliases(self, key: str, field: Field, choices: tuple[str, ...]) -> dict[str, str | bool | tuple[str, ...]]:
        """Reads aliases that are written as alias = "choice", or as choice = ["alias", …]."""
        targets: dict[str, str | bool] = {spell(choice): choice for spell in (plain, str) for choice in choices}
        targets = targets or {"true": True, "false": False}
        taken = {plain(choice): choice for choice in choices}
        aliases = dict[str, str | bool | tuple[str, ...]]()
        for name, given in field.aliases.items():
            for alias, target in (
                [(spelling, name) for spelling in given] if isinstance(given, tuple) else [(name, str(given))]
            ):
                if (choice := targets.get(target, targets.get(plain(target)))) is None:
                    self._refuse(key, f"{target!r} is not one of the choices", 'write alias = "choice"')
                if taken.setdefault(plain(alias), str(choice)) != str(choice):
                    self._refuse(key, f"{alias!r} stands for both {taken[plain(alias)]} and {choice}")
                aliases[alias] = choice
        return aliases

    def _one_field_a_column(self, fields: dict[str, Field]) -> None:
        ignored = set(map(heading, self._written.ignore))
        owners = dict[str, str]()
        for name, spelling in ((name, spelling) for name, field in fields.items() for spelling in field.spellings):
            if heading(spelling) in ignored or not heading(spelling):
                self._refuse(f"fields.{name}.column", f"{spelling!r} is empty, or is also under ignore")
            if owners.setdefault(heading(spelling), name) != name:
                self._refuse(f"fields.{name}.column", f"{spelling!r} is also the column of {owners[heading(spelling)]}")

    def _expression(self, key: str, text: str, kind: str) -> Expression:
        try:
            rule = compile_expression(text, self._kinds)
        except ValueError as error:
            self._refuse(key, str(error))
        if rule.kind != kind:
            self._refuse(key, f"{text} gives {rule.kind}, and must give {kind}")
        return rule

    def _condition(self, key: str, text: str) -> Expression:
        return self._expression(key, text, TRUTH)

    def _derived(self, fields: dict[str, Field]) -> dict[str, Expression]:
        rules = {
            name: self._expression(f"fields.{name}.derive", field.derive, self._kinds[name])
            for name, field in fields.items()
            if field.derive
        }
        try:
            order = list(graphlib.TopologicalSorter({name: rule.names for name, rule in rules.items()}).static_order())
        except graphlib.CycleError as error:
            self._refuse("derive", f"it is cyclic: {' → '.join(error.args[1])}", "read one of these from a column")
        return {name: rules[name] for name in order if name in rules}

    def _levels(self, derived: dict[str, Expression]) -> dict[str, int]:
        level_of = dict.fromkeys(self._kinds, 0)
        names = [ROW]
        for depth, level in enumerate(self._written.levels, 1):
            if level.name in names or not set(level.fields) - derived.keys():
                self._refuse("levels", f"{level.name} needs a name of its own, and a field with a column")
            names.append(level.name)
            for name in level.fields:
                if level_of.get(name) != 0:
                    self._refuse("levels", f"{name} is no field, or is in two levels")
                level_of[name] = depth
        for name, rule in derived.items():  # it stands no higher than its lowest input
            level_of[name] = max(level_of[source] for source in (name, *rule.names))
        return level_of

    def _structural(
        self, fields: dict[str, Field], level_of: dict[str, int], key: tuple[str, ...], select: Expression | None
    ) -> tuple[str, ...]:
        """Returns the fields that say which rows there are and what role they have. No patch may change those."""
        change = self._written.change
        selecting = select.names if select else ()
        for setting, name in (*(("key", name) for name in key), *(("select", name) for name in selecting)):
            if name not in fields or fields[name].derive or level_of[name]:
                self._refuse(setting, f"{name} is not a field of the row itself, with a column")
        if change and (change not in fields or fields[change].derive or BEFORE not in fields[change].choices):
            self._refuse("change", f"{change} is not a field with a column, and {BEFORE} among its choices")
        return (*key, *selecting, *filter(None, [change]))

    def _contexts(self, fields: dict[str, Field], level_of: dict[str, int]) -> None:
        for name, given in ((name, sibling) for name, field in fields.items() for sibling in field.context):
            key = f"fields.{name}.context"
            sibling = given.removeprefix(HISTORY) if self._written.change else given
            if sibling not in fields or fields[sibling].derive or not fields[sibling].share_choices:
                self._refuse(key, f"{given} is not a field that has a column and may be shared")
            if sibling == given and level_of[sibling] > level_of[name]:
                self._refuse(key, f"{given} is at a lower level")


def _range_of(name: str, field: Field) -> Expression:
    is_in_range = column_type_of(field).is_in_range
    return Expression(f"{name} is within its min and max", (name,), TRUTH, lambda values: is_in_range(values[0]))


def _merged(groups: Iterable[Iterable[str]]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for group in groups for name in group))
