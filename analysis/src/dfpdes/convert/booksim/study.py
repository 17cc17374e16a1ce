"""The study that a BookSim configuration is becoming."""

from pathlib import Path

from ...errors import Error
from ..conversion import Conversion, listed
from ..units import RATE, SIZE, TIME
from .settings import Settings


class Study:
    """`cycle` is in picoseconds, and `flit` in bytes."""

    def __init__(self, settings: Settings, conversion: Conversion, output: Path, cycle: int, flit: int) -> None:
        self.settings, self.conversion, self.output, self.cycle, self.flit = settings, conversion, output, cycle, flit
        rate = round(8 * flit * 10**12 / cycle) if cycle else 0
        if not RATE.least <= rate <= RATE.most:
            raise Error(f"--flit-size over --cycle is not from {RATE.write(RATE.least)} to {RATE.write(RATE.most)}")
        conversion.assumed.append(
            f"A cycle is {TIME.write(cycle)} and a flit {SIZE.write(flit)}, so links carry {RATE.write(rate)}; "
            "--cycle and --flit-size change that."
        )
        self.set("topology")
        self.set("link", bandwidth=RATE.write(rate))

    def set(self, section: str, **values: object) -> None:
        self.conversion.config.setdefault(section, {}).update(values)

    def time(self, cycles: float, key: str, most: int = TIME.most) -> str:
        """`key` is to blame if that is too long."""
        if cycles * self.cycle > most:
            raise self.settings.error(key, f"that makes a time longer than the limit of {most // 10**12:,} s")
        return TIME.write(round(cycles * self.cycle))

    def drop(self, key: str, reason: str) -> None:
        self.conversion.not_carried_over.append(f"{self.settings.shown(key)}: {reason}.")

    def name_the_rest(self) -> None:
        by_reason: dict[str | None, list[str]] = {}
        for key, reason in self.settings.rest():
            by_reason.setdefault(reason, []).append(self.settings.shown(key))
        for reason, given in by_reason.items():
            if reason:
                self.conversion.not_carried_over.append(f"{listed(given, len(given))}: {reason}.")
            else:
                self.conversion.found.append(f"These need no key: {listed(given, len(given))}.")
