import ast
import inspect
from pathlib import Path

import numba

import stripewise
from stripewise.core.jit import kernel

LAYERS = [
    {"_version"},
    {"core"},
    {"sequence"},
    {"enhancer", "bursts"},
    {"catalogue"},
    {"reporting"},
    {"demonstration"},
    {"__init__"},
    {"cli"},
    {"__main__"},
]


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                package, part, *_ = f"{prefix}{alias.name}.__init__".split(".")
                if package == "stripewise":
                    yield part


def test_imports_run_downward_only():
    root, level = Path(stripewise.__file__).parent, {part: i for i, layer in enumerate(LAYERS) for part in layer}
    edges = {
        (path.relative_to(root).parts[0].removesuffix(".py"), part)
        for path in root.rglob("*.py")
        for part in imported_parts(path)
    }
    assert ("enhancer", "core") in edges
    assert [(user, used) for user, used in edges if user != used and level[user] <= level[used]] == []


def test_public_functions_are_documented_and_take_few_positional_arguments():
    public = [
        getattr(module, name)
        for module in (stripewise, stripewise.bursts, stripewise.enhancer, stripewise.sequence)
        for name in module.__all__
    ]
    for function in filter(inspect.isfunction, public):
        kinds = [parameter.kind for parameter in inspect.signature(function).parameters.values()]
        assert function.__doc__ and kinds.count(inspect.Parameter.POSITIONAL_OR_KEYWORD) <= 3, function


def test_a_kernel_that_cannot_be_cached_still_runs_and_sees_nan():
    scope = {}
    exec("def is_nan(x): return x != x", scope)  # It has no file, so there is nowhere to cache it.
    compiled = kernel(scope["is_nan"])
    assert numba.extending.is_jitted(compiled) and compiled(float("nan")) and not compiled(1.0)
