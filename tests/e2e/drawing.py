"""Draws whole studies at random from every element of the registry.

ELEMENTS gives keys, each with a list of values or a function of the Draw. An element that is not there is drawn with
its defaults, wherever the program takes it. It needs an entry only if it has required keys, or is a topology that by
default is large or has fewer than LEAST_ENDPOINTS.
"""

import functools
import itertools
import json
import random
import re

from harness import PROGRAM, ROOT, Simulator
from replaying import execution, goal, matrix

LEAST_ENDPOINTS = 16
SIZES = ["0B", "8B", "64B", "200B", "1KiB"]
ROUNDS = {"iterations": [1, 2, 3], "compute": ["0ns", "0ns", "37ns"]}
AWARE = ["global_first", "local_first", "two_tier"]
SIZED = ROUNDS | {"size": SIZES}
DETOURS = {"via": ["group", "router"], "bias": ["0packets", "2packets", "-1packets"], "detour_candidates": [1, 2]}
UGAL = DETOURS | {"weights": ["hops", "fixed"], "in_flight": ["count", "ignore", "history", "credits"]}
CLOS = {"parallel_links": [1, 2], "rails": [1, 1, 2]}
# Features that are no elements, and get a study of their own all the same.
AWARE_ROUTING, MESSAGE_CLASSES = ("job.NAME.routing_mode", "application_aware"), ("class.NAME.messages", "any")
POLICIES = ["rrg", "crg", "nrg", "mm"]
CLOS_ROUTINGS = {
    **dict.fromkeys(
        ["ecmp", "weighted_ecmp"],
        {
            "hash_seed": ["per_switch", "shared"],
            "queue_pairs": [1, 3],
            "hash_method": ["threshold", "modulo", "highest_random_weight"],
            "tracked_flows": ["none", 5],
        },
    ),
    "dmodk": {},
    "spray": {"weighted": ["false", "true"]},
    "flowlet": {"flowlet_gap": ["5ns", "200ns"], "flowlet_table": [3, 64]},
    "adaptive": {"flowlet_gap": ["none", "20ns"], "in_flight": ["count", "ignore"]},
}


def relay(draw):
    """Each rank computes, sends to the next and receives from any."""
    step = "c: calc {}; s: send {}b to {} tag 3; s requires c; recv 1b from -1 tag 3"
    blocks = (step.format(draw.randint(0, 300), draw.randint(1, 900), (i + 1) % draw.nodes) for i in range(draw.nodes))
    return draw.file(goal(*blocks))


def overlapped(draw):
    """Each rank computes during an allreduce, and then sends to the next."""
    step = "1 gpu {}ns; 2 allreduce 300B group 0; 3 send 200B to {} after 1; 4 recv 200B from {}"
    ranks = range(draw.nodes)
    blocks = (step.format(draw.randint(0, 300), (i + 1) % draw.nodes, (i - 1) % draw.nodes) for i in ranks)
    return draw.file(execution([ranks], *blocks))


def chain(draw):
    """The first flow starts the second."""
    flows = ["0->1 id 1 start 0 size 700 send_done_trigger 1", f"1->0 id 2 trigger 1 size {draw.randint(1, 900)}"]
    return draw.file(matrix(draw.nodes, *flows, "trigger id 1 oneshot"))


def endpoints(draw, separator=", "):
    return separator.join(map(str, draw.sample(range(LEAST_ENDPOINTS), draw.nodes)))


