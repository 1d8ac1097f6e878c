"""What the user should know of the reference's output, even if every rung gives it."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from vecladder.check.attempt import Attempt
from vecladder.check.gap import scale_of_inputs
from vecladder.check.outputs import Columns, Leaf, Node, Opaque, classes_with_properties, leaves
from vecladder.measure.calls import Call

_DIVERGED = 1e12
_DECLARE_CANONICAL = "declare CHECK_CANONICAL(result, *arguments) to"


def output_arrays(attempt: Attempt) -> list[np.ndarray]:
    return [leaf.values for node in attempt.produced.values() for leaf in leaves(node)]


def why_it_proves_nothing(reference: Attempt) -> str:
    """Why agreeing with this output would prove nothing; "" if it would prove something."""
    for leaf in leaves(reference.outputs["result"]):
        if leaf.values.shape == () and isinstance(part := leaf.values.item(), Opaque):
            return (
                f"the result holds a {part.type_name}, which cannot be compared: "
                f"{_DECLARE_CANONICAL} turn it into data, or to leave it out"
            )
    arrays = [array for array in output_arrays(reference) if array.size]
    floats = [array for array in arrays if array.dtype.kind in "fc"]
    if floats and not any(np.isfinite(array).any() for array in floats):
        return "every float that the reference gives is NaN or infinite"
    if any(a.dtype != object or any(map(_has_a_value, a.flat)) for a in arrays):
        return ""
    return "the reference returns nothing that can be compared, and changes no argument"


def sole_answer(reference: Attempt) -> bool | None:
    """The one value of an output that consists of masks, if they hold no other."""
    arrays = [array for array in output_arrays(reference) if array.size]
    if not arrays or any(array.dtype != bool for array in arrays):
        return None
    values = {bool(extreme) for array in arrays for extreme in (array.min(), array.max())}
    return values.pop() if len(values) == 1 else None


def note_on_the_form(reference: Attempt, rewrite: Attempt) -> str:
    """What Python's == ignores too, but the caller may rely on."""
    ours, theirs = (_keys(each.outputs["result"]) for each in (reference, rewrite))
    if ours and theirs and ours != theirs:
        return f"its keys come in another order than {reference.rung.name}'s"
    if any(array.dtype == bool for array in output_arrays(reference)):
        for pair in reference.pairs_with(rewrite.outputs):
            if (
                pair.got.ndim
                and pair.expected.values.dtype == bool
                and pair.got.dtype.kind in "iuf"
            ):
                return "it gives 0 and 1 for False and True, which as an index pick other elements"
    return ""


def _keys(node: Node) -> list[Any] | None:
    """Those of a dict or a Series, or the names of a table's columns."""
    if isinstance(node, Leaf):
        return node.labels
    return list(node) if type(node) in (dict, Columns) else None


def why_the_classes_leave_doubt(reference: Attempt, rewrite: Attempt) -> str:
    """Objects of two classes may store the same, and compute different properties from it."""
    if not (ours := classes_with_properties(reference.outputs["result"])):
        return ""
    theirs = classes_with_properties(rewrite.outputs["result"])
    if not (ours - theirs and theirs - ours):
        return ""
    return (
        f"{min(ours - theirs)} and {min(theirs - ours)} store the same values, but their "
        f"properties were not compared: {_DECLARE_CANONICAL} read them"
    )


def _has_a_value(item: object) -> bool:
    return item is not None and not isinstance(item, Opaque)


def warning_about(reference: Attempt, agreeing: Iterable[Call]) -> str:
    """Signs of overflow or divergence; "" if there are none."""
    at = "" if reference.case.ladder.single_input else f"at n={reference.case.inputs.n:,} "
    floats = [array for array in output_arrays(reference) if array.dtype.kind in "fc"]
    largest = max(map(_largest_finite, floats), default=0.0)
    if largest > _DIVERGED:
        scale = scale_of_inputs(reference.case.numbers)
        if largest > _DIVERGED * max(1.0, scale) * max(1.0, scale):
            return (
                f"warning: {at}the values reach {largest:.0e} from inputs of about "
                f"{scale:.0e}. The rungs agree, but this looks like overflow or divergence"
            )
    not_finite = sum(array.size - np.count_nonzero(np.isfinite(array)) for array in floats)
    if not_finite and any("overflow" in call.float_errors for call in agreeing):
        return f"warning: {at}the rungs agree on values that overflow or diverge"
    if "overflow" in reference.call.float_errors and not floats:
        return f"warning: {at}the rungs agree, but NumPy reports integer overflow"
    if not_finite and all(np.isfinite(array).all() for array in reference.case.floats):
        return f"{at}every rung gives NaN or infinity in the same {not_finite:,} place(s)"
    return ""


def _largest_finite(array: np.ndarray) -> float:
    real, finite = array.real, np.isfinite(array)
    return float(max(real.max(where=finite, initial=0), -real.min(where=finite, initial=0)))
