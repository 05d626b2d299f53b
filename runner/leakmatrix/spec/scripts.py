"""Tells a Python step case from a plain script, by reading the file without running it."""

import ast
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_LOOPS = (ast.For, ast.AsyncFor, ast.While)
_DATA = (ast.Constant, ast.BinOp, ast.UnaryOp, ast.JoinedStr, ast.List, ast.Tuple, ast.Dict, ast.Set)
_NUMERIC_BUILTINS = {"int", "float", "len", "round", "abs", "range"}
_DYNAMIC_BINDERS = {"globals", "locals", "vars", "exec", "setattr"}


def parse_python(source: str | bytes) -> ast.Module | None:
    """Returns None if the source is not valid for the runner's Python."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def is_step_case(path: Path) -> bool:
    """Returns False for a script. A broken step case stays one, so that its cell reports the mistake."""
    module = _read(path)
    if not module:
        return True
    bindings = _step_bindings(module, path, {path})
    return not _is_helper(module, bindings) if bindings else _lacks_its_step(module)


def _read(path: Path) -> ast.Module | None:
    try:
        return parse_python(path.read_bytes())
    except OSError:
        return None


def _is_main_guard(node: ast.AST) -> bool:
    if not isinstance(node, ast.If) or not isinstance(test := node.test, ast.Compare):
        return False
    return "__name__" in _names(ast.walk(test)) and isinstance(test.ops[0], ast.Eq | ast.In)


def _executed(statements: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Yields the nodes in the scope of these statements. It leaves out the body of a main guard."""
    waiting = list(statements)
    while waiting:
        yield (node := waiting.pop())
        if isinstance(node, ast.If) and _is_main_guard(node):
            waiting += node.orelse
        elif not isinstance(node, (*_FUNCTIONS, ast.ClassDef, ast.Lambda, ast.comprehension)):
            waiting += ast.iter_child_nodes(node)


def _names(nodes: Iterable[ast.AST]) -> set[str]:
    return {node.id for node in nodes if isinstance(node, ast.Name)}


def _calls(nodes: Iterable[ast.AST], names: set[str]) -> list[ast.Call]:
    return [node for node in nodes if isinstance(node, ast.Call) and _names([node.func]) & names]


def _defined(module: ast.Module) -> dict[str, ast.FunctionDef | ast.AsyncFunctionDef]:
    return {node.name: node for node in _executed(module.body) if isinstance(node, _FUNCTIONS)}


def _step_bindings(module: ast.Module, path: Path, seen: set[Path]) -> list[ast.AST]:
    """Returns the nodes that may make `step` a function when the module is imported."""
    nodes = list(_executed(module.body))
    has_loop_or_guard = any(isinstance(node, _LOOPS) or _is_main_guard(node) for node in nodes)
    found: list[ast.AST] = [] if has_loop_or_guard else [*_calls(nodes, _DYNAMIC_BINDERS)]
    for node in nodes:
        if isinstance(node, (*_FUNCTIONS, ast.ClassDef)):
            binds = node.name in ("step", "__getattr__")
        elif isinstance(node, ast.ImportFrom) and node.names[0].name == "*":
            binds = not has_loop_or_guard or _exports_step(path.parent, node.module or "", seen)
        else:
            binds = isinstance(node, ast.alias) and (node.asname or node.name) == "step"
        found += [node] * binds
    for function in _defined(module).values():
        if any(isinstance(node, ast.Global) and "step" in node.names for node in function.body):
            nodes += _executed(function.body)
    return found + ([] if _is_counter(nodes) else [node for node in nodes if _assigns_step(node)])


def _exports_step(folder: Path, name: str, seen: set[Path]) -> bool:
    """Returns whether a module beside the case has a `step` for a star import to take."""
    stem = folder.joinpath(*name.split("."))
    for path in {stem.with_suffix(".py"), stem / "__init__.py"} - seen:
        seen.add(path)
        if (module := _read(path)) and _step_bindings(module, path, seen):
            return True
    return False


