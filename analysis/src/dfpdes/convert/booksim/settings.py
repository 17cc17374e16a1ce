"""The statements of a BookSim configuration, over BookSim's defaults."""

import re
from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path

from ...errors import Error
from ..text import Line, lines, quoted

# The defaults of BookSim 2 at commit 28f43299, for the settings that are carried over.
_CARRIED = """
    topology=torus k=8 n=2 c=1 xr=1 yr=1 x=8 y=8 use_noc_latency=1 network_file= routing_function=none
    router=iq credit_delay=0 internal_speedup=1.0 speculative=0 num_vcs=16 vc_buf_size=8 buf_size=-1
    routing_delay=1 vc_alloc_delay=1 sw_alloc_delay=1 st_prepare_delay=0 st_final_delay=1
    vc_allocator=islip sw_allocator=islip alloc_iters=1 priority=none
    classes=1 traffic=uniform perm_seed=0 injection_rate=0.1 injection_rate_uses_flits=0 packet_size=1
    packet_size_rate=1 injection_process=bernoulli burst_alpha=0.5 burst_beta=0.5 burst_r1=-1.0
    sim_type=latency warmup_periods=3 sample_period=1000 max_samples=10 sim_count=1 seed=0
"""
# The others, each with the value that describes dfpdes, under the reason why no other value is carried over.
_NOT_CARRIED = {
    "there is one network": "subnets=1 channel_file=",
    "use a [fault.NAME] section": "link_failures=0 fail_seed=0",
    "a port has one way into the switch and one out": "input_speedup=1 output_speedup=1",
    "a VC is free again once a packet has crossed the switch": "wait_for_tail_credit=0",
    "a packet always holds its path through the switch": "hold_switch_for_packet=1",
    "packets always move by virtual cut-through": "vct=1",
    "the crossbar has no such option": """
        output_delay=0 output_buffer_size=-1 noq=0 spec_check_elig=1 spec_check_cred=1 spec_mask_by_reqs=0
        spec_sw_allocator=prio vc_busy_when_full=0 vc_prioritize_empty=0 vc_priority_donation=0 vc_shuffle_requests=0
        arb_type=round_robin in_ports=5 out_ports=5""",
    "each VC has a buffer of its own": """
        buffer_policy=private private_bufs=-1 private_buf_size=1 private_buf_start_vc=-1 private_buf_end_vc=-1
        max_held_slots=-1 feedback_aging_scale=1 feedback_offset=0""",
    "traffic has one class; see [class.NAME]": "class_priority=0 measure_stats=1",
    "traffic is open-loop, without replies": """
        use_read_write=0 write_fraction=0.5 batch_size=1000 batch_count=1 max_outstanding_requests=0
        read_request_begin_vc=0 read_request_end_vc=5 write_request_begin_vc=2 write_request_end_vc=7
        read_reply_begin_vc=8 read_reply_end_vc=13 write_reply_begin_vc=10 write_reply_end_vc=15
        read_request_subnet=0 read_reply_subnet=0 write_request_subnet=0 write_reply_subnet=0
        read_request_size=1 write_request_size=1 read_reply_size=1 write_reply_size=1""",
    "dfpdes has its own tests of saturation and deadlock": """
        latency_thres=500.0 warmup_thres=0.05 acc_warmup_thres=0.05 stopping_thres=0.05 acc_stopping_thres=0.05
        deadlock_warn_timeout=256""",
    "latency always includes the wait at the source": "include_queuing=1",
    "see [output] for statistics and traces": """
        pair_stats=0 print_activity=0 print_csv_results=0 viewer_trace=0 watch_file= watch_flits= watch_packets=
        watch_transactions= watch_out= stats_out= injected_flits_out= received_flits_out= stored_flits_out=
        sent_flits_out= outstanding_credits_out= ejected_flits_out= active_packets_out= used_credits_out=
        free_credits_out= max_credits_out= sent_packets_out=""",
    "there is no model of power on a chip": """
        sim_power=0 power_output_file=pwr_tmp tech_file= channel_width=128 channel_sweep=0""",
}


def _pairs(text: str) -> dict[str, str]:
    return dict(word.split("=") for word in text.split())


_DEFAULTS = _pairs(" ".join([_CARRIED, *_NOT_CARRIED.values()]))
_REASONS = {key: reason for reason, text in _NOT_CARRIED.items() for key in _pairs(text)}
_STATEMENT = re.compile(r"\s*([A-Za-z_]\w*)\s*=\s*([^\s=;]+(?:(?<=[,{(])\s+[^\s=;]+)*)\s*", re.ASCII)
_NUMBER = re.compile(r"-?([0-9]{1,18}(\.[0-9]{0,30})?|\.[0-9]{1,30})([eE][-+]?[0-9]{1,2})?")
_LONGEST_STATEMENT = 2**16
_MOST_SETTINGS = 10_000


