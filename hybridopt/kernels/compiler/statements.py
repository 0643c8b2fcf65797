"""Translates the statements of one kernel.

Allocations form a stack. A kernel releases its own when it returns, unless it returns arrays,
and a loop releases each round's, unless it reassigns an array from before the loop.
"""

import ast
import functools
from collections import Counter
from collections.abc import Callable

from hybridopt.kernels.compiler import arrays, scalars
from hybridopt.kernels.compiler.emitter import Emitter
from hybridopt.kernels.compiler.expressions import Expressions, Translated, struct_of
from hybridopt.kernels.compiler.scalars import binary, convert
from hybridopt.kernels.compiler.types import INT, NONE, Record, Unsupported, Value, constant, record

# What a `for` runs over: its length, and a way to get each item.
_Sequence = tuple[Value, Callable[[Value], Value]]


def _assigned_in(tree: ast.AST) -> list[str]:
    names = (node for node in ast.walk(tree) if isinstance(node, ast.Name))
    return [name.id for name in names if isinstance(name.ctx, ast.Store)]


def _range(out: Emitter, *ends: Value) -> _Sequence:
    start, stop = ends[:2] if len(ends) > 1 else (constant(0), ends[0])
    step = ends[2] if len(ends) > 2 else constant(1)
    times = scalars.negate(out, binary(out, ast.FloorDiv, binary(out, ast.Sub, start, stop), step))
    return times, lambda index: binary(out, ast.Add, start, binary(out, ast.Mult, index, step))


