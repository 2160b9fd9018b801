"""Turns plain text into LaTeX that prints the same text."""

import re
import unicodedata

from pad_bench.console import printable

SUPERSCRIPT_LETTERS = "ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻ"
"""The marks of a table's notes. Unicode has no such q."""
_SUPERSCRIPTS = f"[{SUPERSCRIPT_LETTERS}⁰¹²³⁴⁵⁶⁷⁸⁹]+"
_MATH_COMMANDS = (
    "α alpha, β beta, γ gamma, δ delta, ε varepsilon, ζ zeta, η eta, θ theta, ι iota, κ kappa, "  # noqa: RUF001
    "λ lambda, μ mu, ν nu, ξ xi, π pi, ρ rho, σ sigma, τ tau, υ upsilon, φ varphi, χ chi, "  # noqa: RUF001
    "ψ psi, ω omega, Γ Gamma, Δ Delta, Θ Theta, Λ Lambda, Ξ Xi, Π Pi, Σ Sigma, Φ Phi, Ψ Psi, "
    "Ω Omega, ± pm, × times, ≤ leq, ≥ geq, ≈ approx, → rightarrow, "  # noqa: RUF001
    "∞ infty, ≠ neq, ⊕ oplus, ⊗ otimes, ℓ ell"  # noqa: RUF001
)
"""Symbols that are common in the names of methods, and that pdfLaTeX has only in formulas."""
_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    # At the start of a table row, [ and * would be read as arguments of the previous row's \\.
    # After ! or ?, a backtick would make a Spanish punctuation mark.
    | {character: f"{{{character}}}" for character in "[]*`"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "†": r"$^\dagger$"}
    | {symbol: f"$\\{name}$" for symbol, name in map(str.split, _MATH_COMMANDS.split(","))}
)


def escape(text: str) -> str:
    """Return LaTeX for a text, on one line and with its control characters spelled out."""
    latex = " ".join(printable(text).split()).translate(_ESCAPES)
    latex = re.sub(r"-(?=-)", "-{}", latex)  # two hyphens would become a dash
    return re.sub(f"{_SUPERSCRIPTS}( {_SUPERSCRIPTS})*", _superscript, latex)


def _superscript(marks: re.Match[str]) -> str:
    plain = unicodedata.normalize("NFKC", marks[0]).replace(" ", ",")
    return rf"\textsuperscript{{{plain}}}"


def escape_number(cell: str) -> str:
    """Like `escape`, but with a dash for a range or a missing value, and a real minus sign."""
    if cell == "-":
        return "--"
    if re.fullmatch(r"\*?[\d.]+-[\d.]+", cell):
        return escape(cell).replace("-", "--")
    if re.fullmatch(r"[*!]?[-+]?[\d.]+( to [-+]?[\d.]+)?", cell):
        return escape(cell).replace("-", "$-$")
    return escape(cell)
