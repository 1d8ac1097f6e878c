"""An asv plugin: describe a new machine without a terminal, and without its host name."""

import platform
import re

from asv.machine import Machine, MachineCollection
from asv.util import UserError


def describe(name: str | None = None) -> dict[str, str]:
    """asv's description, named after the processor and free of what an update would change."""
    found = Machine.get_defaults()
    hardware = f"{found['cpu'] or found['arch']} {found['num_cpu']} cpus".lower()
    words = re.findall(r"[a-z0-9]+", re.sub(r"\(\w+\)|@ \S+|\d+-core|processor", "", hardware))
    return {**found, "machine": name or "-".join(words), "os": platform.system(), "ram": ""}


def setup() -> None:
    """asv calls this before every command. A description that the user gave is kept."""
    try:
        MachineCollection.load(Machine.get_unique_machine_name())
    except UserError:
        description = describe()
        MachineCollection.save(description["machine"], description)
        Machine.hardcoded_machine_name = description["machine"]
