"""The training step, against the closed forms of Narayanan et al. (SC 2021) and of ZeRO."""

import pytest
from harness import ROOT, check
from pytest import approx
from replaying import NETWORK
from test_message_classes import packets_by_class

LAYERS, HIDDEN, SEQUENCE = 8, 16, 8
ACTIVATION = SEQUENCE * HIDDEN * 2
WEIGHTS = 12 * LAYERS * HIDDEN**2
MODEL = {"layers": LAYERS, "hidden_size": HIDDEN, "sequence_length": SEQUENCE, "vocabulary": 0, "data_parallel": 1}
RINGS = {f"{name}_algorithm": "ring" for name in ("allreduce", "allgather", "reduce_scatter")}
KINDS = [f"exposed_{kind}_ns" for kind in ("tensor", "pipeline", "data", "expert")]
SLOW = "node.gpu_tflops=0.002"  # One FLOP a nanosecond, so that the network hardly counts.
EVERYTHING = {
    **{"tensor_parallel": 2, "pipeline_parallel": 2, "interleave": 2, "data_parallel": 4, "expert_parallel": 2},
    **{"experts": 4, "top_k": 2, "layers": 5, "vocabulary": 40, "global_batch": 8, "placement": "random"},
}


def study(sim, **keys):
    lines = "".join(f"{key} = {value}\n" for key, value in (MODEL | keys).items())
    return sim.study(f"{NETWORK}[job.a]\nworkload = training\n{lines}")


def step(sim, *overrides, **keys):
    job = sim.run(study(sim, **keys), *overrides)["jobs"]["a"]
    assert job["exposed_ns"] == approx(sum(job[kind] for kind in KINDS))
    assert job["compute_ns"] + job["bubble_ns"] + job["exposed_ns"] == approx(job["step_ns"], abs=3)
    return job


def test_the_flops_are_the_papers(sim):
    batch, words = 6, 40
    got = step(sim, SLOW, recompute="full", vocabulary=words, global_batch=batch, micro_batch=2, iterations=2)
    flops = 96 * batch * SEQUENCE * LAYERS * HIDDEN**2 * (1 + SEQUENCE / 6 / HIDDEN + words / 16 / LAYERS / HIDDEN)
    assert got["step_ns"] == got["compute_ns"] == approx(flops) == got["completion_ns"] / 2
    assert got["gpu_tflops"] == approx(0.001) and got["bytes"] == 0


def test_other_shapes_take_six_flops_for_each_weight_that_a_token_meets(sim):
    shape = {"heads": 4, "kv_heads": 1, "gated": True, "feed_forward_size": 24, "experts": 8, "top_k": 2}
    weights, scores = 2.5 * HIDDEN**2 + 2 * 3 * HIDDEN * 24, 4 * SEQUENCE * HIDDEN
    assert step(sim, SLOW, **shape)["step_ns"] == SEQUENCE * LAYERS * (6 * weights + 3 * scores)
    assert step(sim, SLOW, **shape, recompute="attention")["step_ns"] == SEQUENCE * LAYERS * (6 * weights + 4 * scores)


def test_a_count_of_parameters_gives_gpt_3s_shape(sim):
    config = study(sim, layers="auto", hidden_size="auto", parameters="175.2e9", vocabulary=51200)
    assert "96 layers, a hidden size of 12288" in sim.call("check", config).stderr


@pytest.mark.parametrize(("stages", "chunks", "batch"), [(4, 1, 8), (4, 1, 2), (4, 2, 8), (4, 2, 4), (2, 4, 6)])
@pytest.mark.parametrize("overlap", [True, False])
def test_the_pipelines_bubble_and_bytes(sim, stages, chunks, batch, overlap):
    keys = {"pipeline_parallel": stages, "interleave": chunks, "global_batch": batch, "overlap": overlap}
    got = step(sim, SLOW, "nic.rendezvous_size=64B", **keys)
    assert got["bubble_ns"] / got["compute_ns"] == approx((stages - 1) / (chunks * batch), rel=0.01)
    assert got["bytes"] == 2 * batch * (stages * chunks - 1) * ACTIVATION


def test_a_wait_for_a_message_that_is_under_way_is_no_bubble(sim):
    got = step(sim, SLOW, "link.host.latency=5us", pipeline_parallel=2, global_batch=1)
    assert got["exposed_pipeline_ns"] == approx(10_000, abs=20) == got["bubble_ns"] - got["compute_ns"]


@pytest.mark.parametrize(("recompute", "allreduces"), [("none", 4), ("full", 6)])
def test_tensor_parallelism_is_all_exposed(sim, recompute, allreduces):
    got = step(sim, tensor_parallel=4, global_batch=3, recompute=recompute, **RINGS)
    assert got["bytes"] == 4 * 3 * LAYERS * allreduces * 2 * ACTIVATION * 3 / 4
    assert got["exposed_tensor_ns"] == got["exposed_ns"] == approx(got["step_ns"] - got["compute_ns"], rel=0.01)


