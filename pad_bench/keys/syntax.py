"""Reduces Python source to what it does, so that rewording or reformatting it changes no key."""

import ast
from collections.abc import Iterable
from pathlib import Path

from pad_bench.storage import digest, file_digest


def source_digest(files: Iterable[Path]) -> str:
    """Return one digest of the code in these files."""
    return digest([code_digest(file, parse_code(file)) for file in sorted(files)])


def code_digest(file: Path, code: ast.Module | None) -> str:
    """Return the digest of a file's parsed code, or of its bytes if it has none."""
    return file_digest(file) if code is None else digest(_as_plain_data(code))


def parse_code(file: Path) -> ast.Module | None:
    """Parse a file, leaving out the parts that cannot change a score.

    Those are comments, docstrings, the descriptions of options, `__version__`, the hooks that
    register specs, and the block under `if __name__ == "__main__"`. Returns None for a compiled
    module, and for a file with a syntax error.
    """
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):
        return None
    _RemoveInertCode().visit(tree)
    return tree


class _RemoveInertCode(ast.NodeTransformer):
    """Removes the parts that `parse_code` lists. Returning None from a visit removes the node."""

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        is_docstring = isinstance(node.value, ast.Constant)
        return None if is_docstring else self.generic_visit(node)

    def visit_Pass(self, node: ast.Pass) -> None:
        """A docstring may take the place of `pass`, so both must leave the same empty body."""

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST | None:
        is_hook = any("hookimpl" in ast.unparse(decorator) for decorator in node.decorator_list)
        return None if is_hook else self.generic_visit(node)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST | None:
        """A new hook brings a new import from the API, which is just as inert as the hook."""
        return None if node.module == "pad_bench.api" else node

    def visit_Assign(self, node: ast.Assign) -> ast.AST | None:
        is_version = any(getattr(target, "id", None) == "__version__" for target in node.targets)
        return None if is_version else self.generic_visit(node)

    def visit_If(self, node: ast.If) -> ast.AST | None:
        is_main_block = ast.unparse(node.test) == "__name__ == '__main__'" and not node.orelse
        return None if is_main_block else self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        name = getattr(node.func, "id", None) or getattr(node.func, "attr", None)
        if name == "Field" and ast.unparse(node.func) in ("Field", "pydantic.Field"):
            node.keywords = [keyword for keyword in node.keywords if keyword.arg != "description"]
            if len(node.args) == 1 and not node.keywords:  # `Field(0)` means the same as `0`
                return self.generic_visit(node.args[0])
        return self.generic_visit(node)


def _as_plain_data(node: object) -> object:
    """Convert a syntax tree to lists and dicts.

    `ast.dump` would give another text on each Python version, because newer versions add fields
    to the nodes. Those fields are empty unless the code uses the new syntax, so this skips them.
    """
    if isinstance(node, list):
        return [_as_plain_data(item) for item in node]
    if not isinstance(node, ast.AST):
        return repr(node)
    fields = {
        name: _as_plain_data(value)
        for name, value in ast.iter_fields(node)
        if value is not None and value != []
    }
    return [type(node).__name__, fields]
