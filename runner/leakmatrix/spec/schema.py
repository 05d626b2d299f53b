"""Generates JSON Schemas from the models.

The models see every scalar as text, and expand short forms before they validate. An editor's parser does
neither, so the matrix's schema is widened to what such a parser makes of a valid file.
"""

from collections.abc import Callable
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from leakmatrix.catalogue import sources
from leakmatrix.model.results import Run
from leakmatrix.spec import forms, sections

Schema = dict[str, Any]

_SCALAR: Schema = {"type": ["string", "number", "boolean"]}
_TEXT: Schema = {"type": "string"}
_NULL: Schema = {"type": "null"}
_BOOLEAN_WORDS = [spell(w) for w in ("yes", "no", "on", "off") for spell in (str.lower, str.title, str.upper)]


def _either(*choices: Schema) -> Schema:
    return {"anyOf": [option for c in choices for option in (c["anyOf"] if [*c] == ["anyOf"] else [c])]}


def _one_or_many(schema: Schema) -> Schema:
    return _either(schema, schema["items"])


def _by_name(settings: Schema, section: type[sources.Section]) -> Schema:
    names = {"not": {"enum": section.declared()}}
    return {"type": "object", "minProperties": 1, "propertyNames": names, "additionalProperties": settings}


def _versions(schema: Schema) -> Schema:
    return _either(schema, {"type": "array", "minItems": 1, "items": _either(_SCALAR, schema)}, _SCALAR)


def _cases(schema: Schema) -> Schema:
    case = schema["items"]
    named = _by_name(_either(case | {"type": "object"}, _NULL), sections.CaseSection)
    return _either(schema | {"items": _either(case, named | {"maxProperties": 1})}, case, named)


_FORMS: dict[Callable[[Any], Any], Callable[[Schema], Schema]] = {
    sources.as_list: _one_or_many,
    sources.requirement_list: _one_or_many,
    forms.words: lambda schema: _either(schema, _SCALAR if schema["items"] == _SCALAR else _listing(schema)),
    forms.flag_list: _one_or_many,
    forms.command_line: lambda schema: _either(schema, {"type": "array", "items": _SCALAR}),
    forms.amount: lambda schema: _either(schema | {"minimum": 0}, _TEXT | {"pattern": forms.AMOUNT}),
    forms.seconds: lambda schema: _either(schema, _TEXT | {"pattern": forms.DURATION}),
    forms.version_map: _versions,
    sections.case_list: _cases,
}


def _listing(schema: Schema) -> Schema:
    """Returns the schema of choices that are typed as `a, b`."""
    choice = f"({'|'.join(schema['items']['enum'])})"
    return _TEXT | {"pattern": f"^{choice}(, *{choice})*$"}


class _Plain(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def generate(self, schema: Any, mode: Any = "validation") -> Schema:
        return {"$schema": self.schema_dialect} | super().generate(schema, mode)


class _AsTyped(_Plain):
    def str_schema(self, schema: Any) -> Schema:
        return super().str_schema(schema) | _SCALAR

    def bool_schema(self, schema: Any) -> Schema:
        return {"enum": [True, False, *_BOOLEAN_WORDS]}

    def default_schema(self, schema: Any) -> Schema:
        """Allows null, because a key with no value counts as absent."""
        found = self.generate_inner(schema["schema"])
        if schema["schema"]["type"] != "nullable":
            found = _either(found, _NULL)
        return found | ({"default": schema["default"]} if schema.get("default") else {})

    def function_before_schema(self, schema: Any) -> Schema:
        inner = self.generate_inner(schema["schema"])
        return _FORMS.get(schema["function"]["function"], dict)(inner)

    def model_schema(self, schema: Any) -> Schema:
        full: Schema = super().model_schema(schema) | {"patternProperties": {"^x[-_]": {}}}
        about = {key: full.pop(key) for key in ("title", "description") if key in full}
        short = self._short_forms(schema["cls"], full)
        return about | (_either(full, *short) if short else full)

    def _short_forms(self, section: type, full: Schema) -> list[Schema]:
        """Returns the schemas of the short forms that a section's `expand` accepts."""
        if section is sections.AxisSection:
            mapping, *others = full["properties"]["versions"]["anyOf"]
            return [_by_name(mapping["additionalProperties"], section), *others]
        if section is sources.Apt:
            return [full["properties"]["packages"]]
        if section is sections.OutputTolerance:
            return [full["properties"]["rtol"]]
        if section is sources.Source:
            return [_TEXT, _NULL]
        return (
            [_TEXT] if section in (sections.CaseSection, sections.KnownSection, sections.BaseSection) else []
        )


def matrix_schema() -> Schema:
    return sections.MatrixSection.model_json_schema(schema_generator=_AsTyped) | {"title": "matrix.yaml"}


def results_schema() -> Schema:
    schema = Run.model_json_schema(schema_generator=_Plain)
    return schema | {"title": "results.json", "required": ["format", *schema["required"]]}
