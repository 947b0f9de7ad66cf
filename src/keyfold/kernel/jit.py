"""Compile a module for a processor, and call its functions without the GIL."""

import ctypes
import weakref
from collections.abc import Callable
from functools import cache, cached_property
from typing import cast

import llvmlite.binding as llvm

from keyfold.errors import KeyfoldError
from keyfold.frozen import frozen


@frozen
class Processor:
    """A name and features as LLVM spells them. By default, any processor of this machine's kind."""

    name: str = "generic"
    features: str = ""
    triple: str = llvm.get_process_triple()

    @cached_property
    def enabled(self) -> frozenset[str]:
        return frozenset(name[1:] for name in self.features.split(",") if name.startswith("+"))

    def machine(self, *, optimizes: bool = True) -> llvm.TargetMachine:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        target = llvm.Target.from_triple(self.triple)
        return target.create_target_machine(
            self.name, self.features, opt=int(optimizes), reloc="pic", codemodel="small", jit=True
        )


@cache
def host() -> Processor:
    try:
        return Processor(llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten())
    except RuntimeError:  # LLVM cannot list the features on every system.
        return Processor(llvm.get_host_cpu_name())


def parse(source: str, machine: llvm.TargetMachine) -> llvm.ModuleRef:
    module = llvm.parse_assembly(source, llvm.create_context())
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    return module


def optimize(source: str, machine: llvm.TargetMachine) -> llvm.ModuleRef:
    module = parse(source, machine)
    # The code is written in its final shape, so a few passes do what the full pipeline would,
    # in a fraction of its time. NewGVN would gain a little, but is known to miscompile.
    passes = llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.add_instruction_combine_pass()
    passes.add_jump_threading_pass()
    passes.add_simplify_cfg_pass()
    passes.add_loop_rotate_pass()
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(2)))
    return module


class MachineCode:
    def __init__(self, source: str, processor: Processor, *, optimized: bool = True) -> None:
        try:
            llvm.check_jit_execution()
        except OSError as error:
            raise KeyfoldError(
                f"this system does not let keyfold run its kernel: {error}"
            ) from error
        machine = processor.machine(optimizes=optimized)
        module = (optimize if optimized else parse)(source, machine)
        self._engine = llvm.create_mcjit_compiler(module, machine)
        weakref.finalize(self, _dispose, self._engine, module).atexit = False
        self._engine.finalize_object()

    def address(self, name: str) -> int:
        """Give zero if there is no such function."""
        return int(self._engine.get_function_address(name))

    def function(self, name: str, arity: int) -> Callable[..., int]:
        function = word_function(arity)(self.address(name))
        function.owner = self  # Or else the code could be freed while it runs.
        return cast(Callable[..., int], function)


def _dispose(engine: llvm.ExecutionEngine, module: llvm.ModuleRef) -> None:
    """The module holds its context until now. The collector could free that first, and crash."""
    engine.close()


def word_function(arity: int) -> type:
    return ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * arity)
