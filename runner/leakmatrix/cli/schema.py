"""The `leakmatrix schema` command."""

import json
from typing import Annotated

import typer

from leakmatrix.model.backports import StrEnum
from leakmatrix.spec.schema import matrix_schema, results_schema


class Subject(StrEnum):
    matrix = "matrix"
    results = "results"


def schema(subject: Annotated[Subject, typer.Argument(help="Which file to describe.")]) -> None:
    """Print the JSON Schema of matrix.yaml or of results.json."""
    print(json.dumps(matrix_schema() if subject is Subject.matrix else results_schema(), indent=2))
