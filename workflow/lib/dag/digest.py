"""Hash the code that a script runs, since Snakemake itself does not follow imports.

The digest covers the top-level definitions in this project that the script can reach by name.
Comments, docstrings, layout and unreachable definitions do not affect it.
"""

import ast
import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import selor
from workflow.lib.dag.config import ROOT

Name = tuple[str, str]  # a module, and a name in it or EVERYTHING
EVERYTHING = "*"

_HOMES = {"selor": Path(selor.__file__).parents[1], "baselines": ROOT, "workflow": ROOT}
# Logging, devices, error messages and atomic writes do not affect a result.
_IGNORED_MODULES = {
    "workflow.lib.runtime.job",
    "workflow.lib.runtime.devices",
    "selor.errors",
    "selor.io.files",
}
_DATA_FILES = {
    "workflow.lib.present.reported": "reported/*.csv",
    "workflow.scripts.write_report": "*.jinja",
}


@cache
def _file(module: str) -> Path | None:
    if home := _HOMES.get(module.partition(".")[0]):
        path = home.joinpath(*module.split("."))
        return next(filter(Path.exists, (path.with_suffix(".py"), path / "__init__.py")), None)
    return None


def _imports(module: str, node: ast.Import | ast.ImportFrom) -> Iterator[tuple[str, Name]]:
    """Yield each name that an import binds, with the definition that it refers to."""
    for alias in node.names:
        if isinstance(node, ast.Import):
            yield alias.asname or alias.name.partition(".")[0], (alias.name, EVERYTHING)
            continue
        package = module.split(".")[: -node.level] if node.level else []
        source = ".".join(filter(None, [*package, node.module]))
        inner = f"{source}.{alias.name}"
        meaning = (inner, EVERYTHING) if _file(inner) else (source, alias.name)
        yield alias.asname or alias.name, meaning


def _defined(statement: ast.stmt) -> str | None:
    match statement:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return name
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return name
    return None


@dataclass
class _Module:
    name: str
    imported: dict[str, list[Name]] = field(default_factory=dict)
    # Statements that define no single name are kept under "", and always count.
    statements: dict[str, list[ast.stmt]] = field(default_factory=dict)

    def uses(self, node: ast.AST) -> Iterator[Name]:
        match node:
            case ast.Attribute(value=ast.Name(id=name)) if name in self.imported:
                for source, part in self.imported[name]:
                    yield source, node.attr if part == EVERYTHING and "." in source else part
            case ast.Name(id=name):
                yield from self.imported.get(name, [])
                if name in self.statements:
                    yield self.name, name
            case _:
                # Skip annotations: the code that creates such an object is reached by name.
                hints = (getattr(node, "annotation", None), getattr(node, "returns", None))
                for child in ast.iter_child_nodes(node):
                    if child not in hints:
                        yield from self.uses(child)


@cache
def _parse(name: str, path: Path) -> _Module:
    module, tree = _Module(name), ast.parse(path.read_bytes())
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for bound, meaning in _imports(name, node):
                module.imported.setdefault(bound, []).append(meaning)
        elif isinstance(body := getattr(node, "body", None), list):
            body[:] = [
                part
                for part in body
                if not (isinstance(part, ast.Expr) and isinstance(part.value, ast.Constant))
            ]
    for statement in tree.body:
        if not isinstance(statement, ast.Import | ast.ImportFrom):
            module.statements.setdefault(_defined(statement) or "", []).append(statement)
    return module


@cache
def _definition(name: Name) -> tuple[str, frozenset[Name]]:
    """Return a name's code and the names that it uses. Both are empty outside the project."""
    source, part = name
    if source in _IGNORED_MODULES or not (path := _file(source)):
        return "", frozenset()
    module = _parse(source, path)
    if part == EVERYTHING:
        return "", frozenset((source, defined) for defined in module.statements)
    statements = module.statements.get(part, [])
    code = "\n".join(map(ast.unparse, statements))
    if not part and source in _DATA_FILES:
        files = sorted(ROOT.glob(f"workflow/{_DATA_FILES[source]}"))
        code += "".join(file.read_text("utf-8") for file in files)
    used = [use for statement in statements for use in module.uses(statement)]
    return code, frozenset([*used, *module.imported.get(part, []), (source, "")])


@cache
def code_digest(*starts: str) -> str:
    """Return the digest of modules, or of names in them, given as "module" or "module:name"."""
    reached: set[Name] = set()
    waiting = {(start.partition(":")[0], start.partition(":")[2] or EVERYTHING) for start in starts}
    for module, _ in waiting:
        if not _file(module):
            raise FileNotFoundError(f"There is no module {module}.")
    while waiting:
        reached |= waiting
        waiting = {use for name in waiting for use in _definition(name)[1]} - reached
    code = [(name, _definition(name)[0]) for name in sorted(reached)]
    return hashlib.sha256(repr(code).encode()).hexdigest()[:16]