ELEMENTS = {
    "topology.type": {
        "dragonfly": {
            "endpoints_per_router": [2, 3],
            "routers_per_group": [3, 4],
            "global_links_per_router": [2, 3],
            "groups": [3, 4, 7],
            "arrangement": ["absolute", "relative", "circulant", "palmtree"],
        },
        "dragonfly_plus": {
            "endpoints_per_leaf": [3, 4],
            "leaves_per_group": [2, 3],
            "spines_per_group": [2, 3],
            "global_links_per_spine": [3, 4],
            "groups": [3, 4, 7],
            "arrangement": ["absolute", "palmtree"],
        },
        "percs": {
            "endpoints_per_router": [2],
            "routers_per_drawer": [2, 3],
            "drawers_per_group": [2],
            "global_links_per_router": [1, 2],
            "groups": [3, 5],
        },
        **dict.fromkeys(
            ["torus", "mesh"],
            {"dimensions": ["4x3x2", "6x2x2", "3x4x2"], "endpoints_per_router": [2], "routers_per_group": [4, 6]},
        ),
        "graph": {"file": [ROOT / "tests/e2e/configs/mixed.graph"]},
        "slim_fly": {"q": [3, 4], "endpoints_per_router": [2]},
        "hyperx": {"dimensions": ["4x4", "3x3x2"], "endpoints_per_router": [2], "parallel_links": [1, 2]},
        "jellyfish": {"routers": [9, 12], "links_per_router": [4, 5], "endpoints_per_router": [3], "seed": range(9)},
        "vl2": {"aggregation_radix": [4, 6], "intermediate_radix": [4, 6], "endpoints_per_leaf": [5]},
        "jupiter": {"blocks": [3, 4], "leaves_per_block": [2], "endpoints_per_leaf": [4], "middle_blocks": [2, 3]},
        "cray_xc": {
            "groups": [2, 3, 4],
            "chassis_per_group": [1, 2],
            "routers_per_chassis": [2, 3],
            "blue_ports_per_router": [2, 3],
            "links_per_cable": [1],
            "black_links_per_peer": [1, 3],
            "ports_per_nic": [1, 2, 4],
        },
        "leaf_spine": CLOS | {"leaves": [4, 6], "spines": [1, 2, 3], "endpoints_per_leaf": [4, 5]},
        "fat_tree": CLOS
        | {"pods": [2, 3], "leaves_per_pod": [2, 4], "spines_per_pod": [1, 2], "cores": [2, 4]}
        | {"endpoints_per_leaf": [4], "core_parallel_links": [1, 2]},
    },
    "router.model": {
        "ideal": {"output_buffer": ["0packets", "0packets", "2packets"]},
        "crossbar": {
            "output_buffer": ["0packets", "2packets"],
            "speedup": [1, 2],
            "arbitration": ["round-robin", "oldest"],
            "queues": ["fifo", "voq"],
            "vc_allocation": ["combined", "separate"],
        },
        "shared_buffer": {
            "shared_buffer": ["1KiB", "8KiB", "16MiB"],
            "pause_threshold": ["none", "0B", "500B"],
            "ecn_min": ["0B", "200B"],
            "ecn_max": ["200B", "2KiB"],
        },
    },
    "nic.model": {"plain": {"header_size": ["0B", "13B"]}, "aries": {"outstanding_packets": [1, 5, 1024]}},
    "routing.algorithm": {
        "minimal": {},
        "dimension_order": {},
        "valiant": {"via": ["group", "router"]},
        **dict.fromkeys(["ugal-l", "ugal-g", "ugal-l-vc", "ugal-l-vch", "ugal-l-cr"], UGAL),
        "ugal": {"bias": ["5packets"], "adjust_bias": ["true"], "bias_interval": ["50ns"]},
        "par": DETOURS,
        "piggyback": UGAL | {"saturation_threshold": ["0packets", "5packets"], "minimal_vcs": ["last", "first"]},
        "tpr": UGAL | {"bias": ["0packets", "8packets"], "pattern_window": ["auto", "10ns"]},
        "ugal-custom": UGAL | {"detour_hops": [2, 4], "detour_queue": ["own", "mean"]},
        "ugal-switch": UGAL | {"switch_interval": ["auto", "5ns"], "switch_above": ["90%", "70%"]},
        "ugal-shortest": UGAL | {"via": ["group"]},
        "amlr": {"queue_threshold": ["auto", "0packets"]},
        "fpar": {"threshold": ["10%", "50%"], "in_flight": ["count", "ignore"]},
        **dict.fromkeys(["olm", "par-6-2", "rlm"], {"bias": ["0packets", "5packets"], "global_policy": POLICIES}),
        "ofar": {"transit_first": ["true", "false"], "ordinary_vcs": [1, 3], "throttle": ["none", "bcm", "ecm"]},
        "res": {"reservation_threshold": [0, "auto"], "in_flight": ["count", "history"]},
        "rdal": {"bias": ["0packets", "30packets"]},
        "acor": {"level_by": ["packet", "router"]},
        "boomgate": {"global_policy": POLICIES},
        "d3r": {"local_vc": ["false", "true"]},
        "hypercube": {},
        "q-adaptive": {"epsilon": [0.001, 0.2]},
        "aries": {"mode": ["adaptive_0", "adaptive_1", "adaptive_3", "min_hash", "nmin_hash", "in_order"]},
        "percs": {"mode": ["direct", "striped", "indirect_random", "indirect_rotating", "indirect_fixed"]},
        **CLOS_ROUTINGS,
        **{name: {"trees": ["auto", 1]} for name in ["minhop", "updown", "dfsssp"]},
        "ksp": {"paths": [2, 8], "split": ["flow", "packet"]},
        "sdn": {"large_flow": ["1%", "10%"], "delay": ["0us", "300ns"], "split": ["flow", "packet"]},
        "traffic-engineering": {"spread": [0, 0.5], "split": ["flow", "packet"]},
        "source": {"header_size": ["0B"]},
    },
    "traffic.pattern": {
        **{name: {} for name in ["uniform", "adversarial_consecutive", "permutation", "bit_complement", "transpose"]},
        **{name: {"shift": [1, -1]} for name in ["adversarial", "adversarial_local", "shift"]},
        **{name: {} for name in ["bit_reversal", "shuffle", "tornado", "neighbour"]},
        "hot_spot": {"targets": [1, 3]},
        "incast": {"senders": [3, "all"]},
    },
    "job.NAME.workload": {
        "goal": {"file": relay},
        "execution_trace": {"file": overlapped},
        "training": {"layers": [1, 2], "hidden_size": [4], "vocabulary": [0, 8], "zero_stage": [0, 1, 3]},
        "flows": {"file": chain, "send_done": ["acknowledged", "sent"]},
        **dict.fromkeys(["pingpong", "get", "bisection", "random_ring", "incast", "halo"], SIZED),
        "stream": SIZED | {"window": [1, 3], "direction": ["one_way", "both_ways"]},
        "pair_matrix": {"size": ["8B", "700B"], "window": [1, 3], "pings": [1, 2], "interferer": ["none", "1 0"]},
        "barrier": ROUNDS | {"algorithm": ["dissemination", "binomial", "offload", "shared_memory"]},
        "broadcast": SIZED | {"algorithm": ["binomial", "scatter_allgather", "node_aware", "forest", "auto", *AWARE]},
        "reduce": SIZED | {"algorithm": ["binomial", "linear", "two_tier", "auto"], "root": [0, 1]},
        **dict.fromkeys(["scatter", "gather"], SIZED | {"algorithm": ["linear", "auto", *AWARE], "root": [0, 1]}),
        "allgather": SIZED | {"algorithm": ["ring", "bruck", "gather_broadcast", "topology_ring", "two_tier", "auto"]},
        "reduce_scatter": SIZED | {"algorithm": ["ring", "pairwise", "recursive_halving", "two_tier"]},
        "alltoall": SIZED
        | {"algorithm": ["pairwise", "bruck", "linear", "auto"], "communicators": [1, "ranks_per_node"]},
        "allreduce": ROUNDS
        | {
            "algorithm": [
                "recursive_doubling",
                "ring",
                "rabenseifner",
                "hierarchical",
                "smp",
                "offload",
                "multi_leader",
                "paard",
                "auto",
            ]
        },
        "sequence": ROUNDS
        | {"steps": ["allreduce size=8B, compute 20ns, alltoall size=300B", "halo size=99B, barrier"]},
        "flow_sizes": {"sizes": ["1 0, 300 0.9, 3000 1"], "load": [0.02], "pattern": ["uniform", "permutation"]},
        "synthetic": {"size": SIZES[1:4], "load": [0.02], "pattern": ["uniform", "permutation", "incast"]},
    },
    "job.NAME.placement": {
        **{
            name: {}
            for name in ["contiguous", "random", "random_router", "random_group", "round_robin", "level_spread"]
        },
        "list": {"endpoints": endpoints},
        "file": {"allocation_file": lambda draw: draw.file(endpoints(draw, " ")), "allocation_entry": [1]},
    },
    "mpi.library": {"nccl": {}, "mpich": {}, "cray_mpich": {"shared_memory_size": ["0B", "256B"]}, "none": {}},
    "arbitration.policy": {"priority": {}, "weighted": {}, "bounded_priority": {"window": ["0B", "300B", "64KiB"]}},
    "congestion.control": {
        "none": {},
        "share": {"initial_window": [0.1, 1]},
        "meter": {"target_delay": ["auto", "50ns"]},
        "dcqcn": {"cut_interval": ["0ns", "200ns"], "increase_interval": ["100ns"], "increase_size": ["1KiB", "10MB"]},
        "nscc": {"max_window": ["auto", "300B"], "target_delay": ["auto", "20ns"]},
        "timely": {"round_trip": ["auto", "300ns"], "least_rate": ["1GB/s"]},
        "swift": {"max_window": ["auto", "300B"], "target_range": ["auto", "0ns"]},
        "throttle": {"port_buffer": ["auto", "400B"], "rate_window": ["20ns", "10us"], "least_rate": ["5%", "30%"]},
        "plb": {
            "repath_rounds": [1, 3],
            "round": ["30ns"],
            "rate_control": ["false", "true"],
            "increase_interval": ["100ns"],
        },
    },
    "transport.load_balancing": {
        "single": {},
        **{name: {"labels": [2, 6, 64]} for name in ["oblivious", "bitmap"]},
        "reps": {"recycled_labels": [1, 8], "freeze_time": ["100ns", "10ms"]},
        "mrc": {"labels": [2, 128], "probe_interval": ["auto", "50ns"]},
        "prr": {},
        "dqplb": {"queue_pairs": [1, 3, 16], "segment_size": ["100B", "512KiB"], "segment_limit": [1, 128]},
    },
    "partition.method": {
        **{name: {} for name in ["metis", "block", "round_robin"]},
        "file": {"file": lambda draw: draw.file(draw.partition_file)},
    },
}
MULTIPATH = [name for name in CLOS_ROUTINGS if name != "dmodk"]
NOT_ON_A_DRAGONFLY = "aries", "dimension_order", "dmodk", "percs", "fpar", "minhop"
ROUTINGS_ON = {
    "dragonfly": [name for name in ELEMENTS["routing.algorithm"] if name not in NOT_ON_A_DRAGONFLY],
    "percs": ["percs", "percs", "percs", "minimal", "valiant", "ugal", "par", "piggyback", "olm", "q-adaptive", "ecmp"],
    "dragonfly_plus": ["minimal", "valiant", "ugal", "ugal-g", "ugal-l-cr", "par", "piggyback", "fpar", *MULTIPATH],
    **dict.fromkeys(["torus", "mesh"], ["dimension_order", "dimension_order", "valiant", "ugal", *MULTIPATH]),
    "graph": ["minimal", "valiant", "ugal", "ugal-g", "updown", "dfsssp", "ksp", *MULTIPATH],
    "slim_fly": ["minimal", "valiant", "ugal", "ugal-g", *MULTIPATH],
    "jellyfish": ["minimal", "valiant", "ugal", *MULTIPATH],
    "vl2": ["vl2", "vl2", "minimal", *MULTIPATH],
    "jupiter": ["minimal", "valiant", "ugal", "ugal-g", "par", *MULTIPATH],
    "hyperx": ["dimension_order", "valiant", "ugal", "ugal-g", *MULTIPATH],
    "cray_xc": ["aries", "aries", "minimal", "valiant", "ugal", "ugal-g", *MULTIPATH],
    **dict.fromkeys(["leaf_spine", "fat_tree"], ["minimal", "ugal-g", "minhop", "dfsssp", *CLOS_ROUTINGS]),
}


