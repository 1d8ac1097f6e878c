"""What the reference and a rung gave on a varied input, in a few words."""

from typing import Any

from vecladder.check.attempt import Attempt
from vecladder.check.outputs import Leaf, Node, leaves
from vecladder.check.remarks import output_arrays
from vecladder.results.model import Difference, Failure

_VALUES_SHOWN = 12


def with_both_results(
    kind: str, source: str, reference: Attempt, rewrite: Attempt, failure: Failure
) -> Difference:
    expected, got = _shown(reference), _shown(rewrite)
    if not expected or not got or expected == got:
        expected, got = f"{failure.expected} at {failure.where}", failure.got
    return Difference(kind, source, reference.rung.name, expected, got, failure.cause)


def without_a_result(kind: str, source: str, reference: Attempt, how: str) -> Difference:
    expected = _shown(reference) or _described(reference)
    return Difference(kind, source, reference.rung.name, expected, f"no result: it {how}")


def _shown(attempt: Attempt) -> str:
    """The whole result; "" if it is long, or is left in the arguments."""
    result = attempt.outputs["result"]
    if attempt.changed or sum(leaf.values.size for leaf in leaves(result)) > _VALUES_SHOWN:
        return ""
    return f"{_as_lists(result)!r:.400}"


def _described(attempt: Attempt) -> str:
    if attempt.changed:
        return f"its result, in {' and '.join(attempt.changed)}"
    return f"{sum(array.size for array in output_arrays(attempt)):,} values"


def _as_lists(node: Node) -> Any:
    if isinstance(node, Leaf):
        values = (
            node.values.astype(str).astype(float) if node.values.dtype.kind == "f" else node.values
        )
        return (
            dict(zip(node.labels, values.tolist(), strict=True)) if node.labels else values.tolist()
        )
    if isinstance(node, dict):
        return {key: _as_lists(child) for key, child in node.items()}
    return [_as_lists(child) for child in node]
