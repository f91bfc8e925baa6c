"""Decorators that compile the inner loops. Only this module uses private parts of Numba."""

import hashlib
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast, get_args

import numba
import numpy as np
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.extending import register_jitable

log = logging.getLogger(__name__)

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"_nrt": True, "forceinline": False, "no_cfunc_wrapper": True}
_OPTIONS["error_model"] = "numpy"  # no division is checked for zero
_INLINE_OPTIONS = {"_nrt": False, "forceinline": True}


class _LinkedLibrary(JITCodeLibrary):
    """A helper's code, which is optimised and emitted once, as a part of each kernel that calls it.

    By default Numba does both for each helper too, along with all the helpers that it calls.
    """

    def _optimize_final_module(self) -> None:
        """Do nothing: the calling kernel is optimised with this code in it."""

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True


class _HelperCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _LinkedLibrary(self.state.targetctx.codegen(), function.__qualname__)
        self.state.flags.no_compile = True
        result = super().compile_extra(function)
        handle = [].clear  # Numba looks code up by a built-in function, which is never called here
        self.state.targetctx.insert_user_function(handle, result.fndesc, [result.library])
        return result._replace(entry_point=handle)


_HELPER_OPTIONS = _OPTIONS | {"pipeline_class": _HelperCompiler}


@cache
def _fingerprint() -> str:
    """Return a short hash of all the package's files that hold kernels."""
    sources = map(Path.read_bytes, sorted(Path(__file__).parents[1].rglob("[a-z]*.py")))
    return hashlib.sha256(b"".join(text for text in sources if b"@kernel" in text)).hexdigest()[:8]


class _CompileNotice(event.Listener):
    """Warns once that kernels are being compiled. Loading them from the cache is silent."""

    warned = False

    def on_start(self, started: Any) -> None:
        name = started.data["dispatcher"].py_func.__qualname__
        if not self.warned and name.endswith(_fingerprint()):
            self.warned = True
            log.warning(
                "Compiling SELOR's inner loops for this machine, which can take half a minute. "
                "Later runs reuse them."
            )

    def on_end(self, ended: Any) -> None:
        """Do nothing. Numba requires a listener to have this method."""


event.register("numba:compile", _CompileNotice())


class _OptionalCache(FunctionCache):
    """A cache that cannot be written, as on a full disk, costs the next process its compiling."""

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)


def kernel(function: Function) -> Function:
    """Compile on first use, and cache the result beside the source or in the user's cache."""
    # Compiled code includes that of the kernels it calls, but Numba watches only its own file.
    # Cache files are named after the function, so the hash invalidates all when any kernel changes.
    function.__qualname__ += f"_{_fingerprint()}"
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # no folder is writable
        compiled._cache = _OptionalCache(function)
    return cast(Function, compiled)


def kernel_helper(function: Function) -> Function:
    """Mark a function that only kernels call. It is compiled with them, with no Python wrapper."""
    return cast(Function, register_jitable(**_HELPER_OPTIONS)(function))


def kernel_part(function: Function) -> Function:
    """Mark a helper for inner loops, which allocates no array and returns scalars or nothing.

    It is inlined into its callers and skips reference counting on its array arguments, which
    would take a fifth of the search's time. An array that it returned would be freed twice.
    """
    returned = function.__annotations__["return"]
    if not set(get_args(returned) or [returned]) <= {None, bool, int, float, np.int64}:
        raise TypeError(f"{function.__name__} returns {returned}. Make it a kernel.")
    return cast(Function, register_jitable(**_HELPER_OPTIONS | _INLINE_OPTIONS)(function))