@functools.cache
def names_by_slot():
    """As the program lists them."""
    said = Simulator(ROOT).call("list").stdout if PROGRAM.is_file() else ""
    slots = re.findall(r"^(\S+\.\w+)(?: \(default: .*\))?:\n((?:  .*\n)+)", said, re.M)
    return {slot: re.findall(r"^  (\S+)", lines, re.M) for slot, lines in slots}


def every_element():
    return [(slot, name) for slot, names in names_by_slot().items() for name in names]


@functools.cache
def facts(*keys):
    """What `check` says of the defaults with these keys, or None if it refuses them."""
    done = Simulator(ROOT).call("check", "/dev/null", *keys, "--json", status=None)
    return None if done.returncode == 2 else json.loads(done.stdout)


def facts_on(topology, *keys):
    """The same on one network of that type."""
    shape = (f"topology.{key}={values[0]}" for key, values in ELEMENTS["topology.type"].get(topology, {}).items())
    return facts(f"topology.type={topology}", *shape, *keys)


def needs_acks(*keys):
    return not facts_on("leaf_spine", "routing.algorithm=ecmp", "transport.reliability=assumed", *keys)


def link_classes(topology):
    known = facts_on(topology)
    assert known and known["endpoints"] >= LEAST_ENDPOINTS, f"{topology} needs keys in drawing.ELEMENTS"
    return list(known["links_by_class"])


