"""A table as CSV, Markdown, LaTeX and HTML. In each, whatever a name holds stays text."""

import csv
import html
import io
import re
import unicodedata

from hybridopt.bench.report.tables import Cell, ReportTable

_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*-"},  # or they join what stands before
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': "''",
    "`": r"\textasciigrave{}",
}
_WIDE_COLUMN = 45


def one_line(text: str) -> str:
    """With control characters spelled out."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def as_csv(table: ReportTable) -> str:
    def inert(cell: Cell) -> Cell:
        if not isinstance(cell, str):
            return cell
        # A spreadsheet would run these as formulas.
        return f"'{one_line(cell)}" if cell.lstrip().startswith(tuple("=+-@")) else one_line(cell)

    text = io.StringIO()
    csv.writer(text).writerows(map(inert, row) for row in _with_header(table))
    return text.getvalue()


def as_markdown(table: ReportTable) -> str:
    def escaped(text: str) -> str:
        return html.escape(re.sub(r"[\\`*_\[\]|$~!#]", r"\\\g<0>", text), quote=False)

    lines = [" | ".join(map(escaped, row)) for row in _texts(table)]
    lines.insert(1, " | ".join("---:" if is_number else "---" for is_number in _numeric(table)))
    return "".join(f"| {line} |\n" for line in lines) + f"\n{escaped(table.note)}\n"


def as_latex(table: ReportTable) -> str:
    """It needs the packages booktabs and longtable."""
    header, *rows = texts = _texts(table)
    widths = [max(map(len, column)) for column in zip(*texts, strict=True)]
    share = 0.7 / max(sum(width > _WIDE_COLUMN for width in widths), 1.5)
    columns = "".join(
        "r" if is_number else f"p{{{share:.2f}\\linewidth}}" if width > _WIDE_COLUMN else "l"
        for is_number, width in zip(_numeric(table), widths, strict=True)
    )
    lines = [
        f"\\begin{{longtable}}{{{columns}}}",
        f"\\caption{{{latex_text(table.title)}. {latex_text(table.note)}}} \\\\",
        "\\toprule",
        " & ".join(map(latex_text, header)) + " \\\\ \\midrule \\endfirsthead \\toprule",
        " & ".join(map(latex_text, header)) + " \\\\ \\midrule \\endhead",
        *(" & ".join(map(latex_text, row)) + " \\\\" for row in rows),
        "\\bottomrule",
        "\\end{longtable}",
    ]
    return "\n".join(lines) + "\n"


def latex_text(text: str) -> str:
    def escaped(character: str) -> str:
        # Plain LaTeX stops at most characters beyond ASCII, other than accented Latin letters.
        base = unicodedata.normalize("NFD", character)[0]
        if character.isascii() or (ord(character) < 0x100 and (base.isascii() or base in "ßæÆøØ")):
            return _LATEX.get(character, character)
        return f"(U+{ord(character):04X})"

    return "".join(map(escaped, text))


def as_html(table: ReportTable) -> str:
    styles = [' class="number"' if is_number else "" for is_number in _numeric(table)]

    def row(tag: str, texts: list[str]) -> str:
        cells = zip(styles, texts, strict=True)
        return "<tr>" + "".join(f"<{tag}{s}>{html.escape(t)}</{tag}>" for s, t in cells) + "</tr>"

    header, *rows = _texts(table)
    body = "\n".join(row("td", texts) for texts in rows)
    return f"<table>\n<thead>{row('th', header)}</thead>\n<tbody>\n{body}\n</tbody>\n</table>"


def _with_header(table: ReportTable) -> list[list[Cell]]:
    return [[*table.header], *table.rows]


def _texts(table: ReportTable) -> list[list[str]]:
    def text(cell: Cell) -> str:
        if isinstance(cell, float):
            return f"{cell:.0f}" if 10**table.digits <= cell < 1e9 else f"{cell:.{table.digits}g}"
        return "" if cell is None else one_line(str(cell))

    return [[text(cell) for cell in row] for row in _with_header(table)]


def _numeric(table: ReportTable) -> list[bool]:
    def is_number(cell: Cell) -> bool:
        return isinstance(cell, int | float) or bool(re.fullmatch(r"[\d.e+-]+\*", cell or ""))

    return [any(is_number(row[j]) for row in table.rows) for j in range(len(table.header))]
