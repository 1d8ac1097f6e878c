"""Results as `results.json` holds them: reading every released format, and text fit to save."""

from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import Any

import msgspec

from vecladder.errors import UsageError, encodable
from vecladder.results.model import FORMAT, Results


@dataclass
class _Header:
    format: int


def read_results(path: Path) -> Results:
    """The results in a file of any released format, in today's."""
    try:
        content = path.read_bytes()
        written_in = msgspec.json.decode(content, type=_Header).format
        if written_in <= FORMAT:
            stored = msgspec.json.decode(content)
            return msgspec.convert(
                _from_format_1(stored) if written_in == 1 else stored, Results, str_keys=True
            )
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise UsageError(f"{path} is damaged, or is not a results file: {error}") from None
    raise UsageError(
        f"{path} is in results format {written_in}, newer than the {FORMAT} that this "
        "vecladder reads: upgrade vecladder"
    )


def _from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    """It may have been checked under any tolerance. Every other new field is empty by default."""
    ladders = msgspec.convert(stored.get("ladders", []), list[dict[str, Any]])
    return stored | {
        "format": FORMAT,
        "ladders": [{"tolerance": "not recorded"} | ladder for ladder in ladders],
    }


def make_encodable(value: Any) -> Any:
    """`value` with all its text fit for UTF-8. Lists and dataclasses are changed in place."""
    if isinstance(value, str):
        return encodable(value)
    if isinstance(value, dict):
        return {make_encodable(key): make_encodable(item) for key, item in value.items()}
    if isinstance(value, list) and value and not isinstance(value[0], float):
        value[:] = map(make_encodable, value)
    elif is_dataclass(value):
        vars(value).update(make_encodable(vars(value)))
    return value
