"""A Python file with no step function is run as a script."""

import pytest

GUARD = "if __name__ == '__main__':\n    "
STEP_CASES = [
    "def step(state): pass",
    "async def step(state): pass",
    "def step(state=None, scale=2): pass\nstep()",
    "def step(*args): pass\nstep(1, 2)",
    "class step:\n    def __init__(self, state): pass\nprint()",
    "from impl import step\nprint()",
    "from elsewhere import work as step\nprint()",
    "from elsewhere import *\nprint()",
    f"from impl import *\n{GUARD}step(None)",
    "from impl import *\nfor size in (1, 2): print(size)",
    "step = lambda state: print()\nprint()",
    "step: object = make()",
    "setup, step = make()",
    "count, step = 0, make()",
    "step = None\ndef install():\n    global step\n    step = print\ninstall()",
    "for name in 'ab': globals()['step'] = print",
    "exec(open('impl.py').read())",
    "try:\n    from fast import step\nexcept ImportError:\n    step = None\nprint()",
    "if input():\n    def step(state): pass",
    "for step in range(3): pass\ndef step(state): pass",
    "import functools\ndef step(a, b): pass\nstep = functools.partial(step, 1)",
    "@with_model\ndef step(model, state): pass",
    f"def step(state): state.run()\n{GUARD}while True: step(make())",
    f"def step(state): state.run()\ndef main():\n    step(make())\n{GUARD}main()",
    "def step(state): print(state)\nstep(None)",
    "def setup(): return []\ndef step(state): state.append(1)\nstep(setup())",
    "from impl import setup, step\nfor i in range(3): step(setup())",
    "def step(_): print()\nfor i in range(3): step(i)",
]
BROKEN_STEP_CASES = [
    "",
    "def step(:",
    "\0",
    "def step(): pass\nprint()",
    "def steps(state): pass",
    "lib = load()\ndef setup(): pass\ndef stpe(state): pass",
]
SCRIPTS = [
    "print(1)",
    "while True: pass",
    "for step in range(9): print(step)",
    "print([step for step in range(9)])",
    "step = 0\nwhile True:\n    step += 1",
    "epoch, step = 0, 0\ntrain()",
    "step = int(input())\ntrain(step)",
    "step = args.step\nfor i in range(0, 9, step): pass",
    "step = 0\ndef train():\n    global step\n    step = load()\n    step += 1\ntrain()",
    "def main():\n    step = make()\nmain()",
    "class Trainer:\n    def step(self): pass\nTrainer().step()",
    "optimizer.step = make()\noptimizer.step()",
    "from math import *\nfor i in range(9): sin(i)",
    f"from math import *\n{GUARD}sin(1)",
    f"{GUARD}step = make()",
    "def step(model, batch): pass\nfor batch in data: step(model, batch)",
    f"def step(): pass\ndef main():\n    step()\n{GUARD}main()",
    "def step(batch): batch.sum()\nfor batch in data: step(batch)",
    "def step(batch): batch.sum()\ndef main():\n    for batch in data: step(batch)\nmain()",
    "def step(_): pass\nwhile True: step(1)",
    "from impl import step\nfor batch in data: step(model, batch)",
]


@pytest.fixture
def case(read, write):
    def read_case(source):
        write("impl.py", "def step(state): pass")
        write("my file.py", source)
        return read("cases: my file.py").cases[0]

    return read_case


@pytest.mark.parametrize("source", STEP_CASES + BROKEN_STEP_CASES)
def test_a_step_case(case, source):
    assert case(source).kind == "python"


@pytest.mark.parametrize("source", SCRIPTS)
def test_a_script(case, source):
    found = case(source)
    assert (found.kind, found.settings.command) == ("command", "exec python3 './my file.py' ")


def test_a_script_runs_as_main(run, write):
    write("script.py", f"{GUARD}print('ran as', __name__)")
    assert "ran as __main__" in run({"cases": [{"path": "script.py", "gpu": False}]}).one()["log"]
