"""The file of `topology.type = graph`."""

import re
from collections.abc import Iterator

from .network import Cable, Network
from .units import LENGTH, RATE, TIME

_PLAIN_ID = re.compile(r"\w[\w.:/+-]{0,99}", re.ASCII)


def _name(name: str | None) -> str:
    return f" name={name}" if name else ""


def statements(network: Network, common_rate: int | None) -> Iterator[str]:
    """With a `common_rate`, rates are left to the study."""
    plain = all(map(_PLAIN_ID.fullmatch, network.routers))
    ids = {key: key if plain else str(number) for number, key in enumerate(network.routers)}
    groups: dict[str | None, int] = {}

    def options(cable: Cable, count: int) -> str:
        words = [
            count > 1 and f"count={count}",
            cable.rate and not common_rate and f"bandwidth={RATE.write(cable.rate)}",
            cable.latency is not None and f"latency={TIME.write(cable.latency)}",
            cable.length is not None and f"length={LENGTH.write(cable.length)}",
            cable.link_class and f"class={cable.link_class}",
        ]
        return "".join(f" {word}" for word in words if word)

    for key, router in network.routers.items():
        group = "" if router.group is None else f" group={groups.setdefault(router.group, len(groups))}"
        yield f"router {ids[key]}{group}{_name(None if router.name == ids[key] else router.name)}\n"
    for key, router in network.routers.items():
        for cable, name, count, _ in router.attachments:
            yield f"endpoint {ids[key]}{options(cable._replace(link_class=None), count)}{_name(name)}\n"
    for (one, other, cable), count in network.links.items():
        yield f"link {ids[one]} {ids[other]}{options(cable, count)}\n"
