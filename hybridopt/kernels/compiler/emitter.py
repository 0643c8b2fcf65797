"""Writes one function of LLVM's text form, and notes what that function can do."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import count

from hybridopt.kernels.compiler.types import BOOL, INT, Type, Value, constant


class Emitter:
    """Every function has `%state`: the newest allocation, then a pending error and its message."""

    def __init__(self, declarations: dict[str, str], float_flags: str = "") -> None:
        self.declarations, self.float_flags = declarations, float_flags
        self.place = ""  # starts the message of an error at run time
        self.may_fail, self.allocations = False, 0
        self.written: set[str] = set()
        self.sources: defaultdict[str, set[str]] = defaultdict(set)  # what a pointer may point into
        self._numbers, self._slots, self._lines = count(), list[str](), list[str]()

    def body(self) -> str:
        return "\n".join(self._slots + self._lines)

    def fresh(self) -> str:
        return f"%t{next(self._numbers)}"

    def do(self, instruction: str) -> None:
        self._lines.append(instruction)

    def word(self, instruction: str) -> str:
        self.do(f"{(name := self.fresh())} = {instruction}")
        return name

    def value(self, kind: Type, instruction: str) -> Value:
        return Value(kind, (self.word(instruction),))

    def call(self, result: str, name: str, *arguments: Value | str, flags: str = "") -> str:
        """Call an intrinsic of LLVM or a function of Python's C interface."""
        kinds = ", ".join(str(argument).rsplit(maxsplit=1)[0] for argument in arguments)
        self.declarations[name] = f"declare {result} @{name}({kinds})"
        name_result = "" if result == "void" else f"{self.fresh()} = "
        self.do(f"{name_result}call {flags} {result} @{name}({', '.join(map(str, arguments))})")
        return name_result.removesuffix(" = ")

    def jump(self, target: str, then: str | None = None) -> None:
        """End this block, and start the block `then`."""
        self.do(f"br label {target}\n{(then or self.fresh())[1:]}:")

    def leave_unless(self, condition: Value, target: str) -> None:
        then = self.fresh()
        self.do(f"br {condition}, label {then}, label {target}\n{then[1:]}:")

    def require(self, condition: Value, error: type[Exception], message: str) -> None:
        passed, failed, text = self.fresh(), self.fresh(), f"{self.place}: {message}\0".encode()
        name, letters = f"@text{len(self.declarations)}", "".join(f"\\{c:02x}" for c in text)
        self.declarations[name] = f'{name} = private constant [{len(text)} x i8] c"{letters}"'
        self.do(f"br {condition}, label {passed}, label {failed}\n{failed[1:]}:")
        self.do(f"call void @raise(ptr %state, ptr @python.{error.__name__}, ptr {name})")
        self.jump("%fail", passed)
        self.may_fail = True

    def pass_on_error(self) -> None:
        self.leave_unless(self.value(BOOL, "call i1 @is_fine(ptr %state)"), "%fail")
        self.may_fail = True

    def variable(self, kind: Type) -> Value:
        """A place for a value. Its leaves are addresses, which LLVM turns into registers."""
        slots = {self.fresh(): leaf for leaf in kind.leaves}
        self._slots += [f"{name} = alloca {leaf}" for name, leaf in slots.items()]
        return Value(kind, tuple(slots))

    def store(self, variable: Value, value: Value) -> None:
        for kind, slot, leaf in zip(value.type.leaves, variable.leaves, value.leaves, strict=True):
            self.do(f"store {kind} {leaf}, ptr {slot}")
            self.sources[slot].add(leaf)

    def load(self, variable: Value) -> Value:
        leaves = []
        for kind, slot in zip(variable.type.leaves, variable.leaves, strict=True):
            leaves.append(self.word(f"load {kind}, ptr {slot}"))
            self.sources[leaves[-1]].add(slot)
        return Value(variable.type, tuple(leaves))

    def origins(self, pointers: Iterable[str]) -> set[str]:
        found = new = set(pointers)
        while new := {source for pointer in new for source in self.sources[pointer]} - found:
            found = found | new
        return found

    @contextmanager
    def loop(self, has_next: Callable[[], Value]) -> Iterator[str]:
        """Repeat what is written inside; yields the label after the loop."""
        head, end = self.fresh(), self.fresh()
        self.jump(head, head)
        self.leave_unless(has_next(), end)
        yield end
        self.jump(head, end)

    @contextmanager
    def counting(self, times: Value) -> Iterator[tuple[Value, str]]:
        """A `loop` that also yields 0, 1, ..."""
        counter = self.variable(INT)
        self.store(counter, constant(0))
        with self.loop(
            lambda: self.value(BOOL, f"icmp slt {self.load(counter)}, {times.word}")
        ) as end:
            index = self.load(counter)
            yield index, end
            self.store(counter, self.value(INT, f"add nuw nsw {index}, 1"))
