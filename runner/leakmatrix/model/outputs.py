"""What is stored of the value that a step returns."""

from leakmatrix.model.record import Record


class Output(Record):
    """What a step returned."""

    summary: str
    """Its types and shapes in a few words, such as "(str, float32[8, 720])"."""
