"""Writing a report: one HTML page that needs no other file, and its parts for a paper."""

from pathlib import Path

from hybridopt.bench.report import figures, formats, tables
from hybridopt.bench.report.runs import StudyResults
from hybridopt.core import storage

_FORMATS = {"csv": formats.as_csv, "md": formats.as_markdown, "tex": formats.as_latex}


def write_report(results: StudyResults, folder: Path, shift: float) -> Path:
    checks = [tables.false_claims(results), tables.failures(results)]
    overviews = [tables.outcomes(results), tables.times(results, shift), tables.quality(results)]
    details = [tables.seeds(results), tables.by_instance(results), tables.settings(results)]
    details.append(tables.every_run(results))
    every, pictures = [*checks, *overviews, *details], figures.pictures(results)

    texts = {f"tables/{t.name}.{end}": write(t) for t in every for end, write in _FORMATS.items()}
    texts["tables/all.tex"] = formats.LATEX.get_template("all.tex").render(tables=every)
    parts = {"checks": checks, "overviews": overviews, "pictures": pictures, "details": details}
    texts["report.html"] = formats.HTML.get_template("report.html").render(
        parts, title=formats.one_line(results.title), summary=summary(results)
    )
    for name in ("tables", "figures"):
        (folder / name).mkdir(exist_ok=True)
    for end in ("svg", "pdf"):  # the one figure that a study may cease to have
        (folder / "figures" / f"seeds.{end}").unlink(missing_ok=True)
        for picture in pictures:
            storage.write_bytes(folder / "figures" / f"{picture.name}.{end}", getattr(picture, end))
    for name, text in texts.items():
        storage.write_bytes(folder / name, text.encode())
    return folder / "report.html"


def summary(results: StudyResults) -> str:
    counts = {"run": len(results.runs)}
    for noun in ("instance", "method", "seed"):
        counts[noun] = len({getattr(run, noun) for run in results.runs})
    first, *others = (f"{count:,} {noun}{'s' * (count != 1)}" for noun, count in counts.items())
    text = f"{first}: {', '.join(others)}."
    if results.missing:
        text += f" The study is not finished; runs to go: {results.missing:,}."
    if results.outdated:
        text += f" Left out, as the study no longer asks for them: {results.outdated:,} more."
    return text
