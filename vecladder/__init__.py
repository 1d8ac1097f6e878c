"""Compare loop and vectorized code: is it still right, how much faster, from what size?"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vecladder.api import Comparison, DiffersWarning, assert_agree, compare

__all__ = ["Comparison", "DiffersWarning", "assert_agree", "compare"]


def __getattr__(name: str) -> Any:
    # Importing the package must not import NumPy: the command line and asv start without it.
    if name in __all__:
        from vecladder import api

        return getattr(api, name)
    raise AttributeError(f"module 'vecladder' has no attribute {name!r}")