def _assigns_step(node: ast.AST) -> bool:
    targets: list[ast.expr]
    match node:
        case ast.Assign(targets=targets, value=value):
            pass
        case ast.AnnAssign(target=target, value=ast.expr() as value) | ast.NamedExpr(target, value):
            targets = [target]
        case ast.withitem(context_expr=value, optional_vars=ast.expr() as target):
            targets = [target]
        case _:
            return False
    for target in targets:
        pairs = [(target, value)]
        if isinstance(target, ast.Tuple | ast.List):
            is_paired = isinstance(value, ast.Tuple) and len(value.elts) == len(target.elts)
            values = value.elts if isinstance(value, ast.Tuple) and is_paired else None
            pairs = list(zip(target.elts, values or [target.elts[0]] * len(target.elts), strict=True))
        for name, item in pairs:
            is_named = "step" in _names([name]) or _is_step_in_globals(name)
            if is_named and not isinstance(item, _DATA) and not _calls([item], _NUMERIC_BUILTINS):
                return True
    return False


def _is_step_in_globals(target: ast.expr) -> bool:
    return isinstance(target, ast.Subscript) and ast.unparse(target) == "globals()['step']"


def _is_counter(nodes: list[ast.AST]) -> bool:
    """Returns whether the module does arithmetic with `step`."""
    sums = [node for node in nodes if isinstance(node, ast.AugAssign | ast.BinOp)]
    operands = (ast.iter_child_nodes(node) for node in (*sums, *_calls(nodes, _NUMERIC_BUILTINS)))
    return any("step" in _names(each) for each in operands)


def _is_helper(module: ast.Module, bindings: list[ast.AST]) -> bool:
    """Returns whether `step` serves the file's own loop, and could not be called as a case's step is."""
    functions = [node for node in bindings if isinstance(node, _FUNCTIONS) and node.name == "step"]
    is_plain = len(functions) == len(bindings) and not any(f.decorator_list for f in functions)
    if is_plain and not any(_takes_one_argument(function.args) for function in functions):
        return "step" in _names(ast.walk(module))
    on_import = _reached_on_import(module)
    calls = _calls(on_import, {"step"})
    if not calls:
        return False
    if any(map(_is_endless, on_import)):
        return True
    if not is_plain:  # Only its calls show what an imported or assigned function takes.
        has_loop = any(isinstance(node, _LOOPS) for node in on_import)
        return has_loop and all(len(call.args) + len(call.keywords) != 1 for call in calls)
    has_setup = "setup" in {*_defined(module), *_names(on_import)}
    takes_none = any(ast.unparse(call) == "step(None)" for call in calls)
    return not has_setup and not takes_none and any(map(_uses_its_argument, functions))


def _takes_one_argument(arguments: ast.arguments) -> bool:
    count = len(arguments.posonlyargs) + len(arguments.args)
    required = count - len(arguments.defaults)
    return required <= 1 and bool(count or arguments.vararg) and None not in arguments.kw_defaults


def _uses_its_argument(function: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    """Without `setup`, a step gets None, which only a function that expects no value can take."""
    first = [*function.args.posonlyargs, *function.args.args][:1]
    return (
        any(argument.arg in _names(ast.walk(function)) for argument in first) and not function.args.defaults
    )


def _reached_on_import(module: ast.Module) -> list[ast.AST]:
    """Returns the top level outside the main guard, and the module's functions that it calls."""
    functions, nodes = _defined(module), list(_executed(module.body))
    for node in nodes:
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in functions:
            nodes += _executed(functions.pop(node.func.id).body)
    return nodes


def _is_endless(node: ast.AST) -> bool:
    if not isinstance(node, ast.While) or not isinstance(node.test, ast.Constant):
        return False
    return not any(isinstance(inner, ast.Break | ast.Return) for inner in ast.walk(node))


def _lacks_its_step(module: ast.Module) -> bool:
    """Returns whether the file runs nothing, or never calls its `setup`. As a script it would pass."""
    nodes = list(_executed(module.body))
    has_unused_hook = bool({"setup", "teardown"} & set(_defined(module)) - _names(ast.walk(module)))
    if any(isinstance(node, _LOOPS) or _is_main_guard(node) for node in nodes):
        return False
    return has_unused_hook or not any(isinstance(node, ast.Call) for node in nodes)
