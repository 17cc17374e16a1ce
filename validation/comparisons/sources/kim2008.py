"""Kim, Dally, Scott and Abts (ISCA 2008), in kind: each row sets one of our runs against another."""

from ..bench import Bench, Run, grouped
from ..findings import Curve, Findings, Panel, Row, Source

# What the claims' words are taken to mean, as ratios.
NEAR = 0.95
CLEARLY_LESS = 0.9
SHALLOW, DEEP = "16", "256"


def peaks(runs: list[Run]) -> dict[str, float]:
    by_routing = grouped(runs, "routing.algorithm")
    return {routing: max(run["accepted_load"] for run in series) for (routing,), series in by_routing.items()}


def uniform(bench: Bench) -> list[Row]:
    peak = peaks(bench.run("kim2008-uniform"))
    return [
        Row("Uniform throughput: UGAL-G is near minimal", peak["ugal-g"], peak["minimal"], least=NEAR),
        Row("Uniform throughput: VC falls short of VCH", peak["ugal-l-vc"], peak["ugal-l-vch"], most=CLEARLY_LESS),
        Row("Uniform throughput: VCH is near UGAL-G", peak["ugal-l-vch"], peak["ugal-g"], least=NEAR).if_missed(
            lambda: Row("Never reading a single VC, which is UGAL-L", peak["ugal-l"], peak["ugal-g"], least=NEAR)
        ),
    ]


def adversarial(bench: Bench) -> tuple[list[Row], list[Panel]]:
    routings = "sweep.routing.algorithm=valiant, ugal-g, ugal-l, ugal-l-vch"
    runs = bench.run("kim2008-adversarial", quick=(routings, "sweep.traffic.load=0.5", "run.drain=0us"))
    peak = peaks(runs)
    rows = [
        Row("Adversarial throughput: UGAL-G is near Valiant", peak["ugal-g"], peak["valiant"], least=NEAR),
        Row("Adversarial throughput: UGAL-L falls short of UGAL-G", peak["ugal-l"], peak["ugal-g"], most=CLEARLY_LESS),
        Row("Adversarial throughput: VCH is near UGAL-G", peak["ugal-l-vch"], peak["ugal-g"], least=NEAR),
    ]
    throughputs, latencies = [], []
    for (routing,), series in grouped(runs, "routing.algorithm").items():
        steady = [run for run in series if run["saturated"] is False and not run["packets_overdue"]]
        throughputs.append(Curve(routing, [(run["traffic.load"], run["accepted_load"]) for run in series]))
        latencies.append(Curve(routing, [(run["traffic.load"], run["latency_mean_ns"]) for run in steady]))
    return rows, [
        Panel("Adversarial throughput", "Offered load", "Accepted load", throughputs),
        Panel("Adversarial latency, unsaturated", "Offered load", "Mean latency (ns)", latencies),
    ]


def buffers(bench: Bench) -> tuple[list[Row], Panel]:
    runs = bench.run("kim2008-buffers")
    latency = {(run["routing.algorithm"], run["case"]): run["latency_mean_ns"] for run in runs}
    claims = {
        "CR cuts VCH's, 16-packet buffers": (("ugal-l-cr", SHALLOW), ("ugal-l-vch", SHALLOW)),
        "CR cuts VCH's, 256-packet buffers": (("ugal-l-cr", DEEP), ("ugal-l-vch", DEEP)),
        "16-packet buffers cut VCH's with 256": (("ugal-l-vch", SHALLOW), ("ugal-l-vch", DEEP)),
    }
    rows = [
        Row(f"Latency (ns) at load 0.3: {claim}", latency[better], latency[worse], most=CLEARLY_LESS)
        for claim, (better, worse) in claims.items()
    ]
    curves = [
        Curve(routing, [(int(run["case"]), run["latency_mean_ns"]) for run in series])
        for (routing,), series in grouped(runs, "routing.algorithm").items()
    ]
    return rows, Panel("Adversarial latency at load 0.3", "Buffer depth (packets)", "Mean latency (ns)", curves)


def compare(bench: Bench) -> Findings:
    rows, panels = adversarial(bench)
    if bench.quick:
        return Findings(rows, panels)
    buffer_rows, buffer_panel = buffers(bench)
    return Findings([*uniform(bench), *rows, *buffer_rows], [*panels, buffer_panel])


SOURCE = Source("kim2008", "Kim 2008", compare)
