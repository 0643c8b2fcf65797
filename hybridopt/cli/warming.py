"""`warm`."""

import importlib
import signal
import time
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from hybridopt.cli import options, printing
from hybridopt.core.settings import make_settings

if TYPE_CHECKING:
    from hybridopt.kernels.compiler.kernels import Kernel


def warm(threads: options.Threads = None, as_json: options.Json = False) -> None:
    """Compile all kernels now, so that no later command on this kind of processor has to."""
    from concurrent.futures import ProcessPoolExecutor, as_completed
    from multiprocessing import get_context

    from hybridopt.kernels.compiler import cache

    began, workers, kernels = time.perf_counter(), make_settings(threads=threads).threads, entries()
    if missing := [each for each in kernels if cache.read(each.cache_file()) is None]:
        cache.check_writable()
        # Processes, because llvmlite lets in one thread at a time. Ctrl-C is for this one.
        ignoring = signal.SIGINT, signal.SIG_IGN
        workers = min(workers, len(missing))
        pool = ProcessPoolExecutor(workers, get_context("spawn"), signal.signal, ignoring)
        try:
            jobs = {pool.submit(_compile, each): each.name for each in missing}
            for done, job in enumerate(as_completed(jobs), 1):
                job.result()
                typer.echo(f"[{done}/{len(jobs)}] compiled {jobs[job]}", err=True)
        finally:
            pool.shutdown(cancel_futures=True)
    folder, seconds = str(cache.folder()), time.perf_counter() - began
    if as_json:
        counts = {"kernels": len(kernels), "compiled": len(missing)}
        printing.print_json(counts | {"folder": folder, "seconds": seconds})
    else:
        typer.echo(f"{len(kernels)} kernels are in {folder}; {len(missing)} were compiled now.")


def entries() -> list["Kernel"]:
    """Every kernel that the package calls from Python."""
    from hybridopt.kernels.compiler.kernels import Kernel

    root, found = Path(__file__).parents[1], dict[Kernel, None]()
    for file in sorted(root.rglob("*.py")):
        if "\n@entry\n" in file.read_text("utf-8"):
            name = ".".join(file.relative_to(root.parent).with_suffix("").parts)
            things = vars(importlib.import_module(name)).values()
            found |= {each: None for each in things if isinstance(each, Kernel) and each.is_entry}
    return list(found)


def _compile(kernel: "Kernel") -> None:
    from hybridopt.kernels.compiler import cache, native

    cache.write(kernel.cache_file(), native.object_code(kernel.llvm_text()))
