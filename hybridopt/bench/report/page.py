"""Writing a report: one HTML page that needs no other file, and its parts for a paper."""

import base64
from html import escape
from pathlib import Path

from hybridopt.bench.report import formats, tables
from hybridopt.bench.report.figures import Picture, pictures
from hybridopt.bench.report.runs import Results
from hybridopt.bench.report.tables import ReportTable
from hybridopt.core import storage

_FORMATS = {"csv": formats.as_csv, "md": formats.as_markdown, "tex": formats.as_latex}

# A longer table starts folded, which also keeps a page of many runs quick to open.
_MOST_ROWS_UNFOLDED = 60

_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1c1c1c; background: white;
       max-width: 70rem; margin: 2rem auto; padding: 0 1rem; }
h2 { font-size: 1.2rem; margin: 2.2rem 0 0.3rem; }
p { max-width: 50rem; margin: 0.3rem 0 0.7rem; }
.note { color: #555; font-size: 0.9rem; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; font-size: 0.9rem; font-variant-numeric: tabular-nums; }
th, td { padding: 0.2rem 0.7rem; text-align: left; vertical-align: top; }
th { border-bottom: 1.5px solid #333; }
tbody tr:nth-child(even) { background: #f4f4f4; }
.number { text-align: right; }
#table-runs td, #table-instances td { white-space: nowrap; }
.alarm { border-left: 4px solid #b3261e; padding-left: 1rem; }
.alarm h2 { color: #b3261e; }
img { width: 50rem; max-width: 100%; }
summary { cursor: pointer; }
"""


def write_report(results: Results, folder: Path, shift: float) -> Path:
    checks = [tables.false_claims(results), tables.failures(results)]
    summaries = [tables.outcomes(results), tables.times(results, shift), tables.quality(results)]
    details = [tables.seeds(results), tables.by_instance(results), tables.settings(results)]
    details.append(tables.every_run(results))
    drawn = pictures(results)
    _write_parts(folder, [*checks, *summaries, *details], drawn)
    sections = [
        _table_section(checks[0], is_alarm=True),
        *(_table_section(table, is_alarm=True) for table in checks[1:] if table.rows),
        *map(_table_section, summaries),
        *map(_picture_section, drawn),
        *(_table_section(table) for table in details if table.rows),
    ]
    page = f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{escape(formats.one_line(results.title))}</title>
<style>{_STYLE}</style>
</head>
<body>
<h1>{escape(formats.one_line(results.title))}</h1>
<p>{escape(summary(results))}</p>
{"".join(sections)}
</body>
</html>
"""
    storage.write_bytes(folder / "report.html", page.encode())
    return folder / "report.html"


def summary(results: Results) -> str:
    runs = results.runs
    counts = {
        "run": len(runs),
        "instance": len({run.instance for run in runs}),
        "method": len(results.by_method()),
        "seed": len({run.seed for run in runs}),
    }
    first, *others = (f"{count:,} {noun}{'s' * (count != 1)}" for noun, count in counts.items())
    text = f"{first}: {', '.join(others)}."
    if results.missing:
        text += f" The study is not finished; runs to go: {results.missing:,}."
    if results.outdated:
        text += f" Left out, as the study no longer asks for them: {results.outdated:,} more."
    return text


def _write_parts(folder: Path, every: list[ReportTable], drawn: list[Picture]) -> None:
    for name in ("tables", "figures"):
        (folder / name).mkdir(exist_ok=True)
    for table in every:
        for suffix, render in _FORMATS.items():
            storage.write_bytes(
                folder / "tables" / f"{table.name}.{suffix}", render(table).encode()
            )
    document = [
        r"\documentclass{article}",
        r"\usepackage[a3paper, landscape, margin=15mm]{geometry}",
        r"\usepackage{booktabs, longtable}",
        r"\setlength{\LTcapwidth}{0.6\linewidth}",
        r"\begin{document}\small",
        *(rf"\input{{{table.name}}}" for table in every),
        r"\end{document}",
    ]
    storage.write_bytes(folder / "tables" / "all.tex", "\n".join([*document, ""]).encode())
    for suffix in ("svg", "pdf"):  # the one figure that a study may cease to have
        (folder / "figures" / f"seeds.{suffix}").unlink(missing_ok=True)
        for picture in drawn:
            path = folder / "figures" / f"{picture.name}.{suffix}"
            storage.write_bytes(path, getattr(picture, suffix))


def _table_section(table: ReportTable, is_alarm: bool = False) -> str:
    body = f'<div class="scroll">{formats.as_html(table)}</div>' if table.rows else "<p>None.</p>"
    if len(table.rows) > _MOST_ROWS_UNFOLDED:
        body = f"<details><summary>{len(table.rows):,} rows</summary>{body}</details>"
    style = ' class="alarm"' if is_alarm and table.rows else ""
    return _section(f'id="table-{table.name}"{style}', table.title, table.note, body)


def _picture_section(picture: Picture) -> str:
    source = f"data:image/svg+xml;base64,{base64.b64encode(picture.svg).decode()}"
    image = f'<img alt="{escape(picture.title)}" src="{source}">'
    return _section(f'id="figure-{picture.name}"', picture.title, picture.note, image)


def _section(attributes: str, title: str, note: str, body: str) -> str:
    heading = f'<h2>{escape(title)}</h2>\n<p class="note">{escape(note)}</p>'
    return f"<section {attributes}>\n{heading}\n{body}\n</section>\n"