@pytest.mark.parametrize(("stage", "passes"), [(0, 2), (1, 2), (2, 3 + 1), (3, 3 * 3)])
def test_data_parallelism_moves_zeros_volumes_and_hides_most(sim, stage, passes):
    keys = {"data_parallel": 4, "global_batch": 12, "zero_stage": stage, "vocabulary": 32, **RINGS}
    hidden, shown = (step(sim, SLOW, overlap=overlap, **keys) for overlap in (True, False))
    assert hidden["bytes"] == shown["bytes"] == passes * 3 * 2 * (WEIGHTS + 2 * 32 * HIDDEN)
    assert 0 < hidden["exposed_data_ns"] < (0.6 if stage == 1 else 0.3) * shown["exposed_data_ns"]
    assert shown["exposed_data_ns"] == shown["exposed_ns"] > shown["bytes"] / 4 / 64


@pytest.mark.parametrize(("size", "buckets"), [("auto", 8), ("4KiB", 24), ("36KiB", 3), ("1MiB", 1)])
def test_buckets_join_or_split_layers(sim, size, buckets):
    got = step(sim, data_parallel=2, bucket_size=size, gradient_size="4B", **RINGS)
    assert (got["messages"], got["bytes"]) == (4 * buckets, 2 * 4 * WEIGHTS)


def test_experts_get_their_tokens_by_all_to_all(sim):
    keys = {"experts": 8, "top_k": 2, "expert_parallel": 4, "data_parallel": 8, "alltoall_algorithm": "pairwise"}
    got = step(sim, **keys, **RINGS)
    routed = 8 * 4 * 2 * ACTIVATION * 3 / 4
    attention, experts = 2 * 7 * 2 * 4 * HIDDEN**2, 2 * 1 * 8 * 2 * 8 * HIDDEN**2
    assert got["bytes"] == LAYERS * (routed + attention + experts) and got["exposed_expert_ns"] > 0


@pytest.mark.parametrize(("order", "data", "stage"), [("tensor_data_pipeline", 2, 4), ("tensor_pipeline_data", 4, 2)])
def test_the_order_of_ranks(sim, order, data, stage):
    config = study(sim, tensor_parallel=2, pipeline_parallel=2, data_parallel=2, order=order, bucket_size="1MiB")
    sim.run(config, "output.trace_messages=1", out="out.h5")
    with sim.open("out.h5") as file:
        rows = file["runs/0/messages"][()]
    rows = rows[rows["from_rank"] == 0]
    assert set(rows["to_rank"]) == {1, data, stage} and rows["to_rank"][rows["bytes"].argmax()] == data


def test_a_straggler_sets_the_pace_and_noise_adds_to_the_computing(sim):
    plain = step(sim, SLOW, data_parallel=4)
    slowed = step(sim, SLOW, data_parallel=4, slow_ranks=2, slow_factor=3)
    assert slowed["step_ns"] == approx(3 * plain["step_ns"], rel=0.01)
    assert slowed["exposed_data_ns"] == approx(1.5 * plain["compute_ns"], rel=0.01)
    noisy = step(sim, SLOW, data_parallel=4, noise="constant", noise_delay="1us")
    assert noisy["compute_ns"] == plain["compute_ns"] + 4 * LAYERS * 1000


def test_collectives_and_the_pipeline_take_their_own_classes(sim):
    config = study(sim, pipeline_parallel=2, data_parallel=2, **RINGS)
    packets = packets_by_class(sim, config, "class.bulk.messages=collective", "class.stages.messages=point_to_point")
    assert (packets["bulk"], packets["stages"]) == (2 * 2 * WEIGHTS / 64, 2 * 2 * 2 * ACTIVATION / 64)


GPUS = ("node.gpus=4", "node.gpu_tflops=0.01")
REPETITIVE = {"tensor_parallel": 4, "pipeline_parallel": 2, "global_batch": 40, "recompute": "full"}


def at_both_resolutions(sim, *overrides, **keys):
    config = study(sim, **REPETITIVE | keys)
    return (sim.run(config, *GPUS, *overrides, f"run.resolution={resolution}") for resolution in ("exact", "auto"))


@pytest.mark.parametrize(
    "keys", [{}, {"slow_ranks": 1}, {"tensor_parallel": 2, "data_parallel": 2, "interleave": 2, "global_batch": 96}]
)
def test_auto_times_a_layers_collectives_within_the_node_once(sim, keys):
    exact, auto = at_both_resolutions(sim, "node.gpu_bandwidth=1GB/s", **keys)
    assert auto["events"] < exact["events"] / 2 and "nccl_ring" in auto["jobs"]["a"]["algorithm"]
    assert (auto["resolution"], auto["longest_train"]) == ("auto", 0)
    for field in ("messages", "bytes"):
        assert auto["jobs"]["a"][field] == exact["jobs"]["a"][field]
    for field in ("step_ns", "compute_ns", "exposed_tensor_ns"):
        assert auto["jobs"]["a"][field] == approx(exact["jobs"]["a"][field], rel=0.001)