def _is_title(text: str) -> bool:
    """A setting's name with at most one more word is a statement that is unfinished."""
    words = text.lower().split()
    return bool(words) and not re.search("[=;]", text) and not (words[0] in _DEFAULTS and len(words) <= 2)


def _statements(path: Path, titles: list[Line]) -> Iterator[tuple[str, str]]:
    """Each statement, which may span lines, and the place where it starts."""
    pending, place = "", ""
    for line in lines(path):
        text = re.split(r"//|^\s*#", line.text)[0]
        if not place and _is_title(text):
            titles.append(line)
            continue
        for at, part in enumerate(text.split(";")):
            if at and pending:
                yield pending, place
                pending = ""
            if part.strip():
                place = place if pending else f"{path}:{line.number}"
                pending += " " + " ".join(part.split())
            if len(pending) > _LONGEST_STATEMENT:
                raise Error(f"{place}: the statement is longer than the limit of 64 KiB")
    if pending:
        raise Error(f"{place}: {quoted(pending.strip())} does not end with a semicolon")


def items(text: str) -> list[str]:
    """The parts of a list such as {a,{b,c}}, or the text itself if it is not one."""
    return split(text[1:-1]) if text.startswith("{") and text.endswith("}") else [text]


def split(text: str) -> list[str]:
    """At the commas that no brackets enclose."""
    parts, depth, start = [], 0, 0
    for at, character in enumerate(text):
        depth += (character in "{(") - (character in "})")
        if character == "," and not depth:
            parts.append(text[start:at])
            start = at + 1
    return [*parts, text[start:]]


class Settings:
    """Values by key. It remembers which were asked for, so that the others can be named."""

    def __init__(self, path: Path, overrides: Sequence[str]) -> None:
        self.path = path
        self.assignments = 0
        self.titles: list[Line] = []
        self._given: dict[str, tuple[str, str]] = {}  # Value and place.
        self._used: set[str] = set()
        for text, place in _statements(path, self.titles):
            self._assign(text, place)
        if not self._given:
            raise Error(f"{path}: has no statement such as topology = mesh;")
        for text in overrides:
            self._assign(text, "the command line")

    def _assign(self, text: str, place: str) -> None:
        match = _STATEMENT.fullmatch(text)
        if not match:
            raise Error(f"{place}: expected key = value; but found {quoted(text.strip())}")
        if len(self._given) == _MOST_SETTINGS:
            raise Error(f"{place}: there are more settings than the limit of {_MOST_SETTINGS:,}")
        self.assignments += 1
        self._given[match[1].lower()] = "".join(match[2].split()), place

    def is_given(self, key: str) -> bool:
        return key in self._given

    def whole(self, key: str) -> str:
        self._used.add(key)
        return self._given[key][0] if key in self._given else _DEFAULTS[key]

    def text(self, key: str) -> str:
        """The value for the first class of traffic."""
        return items(self.whole(key))[0].lower()

    def shown(self, key: str) -> str:
        value = self.whole(key)
        return f"{key} = {value[:80]}{'...' * (len(value) > 80)}{'' if key in self._given else ' (the default)'}"

    def error(self, key: str, message: str) -> Error:
        return Error(f"{self._given[key][1] if key in self._given else self.path}: {self.shown(key)}: {message}")

    def number(self, key: str, text: str | None = None) -> Fraction:
        """`text` is a part of the value, in place of all of it."""
        text = self.text(key) if text is None else text
        if not _NUMBER.fullmatch(text):
            raise self.error(key, f"expected a number, not {quoted(text)}")
        return Fraction(text)

    def integer(self, key: str, least: int = 0, most: int = 2**31 - 1, text: str | None = None) -> int:
        value = self.number(key, text)
        if value.denominator != 1 or not least <= value <= most:
            raise self.error(key, f"expected a whole number from {least} to {most:,}")
        return int(value)

    def rest(self) -> Iterator[tuple[str, str | None]]:
        """Each given key that nothing asked for, and why it is not carried over; None if dfpdes does as it says."""
        for key in [key for key in self._given if key not in self._used]:
            value, default = self._given[key][0].lower(), _DEFAULTS.get(key)
            if default is None:
                yield key, "BookSim 2 has no such setting"
            elif key not in _REASONS:
                yield key, "it has no effect here"
            else:
                numbers = _NUMBER.fullmatch(value) and _NUMBER.fullmatch(default)
                is_met = Fraction(value) == Fraction(default) if numbers else value == default
                yield key, None if is_met else _REASONS[key]