class Statements(Expressions):
    def function(self, name: str) -> Translated:
        out, tree, (parameters, result) = self.out, self.kernel.tree(), self.kernel.signature
        assignments = Counter([*parameters.names, *_assigned_in(tree)])
        self.reassigned = {each for each, times in assignments.items() if times > 1}
        self._variable = functools.cache(lambda _name, kind: out.variable(kind))
        self._loops: list[tuple[str, str]] = []  # where `continue` and `break` go
        self._result, mark = out.variable(result), out.word("load ptr, ptr %state")
        arguments = Value(parameters, tuple(out.fresh() for _ in parameters.leaves))
        for parameter, argument in zip(parameters.names, arguments.items(), strict=True):
            self._assign(ast.Name(parameter), argument)
        with self.placed(tree):
            if self._block(tree.body) and result != NONE:
                raise Unsupported(f"{tree.name} may end without returning {result}")
        out.jump("%return", "%return")
        if out.allocations and "ptr" not in result.leaves:
            out.do(f"call void @release(ptr %state, ptr {mark})")
        returned, packed, struct = out.load(self._result), "zeroinitializer", struct_of(result)
        for n, (kind, leaf) in enumerate(zip(result.leaves, returned.leaves, strict=True)):
            packed = out.word(f"insertvalue {struct} {packed}, {kind} {leaf}, {n}")
        out.do(f"ret {struct} {packed}\nfail:\nret {struct} zeroinitializer")
        listed = ", ".join(filter(None, ["ptr noalias %state", str(arguments)]))
        head = f"define internal fastcc {struct} {name}({listed}) nounwind {self.kernel.attribute}"
        written, shared = (
            [n for n, leaf in enumerate(arguments.leaves) if leaf in found]
            for found in (out.origins(out.written), out.origins(returned.leaves))
        )
        allocates = out.allocations > 0 and "ptr" in result.leaves
        text = f"{head} {{\n{out.body()}\n}}"
        return Translated(name, text, out.may_fail, allocates, written, shared)

    def _block(self, statements: list[ast.stmt]) -> bool:
        """Whether control can reach its end."""
        for statement in statements:
            with self.placed(statement):
                if not self._statement(statement):
                    return False
        return True

    def _statement(self, node: ast.stmt) -> bool:
        out = self.out
        match node:
            case ast.Pass() | ast.Expr(ast.Constant()):
                pass
            case ast.Expr(expression):
                self.value(expression)
            case ast.Assign(targets, expression):
                value = self.value(expression)
                for target in targets:
                    self._assign(target, value)
            case ast.AugAssign(ast.Subscript(base, index), operator, expression):
                view = self.view(self.value(base), index)
                value = binary(out, type(operator), arrays.read(out, view), self.value(expression))
                arrays.write(out, view, value)
            case ast.AugAssign(target, operator, expression):
                value = binary(out, type(operator), self.value(target), self.value(expression))
                self._assign(target, value)
            case ast.If():
                return self._if(node)
            case ast.While(test, orelse=[]):
                mark, before = out.word("load ptr, ptr %state"), out.allocations
                with out.loop(lambda: self.truth(test)) as end:
                    self._round(node, None, end, mark, before)
            case ast.For(iter=iterable, orelse=[]):
                times, item_at = self._sequence(iterable)
                mark, before = out.word("load ptr, ptr %state"), out.allocations
                with out.counting(times) as (number, end):
                    self._round(node, item_at(number), end, mark, before)
            case ast.Continue() | ast.Break():
                out.jump(self._loops[-1][isinstance(node, ast.Break)])
                return False
            case ast.Return(result):
                value = record([]) if result is None else self.value(result)
                out.store(self._result, convert(out, value, self._result.type))
                out.jump("%return")
                return False
            case _:
                raise Unsupported(f"this {type(node).__name__} statement is not supported")
        return True

    def _assign(self, target: ast.expr, value: Value) -> None:
        match target:
            case ast.Name("_"):
                pass
            case ast.Name(name) if name in self.reassigned:
                variable = self.scope.setdefault(name, self._variable(name, value.type))
                self.out.store(variable, convert(self.out, value, variable.type))
            case ast.Name(name):
                self.scope[name] = value
            case ast.Tuple(targets) if len(targets) == len(value.items()):
                for each, item in zip(targets, value.items(), strict=True):
                    self._assign(each, item)
            case ast.Subscript(base, index):
                arrays.write(self.out, self.view(self.value(base), index), value)
            case _:
                raise Unsupported(f"cannot assign {value.type} to `{ast.unparse(target)}`")

    def _if(self, node: ast.If) -> bool:
        otherwise, end, before, scopes = self.out.fresh(), self.out.fresh(), self.scope, []
        self.out.leave_unless(self.truth(node.test), otherwise)
        for branch, then in ((node.body, otherwise), (node.orelse, end)):
            self.scope = dict(before)
            if self._block(branch):
                scopes.append(self.scope)
            self.out.jump(end, then)
        self.scope = dict(scopes[0].items() & scopes[-1].items()) if scopes else before
        return bool(scopes)

    def _round(
        self, node: ast.For | ast.While, item: Value | None, end: str, mark: str, allocations: int
    ) -> None:
        before, self.scope, again = self.scope, dict(self.scope), self.out.fresh()
        if isinstance(node, ast.For) and item is not None:
            self._assign(node.target, item)
        self._loops.append((again, end))
        self._block(node.body)
        self._loops.pop()
        self.out.jump(again, again)
        self.scope, carried = before, before.keys() & _assigned_in(node)
        keeps_arrays = any("ptr" in before[name].type.leaves for name in carried)
        if self.out.allocations > allocations and not keeps_arrays:
            self.out.do(f"call void @release(ptr %state, ptr {mark})")

    def _sequence(self, node: ast.expr) -> _Sequence:
        out = self.out
        match node:
            case ast.Call(function, [inner], []) if self.outer(function) is enumerate:
                times, item = self._sequence(inner)
                return times, lambda index: record([index, item(index)])
            case ast.Call(function, [_] | [_, _] | [_, _, _], []) if self.outer(function) is range:
                return _range(out, *(convert(out, self.value(end), INT) for end in node.args))
        whole = self.value(node)
        if not isinstance(whole.type, Record):
            return arrays.shape(whole)[0], lambda i: arrays.read(out, arrays.at(out, whole, i))
        items = whole.items()
        if len({each.type for each in items}) != 1:
            raise Unsupported("a loop over a tuple needs items of one type")

        def pick(index: Value, at: int = 0) -> Value:
            if at == len(items) - 1:
                return items[at]
            is_it = scalars.compare(out, ast.Eq, index, constant(at))
            return scalars.choose(out, is_it, lambda: items[at], lambda: pick(index, at + 1))

        return constant(len(items)), pick
