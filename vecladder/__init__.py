"""Compare loop and vectorized code: is it still right, how much faster, from what size?"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vecladder.api import Comparison, DiffersWarning, assert_agree, compare
    from vecladder.profiling.api import Explanation, explain

__all__ = ["Comparison", "DiffersWarning", "Explanation", "assert_agree", "compare", "explain"]

_MODULES = {
    **dict.fromkeys(("Comparison", "DiffersWarning", "assert_agree", "compare"), "api"),
    **dict.fromkeys(("Explanation", "explain"), "profiling.api"),
    "load_ipython_extension": "magic",
}


def __getattr__(name: str) -> Any:
    # Importing the package must not import NumPy: the command line and asv start without it.
    if name in _MODULES:
        return getattr(importlib.import_module(f"vecladder.{_MODULES[name]}"), name)
    raise AttributeError(f"module 'vecladder' has no attribute {name!r}")