@pytest.mark.parametrize(
    "keys",
    [{"tensor_parallel": 2}, {"library": "mpich"}, {"layers": 2, "slow_ranks": 1}, {"noise": "exponential"}],
    ids=["stages on one node", "shared memory", "one layer in a chunk", "noise"],
)
def test_auto_simulates_all_collectives_whose_times_may_vary(sim, keys):
    exact, auto = at_both_resolutions(sim, global_batch=6, **keys)
    assert auto["jobs"] == exact["jobs"] and auto["resolution"] == "exact"


def test_the_summary_says_that_times_were_reused(sim):
    printed = sim.call(study(sim, **REPETITIVE), *GPUS, "run.resolution=auto", "-o", "none").stdout
    assert "resolution  auto" in printed and "in job.a, most collectives within a node took the time" in printed


@pytest.mark.parametrize("keys", [{"zero_stage": 3, "noise": "exponential"}, {"library": "nccl", "ranks_per_node": 4}])
def test_one_result_on_any_ranks_and_after_a_checkpoint(sim, keys):
    config = study(sim, **EVERYTHING, **keys)
    keys = ("node.gpu_tflops=1", "nccl.launch_latency=100ns", "nccl.proxy_latency=0ns")[: 3 if "library" in keys else 1]
    whole = sim.run(config, *keys)
    sim.call(config, *keys, f"checkpoint.stop_at={whole['end_ns'] * 0.6:.0f}ns", "-o", "none", status=4)
    resumed = sim.run("resume", "study.ckpt", ranks=3)
    assert (resumed["digest"], resumed["jobs"]) == (whole["digest"], whole["jobs"])


def test_the_summary_a_sweep_and_a_repeating_job_give_the_step(sim):
    config = study(sim, pipeline_parallel=2)
    assert "exposed: tensor 0" in sim.call(config, "-o", "none").stdout
    assert "exposed ns" in sim.call(config, "sweep.job.a.global_batch=2,4", "-o", "out.h5").stdout
    once = step(sim, "node.gpu_tflops=1", pipeline_parallel=2)
    again = step(sim, "node.gpu_tflops=1", "run.warmup=10us", "run.measure=40us", pipeline_parallel=2, repeat=True)
    assert again["step_ns"] == approx(once["step_ns"], rel=0.01)


def test_a_queued_job_takes_the_same_step_later(sim):
    jobs = sim.run(study(sim, pipeline_parallel=8, data_parallel=5, count=2, hidden_size=4), SLOW)["jobs"]
    assert jobs["a.1"]["start_ns"] >= jobs["a.0"]["step_ns"] == approx(jobs["a.1"]["step_ns"], rel=0.01)


@pytest.mark.parametrize(
    ("keys", "naming"),
    [
        ({"hidden_size": "auto"}, "give the model's layers and hidden_size"),
        ({"parameters": "1e9"}, "job.a.parameters"),
        ({"heads": 6, "tensor_parallel": 4}, "4 does not divide heads"),
        ({"top_k": 2}, "job.a.top_k"),
        ({"pipeline_parallel": 4, "interleave": 4}, "job.a.layers"),
        ({"pipeline_parallel": 4, "interleave": 2, "global_batch": 6}, "multiple of pipeline_parallel"),
        ({"data_parallel": 4, "global_batch": 6}, "job.a.global_batch"),
        ({"data_parallel": "auto", "nodes": 10, "tensor_parallel": 4}, "its 10 ranks are no multiple"),
        ({"experts": 4, "expert_parallel": 4, "data_parallel": 2}, "4 does not divide data_parallel"),
        ({"allreduce_algorithm": "rung"}, "job.a.allreduce_algorithm"),
        ({"allreduce_algorithm": "offload", "tensor_parallel": 2}, "its allreduce of 256"),
        ({"hidden_size": 1048576}, "would take more than"),
        ({"hidden_size": 65536, "global_batch": "1e9"}, "the computing adds up"),
    ],
)
def test_what_does_not_fit_together_is_refused(sim, keys, naming):
    sim.refused(study(sim, **keys), naming=naming)


@pytest.mark.large
def test_the_shipped_step_is_foreseen_to_be_cheap(sim):
    found = check(sim, ROOT / "configs/llm-175b.ini")
    assert found["jobs"]["train"]["ranks"] == 1024 and found["events_estimate"] < 2e9
