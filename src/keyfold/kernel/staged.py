"""Integers that exist only when the kernel runs, with Python's operators for writing its code.

Addresses are plain 64-bit integers. Arithmetic wraps: whoever uses it shows that it cannot.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from llvmlite import ir

WORD = 8
_POINTER = ir.PointerType()
_MOST_STACK = 1 << 20
_RARELY, _USUALLY = 1, 2000


class Unsupported(Exception):
    """Something has no native form, so Python does the whole fold."""


def _arithmetic(instruction: str, *, swapped: bool = False) -> Callable[[Value, Operand], Value]:
    def apply(self: Value, other: Operand) -> Value:
        operands = [self.ir, self.like(other).ir]
        emit = getattr(self.code.builder, instruction)
        return Value(self.code, emit(*(reversed(operands) if swapped else operands)))

    return apply


def _comparison(symbol: str, instruction: str = "icmp_signed") -> Callable[[Value, Operand], Value]:
    def apply(self: Value, other: Operand) -> Value:
        emit = getattr(self.code.builder, instruction)
        return Value(self.code, emit(symbol, self.ir, self.like(other).ir))

    return apply


class Value:
    """An integer of any width. A width of one is a truth value."""

    def __init__(self, code: Code, value: ir.Value) -> None:
        self.code = code
        self.ir = value

    __add__ = __radd__ = _arithmetic("add")
    __sub__, __rsub__ = _arithmetic("sub"), _arithmetic("sub", swapped=True)
    __mul__ = __rmul__ = _arithmetic("mul")
    __floordiv__, __mod__ = _arithmetic("udiv"), _arithmetic("urem")  # Not for negative values.
    __and__ = __rand__ = _arithmetic("and_")
    __or__ = __ror__ = _arithmetic("or_")
    __xor__ = __rxor__ = _arithmetic("xor")
    __lshift__, __rlshift__ = _arithmetic("shl"), _arithmetic("shl", swapped=True)
    __rshift__ = _arithmetic("lshr")
    __lt__, __le__, __gt__, __ge__ = map(_comparison, ("<", "<=", ">", ">="))
    __eq__, __ne__ = _comparison("=="), _comparison("!=")  # type: ignore[assignment]
    quotient = _arithmetic("sdiv")  # Rounded towards zero.
    signed_shift = _arithmetic("ashr")
    below = _comparison("<", "icmp_unsigned")

    def __neg__(self) -> Value:
        return 0 - self

    def __invert__(self) -> Value:
        return self ^ -1

    def __bool__(self) -> bool:
        raise TypeError("a staged value has no truth until the kernel runs")

    @property
    def bits(self) -> int:
        return int(self.ir.type.width)

    @property
    def known(self) -> int | None:
        """The value, if it is a constant."""
        return int(self.ir.constant) if isinstance(self.ir, ir.Constant) else None

    def like(self, other: Operand) -> Value:
        return other if isinstance(other, Value) else self.code.constant(other, self.bits)

    def between(self, low: int, high: int) -> Value:
        return (self - low).below(high - low + 1)

    def resize(self, bits: int, *, signed: bool = False) -> Value:
        builder = self.code.builder
        cast = builder.trunc if bits < self.bits else builder.sext if signed else builder.zext
        return Value(self.code, cast(self.ir, ir.IntType(bits)))

    def choose(self, if_true: Operand, if_false: Operand) -> Value:
        """Select without a branch."""
        model = next(
            (v for v in (if_true, if_false) if isinstance(v, Value)), self.code.constant(0)
        )
        chosen = self.code.builder.select(self.ir, model.like(if_true).ir, model.like(if_false).ir)
        return Value(self.code, chosen)

    def min(self, other: Operand) -> Value:
        return self._intrinsic("smin", self.like(other).ir)

    def max(self, other: Operand) -> Value:
        return self._intrinsic("smax", self.like(other).ir)

    def trailing_zeros(self) -> Value:
        return self._intrinsic("cttz", ir.IntType(1)(0))

    def leading_zeros(self) -> Value:
        return self._intrinsic("ctlz", ir.IntType(1)(0))

    def count_ones(self) -> Value:
        return self._intrinsic("ctpop")

    def _intrinsic(self, name: str, *more: ir.Value) -> Value:
        full_name = f"llvm.{name}.i{self.bits}"
        return Value(self.code, self.code.intrinsic(full_name, self.ir.type, self.ir, *more))

    @property
    def pointer(self) -> ir.Value:
        return self.code.builder.inttoptr(self.ir, _POINTER)

    def load(self, bits: int = 64) -> Value:
        """Read from this address. What is narrower than a word is widened with zeros."""
        value = Value(
            self.code, self.code.builder.load(self.pointer, align=1, typ=ir.IntType(bits))
        )
        return value.resize(max(bits, 64))

    def store(self, value: Operand, bits: int | None = None) -> None:
        value = self.like(value)
        self.code.builder.store(value.resize(bits or value.bits).ir, self.pointer, align=1)

    def copy_from(self, source: Value, size: Operand) -> None:
        arguments = self.pointer, source.pointer, self.like(size).ir, ir.IntType(1)(0)
        self.code.intrinsic("llvm.memmove.p0.p0.i64", ir.VoidType(), *arguments)

    def prefetch(self) -> None:
        for_writing_to_nearest_data_cache = map(ir.IntType(32), (1, 3, 1))
        self.code.intrinsic(
            "llvm.prefetch.p0", ir.VoidType(), self.pointer, *for_writing_to_nearest_data_cache
        )


Operand = Value | int


class Variable:
    """A value that changes. LLVM keeps it in a register where it can."""

    def __init__(self, initial: Value) -> None:
        self._initial = initial
        self._home = initial.code.prologue.alloca(initial.ir.type)
        self.value = initial

    @property
    def value(self) -> Value:
        return Value(self._initial.code, self._initial.code.builder.load(self._home))

    @value.setter
    def value(self, value: Operand) -> None:
        self._initial.code.builder.store(self._initial.like(value).ir, self._home)


class Cell:
    """A value that changes, at an address."""

    def __init__(self, address: Value, bits: int = 64) -> None:
        self.address = address
        self.bits = bits

    @property
    def value(self) -> Value:
        return self.address.load(self.bits)

    @value.setter
    def value(self, value: Operand) -> None:
        self.address.store(self.address.code.constant(0, self.bits).like(value))


class Code:
    """The body of a function from words to a word, as it is being written."""

    def __init__(self, module: Module, function: ir.Function) -> None:
        self.module = module
        self.builder = ir.IRBuilder(function.append_basic_block())
        self.arguments = [Value(self, argument) for argument in function.args]
        self.place(self.label())
        self._stack_size = 0
        self.prologue = ir.IRBuilder()
        self.prologue.position_at_start(function.entry_basic_block)

    def constant(self, number: int, bits: int = 64) -> Value:
        half = 1 << bits - 1
        if not -half <= number < 2 * half:
            raise OverflowError(f"{number} needs more than {bits} bits")
        signed = number - 2 * half if bits > 1 and number >= half else number
        return Value(self, ir.IntType(bits)(int(signed)))

    def variable(self, initial: Operand) -> Variable:
        return Variable(self.constant(0).like(initial))

    def data(self, content: bytes) -> Value:
        """Give the address of some constant bytes."""
        return Value(self, self.builder.ptrtoint(self.module.data(content), ir.IntType(64)))

    def stack(self, size: int) -> Value:
        """Give the address of some bytes that last until the function returns."""
        self._stack_size += size
        if self._stack_size > _MOST_STACK:
            raise Unsupported("it needs too much of a thread's stack")
        room = self.prologue.alloca(ir.ArrayType(ir.IntType(8), size))
        return Value(self, self.builder.ptrtoint(room, ir.IntType(64)))

    def label(self) -> ir.Block:
        return self.builder.append_basic_block()

    def place(self, label: ir.Block) -> None:
        """Go on writing at a label, which the code so far falls into."""
        self.jump(label)
        self.builder.position_at_end(label)

    def jump(self, label: ir.Block) -> None:
        if not self.builder.block.is_terminated:
            self.builder.branch(label)

    def jump_if(self, condition: Value, label: ir.Block, *, likely: bool | None = None) -> None:
        self._branch(condition, label, onward := self.label(), likely)
        self.builder.position_at_end(onward)

    def jump_unless(self, condition: Value, label: ir.Block, *, holds: bool | None = None) -> None:
        """`holds` says whether the condition usually does."""
        self._branch(condition, onward := self.label(), label, holds)
        self.builder.position_at_end(onward)

    def _branch(self, condition: Value, yes: ir.Block, no: ir.Block, usual: bool | None) -> None:
        branch = self.builder.cbranch(condition.ir, yes, no)
        if usual is not None:
            branch.set_weights([_USUALLY, _RARELY] if usual else [_RARELY, _USUALLY])

    @contextmanager
    def when(self, condition: Value, *, rarely: bool = False) -> Iterator[None]:
        after = self.label()
        self.jump_unless(condition, after, holds=False if rarely else None)
        yield
        self.place(after)

    @contextmanager
    def loop(self) -> Iterator[ir.Block]:
        """Repeat until the code jumps to the label that this gives."""
        again, after = self.label(), self.label()
        self.place(again)
        yield after
        self.jump(again)
        self.builder.position_at_end(after)

    @contextmanager
    def range(self, start: Operand, stop: Operand, step: Operand = 1) -> Iterator[Value]:
        counter = self.variable(start)
        with self.loop() as done:
            index = counter.value
            self.jump_if(index >= stop, done)
            yield index
            counter.value = index + step

    def give(self, result: Operand) -> None:
        self.builder.ret(self.constant(0).like(result).ir)

    def call(self, function: ir.Function, *arguments: Operand) -> Value:
        return Value(self, self.builder.call(function, self._words(arguments)))

    def call_address(self, address: Value, *arguments: Operand) -> Value:
        callee = self.builder.inttoptr(address.ir, _signature(len(arguments)).as_pointer())
        return self.call(callee, *arguments)

    def intrinsic(self, name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
        function = self.module.ir.globals.get(name) or ir.Function(
            self.module.ir, ir.FunctionType(result, [value.type for value in arguments]), name
        )
        return self.builder.call(function, arguments)

    def _words(self, operands: Sequence[Operand]) -> list[ir.Value]:
        return [self.constant(0).like(operand).ir for operand in operands]


class Module:
    """Functions and constants that are compiled together, for a processor with some features."""

    def __init__(self, features: frozenset[str]) -> None:
        self.features = features
        self.ir = ir.Module()
        self._data: dict[bytes, ir.GlobalVariable] = {}

    def function(self, name: str, arity: int, write: Callable[..., Any]) -> ir.Function:
        """Define a function on first use: `write(code, *arguments)` returns its result."""
        if name not in self.ir.globals:
            function = ir.Function(self.ir, _signature(arity), name)
            function.attributes.add("noinline")
            function.attributes.add("nounwind")
            code = Code(self, function)
            result = write(code, *code.arguments)
            code.give(0 if result is None else result)
        return self.ir.globals[name]

    def data(self, content: bytes) -> ir.GlobalVariable:
        if content not in self._data:
            kind = ir.ArrayType(ir.IntType(8), len(content))
            variable = ir.GlobalVariable(self.ir, kind, f"data{len(self._data)}")
            variable.initializer = kind(bytearray(content))
            variable.global_constant, variable.linkage, variable.align = True, "private", 64
            self._data[content] = variable
        return self._data[content]


def _signature(arity: int) -> ir.FunctionType:
    return ir.FunctionType(ir.IntType(64), [ir.IntType(64)] * arity)
