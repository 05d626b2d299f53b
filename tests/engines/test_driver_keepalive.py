"""The process that keeps the driver set up, on a double of libcuda."""

import subprocess

from leakmatrix.engines.driver_keepalive import driver_kept_loaded
from leakmatrix.engines.gpus import Gpu
from tests.faults.harness import is_alive, wait_for

DRIVER = """
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
int cuInit(unsigned flags) {
  FILE *note = fopen(getenv("NOTE"), "w");
  fprintf(note, "%d %s", getpid(), getenv("CUDA_VISIBLE_DEVICES"));
  return fclose(note);
}
"""


def test_it_starts_the_driver_for_one_gpu_and_ends_with_the_run(write, tmp_path, monkeypatch):
    subprocess.run(
        ["gcc", "-shared", "-fPIC", write("a.c", DRIVER), "-o", tmp_path / "libcuda.so.1"], check=True
    )
    note = write("note", "")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    monkeypatch.setenv("NOTE", str(note))
    with driver_kept_loaded(Gpu(1, "GPU-b", "model", "580", "13.0", "9.0", 1)):
        pid, visible = wait_for(note.read_text).split()
        assert visible == "GPU-b" and is_alive(pid)
    wait_for(lambda: not is_alive(pid), seconds=10)
