"""Which frame of a stack is blamed."""

import pytest

from leakmatrix.measurements.leak.sites import site_name
from leakmatrix.model.samples import Site


@pytest.mark.parametrize(
    "helper",
    [
        "cudaMalloc",
        "cudaError cudaMalloc<int>(int**, unsigned long)",
        "cudaError cudaMallocManaged<float>(float**, unsigned long, unsigned int)",
        "cudaMallocHost(void**, unsigned long, unsigned int)",
        "void std::vector<int>::_M_realloc_insert<int>(int&&)",
    ],
)
def test_what_headers_put_into_a_program_is_not_blamed(helper):
    stack = [
        {"library": "app", "function": function, "offset": 0} for function in (helper, "decode(int)", "main")
    ]
    assert site_name(Site(resource="device", call="cuMemAlloc", stack=stack)) == "app: decode"
