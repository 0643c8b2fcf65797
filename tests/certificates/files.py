"""Certificates taken apart and put together again, with a checksum that fits."""

import hashlib
import json
import zlib
from dataclasses import dataclass, replace

import numpy as np

import hybridopt as ho
from hybridopt.checker.stream import Reader
from hybridopt.checker.tree import STEP


@dataclass
class Certified:
    problem: ho.Problem
    result: ho.Result
    content: bytes
    header: dict
    records: list

    def checked(self, folder, content):
        (path := folder / "changed.cert").write_bytes(content)
        return ho.check(self.problem, self.result, certificate=path, threads=1)

    def with_bound(self, bound):
        return replace(self, header=self.header | {"bound": float(bound)})

    def packed(self, records=None):
        return sealed(self.header, map(body_of, self.records if records is None else records))


def certified(problem, folder, **arguments):
    result = ho.solve(problem, certificate=(path := folder / "proof.cert"), **arguments)
    with open(path, "rb") as file:
        reader = Reader(file)
        return Certified(problem, result, path.read_bytes(), reader.header, [*reader.records()])


def body_of(record):
    steps, lines = record
    columns = [np.asarray(steps, STEP)[name].tobytes() for name in STEP.names]
    return b"".join([len(steps).to_bytes(4, "little"), *columns, *(x + b"\n" for x in lines)])


def sealed(header, bodies):
    parts = [json.dumps(header).encode() + b"\n"]
    for body in map(zlib.compress, bodies):
        parts += [len(body).to_bytes(4, "little"), body]
    content = b"".join([*parts, bytes(4)])
    return content + hashlib.sha256(content).digest()