def routings_on(topology):
    is_new = topology not in ROUTINGS_ON
    unasked = [
        name
        for name in names_by_slot()["routing.algorithm"]
        if is_new or not any(name in known for known in ROUTINGS_ON.values())
    ]
    return ROUTINGS_ON.get(topology, []) + [name for name in unasked if facts_on(topology, f"routing.algorithm={name}")]


class Draw(random.Random):
    """One study. `partition` stands apart from `sections`, since it may suit only `ranks` ranks."""

    def __init__(self, seed):
        super().__init__(seed)
        self.sections, self.files, self.elements, self.finite_jobs = {}, {}, set(), []
        self.ranks, self.nodes = self.randint(2, 3), 0
        self.draw_network()
        classes = self.draw_classes() if self.random() < 0.5 else []
        jobs = self.choice([0, 1, 2, 3])
        for name in "abc"[:jobs]:
            self.draw_job(name, classes)
        if jobs:
            self.draw_nodes()
        if jobs or self.random() < 0.5:
            self.sections["congestion"] = self.element("congestion.control", self.controls())
        self.sections["transport"] = self.element("transport.load_balancing", self.balancers())
        self.sections["transport"] |= self.keys(injection_queue=[1, 3, 64], retransmit_timeout=["auto", "300ns"])
        if not jobs or self.random() < 0.4:
            self.draw_traffic(loads=[0.02, 0.1] if jobs else [0.05, 0.3, 0.5])
        if self.random() < 0.5:
            self.draw_faults()
        self.draw_reliability()
        self.sections["run"] = self.keys(warmup=["0ns", "50001ps"], measure=["400ns"], drain=["10ms"], seed=range(99))
        self.sections["output"] = self.keys(trace_packets=[1, 0.1], sample_interval=["70001ps", "1us"])
        self.partition = [f"partition.{key}={value}" for key, value in self.element("partition.method").items()]
        if self.random() < 0.2 and "open_loop" not in self.sections["transport"]:
            self.sections["transport"]["lookup_delay"] = "150ns"
        for keys in self.sections.values():
            if keys.get("algorithm") == "sdn":
                keys |= self.keys(interval=["none", "100ns", "170ns"])

    def keys(self, **options):
        return {key: values(self) if callable(values) else self.choice(values) for key, values in options.items()}

    def element(self, slot, among=None):
        name = self.choice(among or names_by_slot()[slot])
        self.elements.add((slot, name))
        return {slot.rpartition(".")[2]: name} | self.keys(**ELEMENTS[slot].get(name, {}))

    def file(self, text):
        name = f"input{len(self.files)}.txt"
        self.files[name] = text
        return name

    def partition_file(self):
        units = facts(*(f"topology.{key}={value}" for key, value in self.sections["topology"].items()))["units"]
        return "".join(f"{unit % self.ranks}\n" for unit in range(units))

    def routing(self):
        unfit = {"olm"} if "pfc" in self.flow_controls() else set()  # Under which it can deadlock.
        links = [keys for name, keys in self.sections.items() if name.startswith("link.")]
        if self.flow_controls() != {"credits"}:
            unfit |= {"ofar", "res", "rdal"}
        router = self.sections["router"]
        if router["model"] == "shared_buffer" or router.get("queues") == "voq":
            unfit.add("ofar")
        if any(keys["buffer"] == "1packets" for keys in links):
            unfit.add("ofar")
        fitting = [name for name in routings_on(self.sections["topology"]["type"]) if name not in unfit]
        shape = [f"topology.{key}={value}" for key, value in self.sections["topology"].items()]
        if "two-colour" in fitting and not facts(*shape, "routing.algorithm=two-colour"):
            fitting.remove("two-colour")
        return self.element("routing.algorithm", fitting)

    def labels(self):
        """Whether every routing hashes them."""
        routings = (keys for keys in self.sections.values() if "workload" not in keys)
        return all(keys.get("algorithm", "ecmp").endswith("ecmp") for keys in routings)

    def controls(self):
        """Those that need labels are refused under the default routing."""
        names = names_by_slot()["congestion.control"]
        names = [name for name in names if self.may_acknowledge() or not needs_acks(f"congestion.control={name}")]
        return [name for name in names if self.labels() or facts_on("dragonfly", f"congestion.control={name}")]

    def balancers(self):
        names = names_by_slot()["transport.load_balancing"] if self.labels() else ["single"]
        return [name for name in names if self.may_acknowledge() or not needs_acks(f"transport.load_balancing={name}")]

    def may_acknowledge(self):
        keys = (keys for name, keys in self.sections.items() if name == "routing" or name.startswith("class."))
        routings = [f"routing.algorithm={own['algorithm']}" for own in keys if "algorithm" in own]
        topology = self.sections["topology"]["type"]
        return self.sections["nic"]["model"] == "plain" and all(
            facts_on(topology, routing, "transport.reliability=go_back_n") for routing in routings
        )

    def acknowledges(self):
        return self.sections["transport"].get("reliability", "auto") != "auto"

    def draw_reliability(self):
        transport, control = self.sections["transport"], self.sections.get("congestion", {}).get("control", "none")
        must = needs_acks(f"congestion.control={control}", f"transport.load_balancing={transport['load_balancing']}")
        if not must and not (self.random() < 0.2 and self.may_acknowledge()):
            return
        transport |= self.keys(reliability=["go_back_n", "selective_repeat"], reorder_window=["auto", "auto", 3])
        if transport["load_balancing"] == "dqplb":
            transport |= {"reliability": "selective_repeat", "reorder_window": "auto"}
        if "faults" in self.sections:
            transport["open_loop"] = "false"  # Or no packet could be given up.
        for name, keys in self.sections.items():
            if name.startswith("link.") and keys["flow_control"] == "lossy":
                keys["flow_control"] = self.choice(["lossy", "trim"])

    def flow_controls(self):
        usual = "pfc" if self.sections["router"]["model"] == "shared_buffer" else "credits"
        links = (keys for name, keys in self.sections.items() if name.startswith("link."))
        return {keys["flow_control"].replace("auto", usual) for keys in links}

    def draw_network(self):
        self.sections["topology"] = self.element("topology.type")
        flow_controls = self.choice([["auto"]] * 4 + [["pfc"], ["lossy"], ["credits", "pfc", "lossy"]])
        for name in link_classes(self.sections["topology"]["type"]):
            self.sections[f"link.{name}"] = self.keys(
                bandwidth=["5GB/s", "7GB/s", "23GB/s"],
                latency=["1ns", "10ns", "33333ps"],
                buffer=["1packets", "2packets", "16packets", "auto"],
                flow_control=flow_controls,
            )
        self.sections["router"] = self.element("router.model") | self.keys(delay=["1ns", "7001ps"])
        self.sections["routing"] = self.routing()
        delays = dict.fromkeys(["send_overhead", "receive_overhead", "host_latency", "read_latency"], ["0ns", "17ns"])
        self.sections["nic"] = self.element("nic.model") | self.keys(
            rendezvous_size=["none", "64B"], inline_size=["unlimited", "50B"], **delays
        )

    def draw_classes(self):
        self.sections["arbitration"] = self.element("arbitration.policy")
        key = "weight" if self.sections["arbitration"]["policy"] == "weighted" else "priority"
        self.sections["class.second"] = {key: self.randint(1, 4)} | (self.routing() if self.random() < 0.5 else {})
        if self.random() < 0.5:
            self.sections["class.second"]["messages"] = self.choice(["small", "large", "collective", "point_to_point"])
            self.sections["arbitration"]["small_size"] = "64B"
        return ["default", "second"]

    def draw_nodes(self):
        rates = ["copy_rate", "reduce_rate", "uncached_rate", "rank_bandwidth", "socket_bandwidth"]
        self.sections["mpi"] = self.element("mpi.library")
        self.sections["node"] = self.keys(**dict.fromkeys(rates, ["unlimited", "3GB/s"]))
        self.sections["node"] |= self.keys(sockets=[1, 2], cache_size=["0B", "1KiB"], single_copy_size=["none", "64B"])
        self.sections["node.slow"] = {"nodes": "0-15/3", "message_overhead": "13ns", "compute_factor": 1.5}

    def draw_job(self, name, classes):
        self.nodes = self.choice([2, 4, 4, 5])
        job = self.element("job.NAME.workload")
        if (
            job["workload"] in ("pingpong", "get", "stream", "bisection")
            or job["workload"] not in ELEMENTS["job.NAME.workload"]
        ):
            self.nodes -= self.nodes % 2
        job |= self.element("job.NAME.placement") | self.keys(start=["0ns", "0ns", "123ns"], transport=["mpi", "put"])
        if "file" not in job:
            job |= self.keys(nodes=[self.nodes], ranks_per_node=[1, 1, 2])
        if classes:
            job["class"] = self.choice(classes)
        routings = [keys for section, keys in self.sections.items() if section == "routing" or section[:6] == "class."]
        if self.sections["nic"]["model"] == "aries" and all(
            keys.get("algorithm", "aries") == "aries" for keys in routings
        ):
            job |= self.keys(routing_mode=["auto", "application_aware", "application_aware"])
        if job.get("routing_mode") == "application_aware":
            self.elements.add(AWARE_ROUTING)
            if job.get("size") in SIZES[3:] and job["workload"] != "synthetic":
                job["size"] = "5KiB"  # Enough for a decision.
        if job.get("class") == "default" and "messages" in self.sections["class.second"]:
            self.elements.add(MESSAGE_CLASSES)
        if job["workload"] not in ("synthetic", "flow_sizes"):
            if self.finite_jobs and self.random() < 0.2:
                job["repeat"] = "true"
            else:
                self.finite_jobs.append(name)
        self.sections[f"job.{name}"] = job

    def draw_traffic(self, loads):
        """It stops, so that the network can drain."""
        arrivals = ["bernoulli", "periodic", "on_off"]
        self.sections["traffic"] = self.element("traffic.pattern") | self.keys(load=loads, arrivals=arrivals)
        if self.random() < 0.3:
            self.sections["traffic.more"] = self.element("traffic.pattern") | {"share": 0.3}
        if self.random() < 0.3:
            self.sections["phase.next"] = self.element("traffic.pattern") | {"start": "200ns"}
        self.sections["phase.stop"] = {"start": "400ns", "load": 0}

    def draw_faults(self):
        for section in ["faults", "fault.more"][: self.randint(1, 2)]:
            self.sections[section] = {self.choice(["global_links", "local_links", "host_links", "routers"]): 0.15}
            self.sections[section] |= self.keys(
                at=["0ns", "60ns", "190001ps"], until=["never", "250ns", "2us"], speed=[0, 0, 0.25], seed=range(99)
            )
        if self.random() < 0.4:
            errors = self.choice(
                [{"bit_error_rate": 1e-4}, {"silent_loss": 0.1}, {"flap_period": "77ns", "flap_down": "5ns"}]
            )
            self.sections["fault.errors"] = {"routers": 0.15, "until": "2us"} | errors
            for name, keys in self.sections.items():
                if name.startswith("link."):
                    keys |= self.keys(retry=["true", "false"])
        self.sections["faults"] |= self.keys(
            notice_delay=["0ns", "40ns", "1us"], resend_delay=["100ns", "1us"], cut_off=["drop"]
        )

    def breaks(self, **keys):
        """Whether anything fails, in a set of faults with these values."""
        sets = (section for name, section in self.sections.items() if name.startswith("fault"))
        return any((keys | {"speed": 0}).items() <= section.items() for section in sets)

    def write(self, sim, without=()):
        for name, text in self.files.items():
            (sim.folder / name).write_text(text() if callable(text) else text)
        lines = []
        for section, keys in self.sections.items():
            if not section.startswith(without):
                lines += [f"[{section}]", *(f"{key} = {value}" for key, value in keys.items())]
        return sim.study("\n".join(lines) + "\n")


def study_with(element, seed):
    """The first study of that seed's sequence that has the element."""
    draws = (Draw(f"{element} {seed} {attempt}") for attempt in itertools.count())
    return next(draw for draw in itertools.islice(draws, 10_000) if element in draw.elements)
