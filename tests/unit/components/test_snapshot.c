/* A run that is saved and restored again and again, each time on another partition, must end as an unbroken one. */
#include "components/network/job_counts.h"
#include "components/nic/nic.h"
#include "components/node/hosts.h"
#include "components/router/router.h"
#include "components/verify/audit.h"
#include "elements/registry.h"
#include "tests/unit/sandbox.h"
#include "tests/unit/small_study.h"
#include "tests/unit/split_run.h"

/* A study is a list of overrides, parted by semicolons. */
#define COMMON "link.buffer=8packets;output.trace_packets=10%;output.sample_interval=130ns;"
#define TRAFFIC "traffic.load=0.5;run.warmup=200ns;run.measure=600ns;run.drain=200ns;"
#define ADVERSE TRAFFIC "traffic.pattern=adversarial;"
#define COSTS "nic.send_overhead=60ns;nic.receive_overhead=40ns;nic.host_latency=30ns;nic.local_latency=120ns;"
#define RENDEZVOUS "nic.rendezvous_size=1KiB;nic.rendezvous_overhead=50ns;nic.read_latency=70ns;nic.inline_size=256B;"
#define JOB "job.a.nodes=16;job.a.placement=random;"
#define INCAST JOB "job.a.workload=incast;job.a.size=4KiB;job.a.iterations=2;"
#define GOAL "job.g.workload=goal;job.g.file=trace.goal;job.g.layout=node;job.g.placement=random;"
#define FLOWS "job.f.workload=flows;job.f.file=matrix.cm;job.f.start_unit=ns;job.f.placement=random;"
#define MIX                                                                                                            \
    JOB "job.a.ranks_per_node=2;job.a.workload=sequence;"                                                              \
        "job.a.steps=incast size=200B iterations=6, get size=2KiB, halo size=2KiB, compute 150ns, allreduce;"          \
        "job.b.nodes=8;job.b.placement=random;job.b.workload=alltoall;job.b.size=700B;job.b.repeat=true;" COSTS        \
            RENDEZVOUS
#define NODES                                                                                                          \
    "node.nics=2;node.sockets=2;node.cache_size=4KiB;node.single_copy_size=300B;node.message_overhead=20ns;node.copy_" \
    "rate=9GB/s;node.reduce_rate=7GB/s;node.uncached_rate=5GB/s;node.rank_bandwidth=6GB/s;node.socket_bandwidth=4GB/"  \
    "s;node.slow.nodes=1-3;node.slow.compute_factor=2;job.a.noise=pareto;job.a.noise_delay=50ns;"
#define CLASSES "class.fast.priority=1;class.fast.weight=3;class.fast.algorithm=ugal;job.b.class=fast;"
#define FAULTS                                                                                                         \
    "faults.global_links=15%;faults.at=300ns;faults.until=2us;faults.notice_delay=200ns;faults.resend_delay=400ns;"
#define ETHERNET "router.model=shared_buffer;router.shared_buffer=4KiB;router.ecn_min=64B;router.ecn_max=512B;"
#define MARKS_ACT "congestion.cut_interval=100ns;congestion.increase_interval=150ns;congestion.round=50ns;"
#define CLOS TRAFFIC FAULTS "topology.type=fat_tree;topology.radix=4;topology.core_parallel_links=2;"
#define SMALL_PERCS "topology.routers_per_drawer=2;topology.drawers_per_group=2;topology.global_links_per_router=2;"
#define SMALL_XC                                                                                                       \
    "topology.type=cray_xc;topology.groups=3;topology.chassis_per_group=2;topology.routers_per_chassis=3;"             \
    "link.bandwidth=16GB/s;link.latency=20ns;link.blue.latency=100ns;"

/* Each element is put into its slot's study, unless it needs one of its own. A slot without a row fails. */
static const struct {
    const char *slot, *name, *selector, *study;
} cases[] = {
    {"topology", "dragonfly_plus", "topology.type", ADVERSE "routing.algorithm=par;link.buffer=64packets;"},
    {"topology", "cray_xc", "topology.type", TRAFFIC SMALL_XC},
    {"topology", "percs", "topology.type", TRAFFIC FAULTS SMALL_PERCS},
    {"topology", "leaf_spine", "topology.type", TRAFFIC FAULTS "topology.rails=2;topology.parallel_links=2;"},
    {"topology", "fat_tree", "topology.type", TRAFFIC FAULTS "topology.radix=4;topology.core_parallel_links=2;"},
    {"topology", "torus", "topology.type", TRAFFIC FAULTS "topology.dimensions=4x5;routing.algorithm=valiant;"},
    {"topology", "mesh", "topology.type", TRAFFIC "topology.dimensions=4x3x2;"},
    {"topology", "vl2", "topology.type", TRAFFIC "link.bandwidth=16GB/s;"},
    {"topology", "graph", "topology.type", TRAFFIC FAULTS "topology.file=mixed.graph;congestion.control=share;"},
    {"topology", NULL, "topology.type", TRAFFIC},
    {"router", "shared_buffer", "router.model", ADVERSE ETHERNET},
    {"router", NULL, "router.model", ADVERSE "router.output_buffer=2packets;"},
    {"nic", NULL, "nic.model", MIX "traffic.load=0.05;"},
    {"routing", "aries", "routing.algorithm", ADVERSE SMALL_XC},
    {"routing", "percs", "routing.algorithm",
     TRAFFIC SMALL_PERCS "topology.type=percs;routing.mode=indirect_rotating;"},
    {"routing", "fpar", "routing.algorithm", ADVERSE "topology.type=dragonfly_plus;topology.groups=4;"},
    {"routing", "vl2", "routing.algorithm", TRAFFIC FAULTS "topology.type=vl2;link.bandwidth=16GB/s;"},
    {"routing", "two-colour", "routing.algorithm", TRAFFIC "topology.groups=5;"},
    {"routing", "hypercube", "routing.algorithm", TRAFFIC FAULTS "faults.local_links=15%;"},
    {"routing", "ecmp", "routing.algorithm", CLOS "routing.queue_pairs=3;"},
    {"routing", "weighted_ecmp", "routing.algorithm", CLOS},
    {"routing", "minhop", "routing.algorithm", CLOS},
    {"routing", "dmodk", "routing.algorithm", CLOS},
    {"routing", "spray", "routing.algorithm", CLOS},
    {"routing", "flowlet", "routing.algorithm", CLOS "routing.flowlet_gap=100ns;"},
    {"routing", "adaptive", "routing.algorithm", CLOS "routing.flowlet_gap=100ns;"},
    {"routing", "dimension_order", "routing.algorithm", TRAFFIC "topology.type=torus;topology.dimensions=6x4;"},
    {"routing", NULL, "routing.algorithm", ADVERSE "link.buffer=64packets;"},
    {"library", NULL, "mpi.library", MIX NODES},
    {"traffic", NULL, "traffic.pattern", TRAFFIC},
    {"workload", "goal", "job.g.workload", GOAL COSTS RENDEZVOUS},
    {"workload", "flows", "job.f.workload", FLOWS},
    {"workload", "execution_trace", "job.a.workload",
     COSTS RENDEZVOUS "job.a.file=execution.trace;job.a.placement=random;"},
    {"workload", "training", "job.a.workload",
     RENDEZVOUS "job.a.layers=2;job.a.hidden_size=8;job.a.sequence_length=8;job.a.vocabulary=8;job.a.tensor_parallel=2;"
                "job.a.pipeline_parallel=2;job.a.data_parallel=2;job.a.zero_stage=1;node.gpu_tflops=0.1;"},
    {"workload", "sequence", "job.a.workload", MIX},
    {"workload", "synthetic", "job.a.workload", JOB "job.a.load=0.5;job.a.size=1KiB;run.measure=1us;run.drain=0us;"},
    {"workload", "flow_sizes", "job.a.workload", JOB "job.a.sizes=1 0,2000 1;run.measure=1us;run.drain=1us;"},
    {"workload", "pair_matrix", "job.a.workload",
     COSTS RENDEZVOUS "job.a.nodes=3;job.a.placement=round_robin;job.a.size=1536B;job.a.window=2;job.a.pings=1;"
                      "job.a.interferer=2 0;"},
    {"workload", "barrier", "job.a.workload", JOB COSTS "job.a.iterations=3;"},
    {"workload", "pingpong", "job.a.workload", COSTS "job.a.nodes=2;job.a.placement=round_robin;job.a.iterations=4;"},
    {"workload", NULL, "job.a.workload", JOB COSTS RENDEZVOUS "job.a.size=1536B;job.a.iterations=2;"},
    {"placement", "list", "job.a.placement", INCAST "job.a.nodes=4;job.a.endpoints=0,9,30,71;"},
    {"placement", "file", "job.a.placement", INCAST "job.a.nodes=4;job.a.allocation_file=allocation;"},
    {"placement", NULL, "job.a.placement", INCAST},
    {"congestion", "dcqcn", "congestion.control", INCAST ETHERNET MARKS_ACT},
    {"congestion", "plb", "congestion.control",
     INCAST ETHERNET MARKS_ACT "topology.type=fat_tree;topology.radix=4;routing.algorithm=ecmp;job.a.size=16KiB;"},
    {"congestion", NULL, "congestion.control", INCAST "job.a.size=16KiB;"},
    {"load_balancing", "mrc", "transport.load_balancing",
     INCAST CLOS "job.a.nodes=6;routing.algorithm=ecmp;topology.planes=3;"},
    {"load_balancing", NULL, "transport.load_balancing", INCAST CLOS "job.a.nodes=6;routing.algorithm=ecmp;"},
    {"arbitration", NULL, "arbitration.policy", MIX CLASSES "traffic.load=0.1;"},
};

/* State that only keys or combinations bring about. */
static const char *const combinations[] = {
    ADVERSE FAULTS "routing.algorithm=ugal;",
    ADVERSE FAULTS "router.model=crossbar;router.queues=voq;router.vc_allocation=separate;",
    ADVERSE "routing.algorithm=ugal;routing.adjust_bias=true;routing.bias_interval=100ns;routing.credit_feedback=true;",
    ADVERSE "traffic.arrivals=on_off;phase.late.start=400ns;phase.late.load=0.2;router.horizon=2ns;",
    ADVERSE SMALL_XC FAULTS "routing.algorithm=aries;nic.model=aries;",
    MIX SMALL_XC "routing.algorithm=aries;nic.model=aries;router.model=crossbar;",
    MIX FAULTS "routing.algorithm=valiant;congestion.control=meter;",
    MIX FAULTS "routing.algorithm=valiant;nic.model=aries;",
    MIX CLASSES "router.model=crossbar;arbitration.policy=weighted;congestion.control=share;",
    /* The NICs run out of credit, so notices and what was lost must wait to be sent. */
    INCAST FAULTS "job.a.size=64B;job.b.workload=bisection;job.b.nodes=48;job.b.size=512B;job.b.placement=random;"
                  "link.host.buffer=1packets;link.host.latency=40ns;faults.notice_delay=2us;faults.resend_delay=130ns;"
                  "congestion.control=share;congestion.round_trip=2ns;",
    MIX CLASSES FAULTS ETHERNET MARKS_ACT "congestion.control=dcqcn;routing.algorithm=valiant;",
    MIX "nic.model=aries;congestion.control=meter;congestion.round_trip=20ns;traffic.load=0.05;",
    MIX CLASSES SMALL_XC FAULTS "routing.algorithm=aries;nic.model=aries;congestion.control=share;",
    ADVERSE FAULTS "congestion.control=share;",
    ADVERSE FAULTS MARKS_ACT "congestion.control=dcqcn;nic.model=aries;router.model=crossbar;",
    ADVERSE "link.flow_control=pfc;link.local.flow_control=credits;routing.algorithm=ugal-l-cr;",
    MIX ETHERNET "link.flow_control=lossy;link.host.flow_control=credits;transport.retransmit_timeout=300ns;",
    MIX "router.model=crossbar;link.flow_control=lossy;link.buffer=2packets;transport.retransmit_timeout=300ns;",
    MIX CLASSES ETHERNET "link.flow_control=trim;router.trim_threshold=256B;congestion.control=nscc;",
    MIX FAULTS "link.flow_control=lossy;link.buffer=2packets;transport.reliability=go_back_n;congestion.control=meter;",
    MIX ADVERSE FAULTS "transport.lookup_delay=300ns;",
    MIX "transport.lookup_delay=300ns;nic.model=aries;traffic.load=0.05;",
    MIX ADVERSE FAULTS "faults.routers=15%;faults.host_links=10%;",
    MIX "job.a.transport=put;routing.algorithm=valiant;",
    GOAL FLOWS COSTS RENDEZVOUS "job.g.repeat=true;job.f.repeat=true;run.measure=12us;routing.algorithm=valiant;",
    GOAL FLOWS COSTS RENDEZVOUS "nic.model=aries;job.f.send_done=sent;",
};

/* Each rank sends the next one messages that overtake each other, before that has posted its receives. */
static void write_trace(void)
{
    enum { RANKS = 4, MESSAGES = 8 };
    dfp_text text = {0};

    dfp_text_add(&text, "num_ranks %d\n", RANKS);
    for (int rank = 0; rank < RANKS; rank++) {
        dfp_text_add(&text, "rank %d {\nw: calc %d cpu 1\n", rank, 300 * rank);
        for (int i = 0; i < MESSAGES; i++) {
            const int bytes = i % 3 ? 8 + 100 * i : 3000;

            dfp_text_add(&text, "s%d: send %db to %d tag %d nic %d\n", i, bytes, (rank + 1) % RANKS, i, i / 6);
            dfp_text_add(&text, "r%d: recv %db from -1 tag %d cpu %d nic %d\n", i, bytes, i, i % 2, i / 6);
            dfp_text_add(&text, "c%d: calc 90 cpu 1\nr%d requires w\nc%d requires r%d\n", i, i, i, i);
        }
        dfp_text_add(&text, "}\n");
    }
    sandbox_write("trace.goal", text.chars);
    free(text.chars);
}

static void write_inputs(void)
{
    write_trace();
    sandbox_write("mixed.graph",
                  "router a group=x\nrouter b group=x\nrouter c group=y\nrouter d group=z\n"
                  "endpoint a count=4\nendpoint c count=3 bandwidth=9GB/s\nendpoint d count=2\n"
                  "link a b count=2\nlink b c count=2\nlink c d latency=70ns\nlink d a bandwidth=7GB/s\n");
    sandbox_write("execution.trace", "ranks 2\ngroup 0: 1 0\n"
                                     "rank 0\n1 gpu 900ns\n2 allreduce 9000B group 0\n3 send 3000B to 1 after 1\n"
                                     "rank 1\n1 cpu 400ns\n2 allreduce 9000B group 0 after 1\n3 recv 3000B from 0\n");
    sandbox_write("allocation", "3 17 40 66\n");
    sandbox_write("matrix.cm", "Nodes 4\nConnections 7\nTriggers 2\n"
                               "0->2 id 1 start 0 size 2000 recv_done_trigger 1\n"
                               "1->2 id 2 start 600 size 9000 recv_done_trigger 1\n"
                               "2->0 id 3 trigger 1 size 4000 send_done_trigger 2\n"
                               "3->1 id 4 trigger 1 size 30000 send_done_trigger 2\n"
                               "0->3 id 5 trigger 2 size 3000\n"
                               "1->3 id 6 trigger 2 size 3000\n"
                               "3->0 id 7 start 900 size 64\n"
                               "trigger id 1 barrier count 2\ntrigger id 2 multishot\n");
    sandbox_write("empty.ini", "");
}

static void read_study(small_study *small, const char *study)
{
    DFP_ARRAY(const char *) overrides = {0};
    dfp_text all = {0};

    write_inputs();
    dfp_text_add(&all, "%s%s", COMMON, study);
    for (char *rest = all.chars, *one; (one = strsep(&rest, ";")) && *one;)
        *DFP_PUSH(overrides) = one;
    *DFP_PUSH(overrides) = NULL;
    /* The small study names the link classes of a Dragonfly. */
    if (strstr(study, "topology.type=") && !strstr(study, "topology.type=dragonfly"))
        small_study_load(small, "empty.ini", overrides.items);
    else
        small_study_read(small, overrides.items);
    free(overrides.items);
    free(all.chars);
}

/* The sums over a run's parts, read from the networks and not through the codec. */
typedef struct {
    dfp_totals totals;
    dfp_histogram counters[16];
    dfp_job_totals jobs[2];
} outcome;

static void add_job(dfp_job_totals *sum, const dfp_job_totals *part)
{
    sum->messages += part->messages;
    sum->bytes += part->bytes;
    sum->rounds += part->rounds;
    sum->last_round_ps = dfp_max(sum->last_round_ps, part->last_round_ps);
    sum->end_ps = dfp_max(sum->end_ps, part->end_ps);
    sum->unfinished += part->unfinished;
    sum->active += part->active;
    dfp_histogram_merge(&sum->latency_ps, &part->latency_ps);
    dfp_histogram_merge(&sum->iteration_ps, &part->iteration_ps);
}

static outcome *conclude(const split_run *run)
{
    outcome *sum = DFP_NEW(outcome, 1);

    for (uint32_t part = 0; part < run->parts; part++) {
        dfp_network *network = run->networks[part];

        ck_assert(network->stats.counters.count <= DFP_COUNT(sum->counters));
        ck_assert(run->model->job_count <= DFP_COUNT(sum->jobs));
        dfp_audit_finish(network, run->stop_ps);
        dfp_totals_merge(&sum->totals, &network->stats.totals);
        for (size_t i = 0; i < network->stats.counters.count; i++)
            dfp_histogram_merge(&sum->counters[i], &network->stats.epoch.counters[i]);
        for (size_t job = 0; job < run->model->job_count; job++)
            add_job(&sum->jobs[job], dfp_hosts_totals(network, job));
    }
    return sum;
}

static bool same_bytes(const void *one, const void *other, size_t bytes)
{
    return one && other ? memcmp(one, other, bytes) == 0 : one == other;
}

static bool same_unit(const dfp_network *one, const dfp_network *other, uint32_t index)
{
    const dfp_model *model = &one->model;
    const dfp_unit *a = &one->units[index], *b = &other->units[index];
    bool same = same_bytes(a->nodes->links, b->nodes->links, dfp_unit_links(a) * sizeof(dfp_link));

    for (uint32_t i = a->routers; i < a->routers + a->nics; i++)
        for (uint32_t k = 0; k < model->shape.endpoints_per_nic; k++) {
            dfp_endpoint own = ((dfp_nic *)a->nodes[i].queues)->endpoints[k];
            const dfp_endpoint *twin = &((dfp_nic *)b->nodes[i].queues)->endpoints[k];

            own.transport = twin->transport;
            same &= same_bytes(&own, twin, sizeof own);
        }
    for (size_t job = 0; job < model->job_count; job++)
        same &= same_bytes(dfp_job_link_bytes(one, index, job), dfp_job_link_bytes(other, index, job),
                           dfp_unit_links(a) * sizeof(int64_t));
    return same;
}

static void compare_ends(const char *study, const split_run *whole, const split_run *broken)
{
    outcome *expected = conclude(whole), *got = conclude(broken);

    ck_assert_msg(expected->totals.delivered, "nothing moves in %s", study);
    ck_assert_msg(!whole->model->faults || expected->totals.dropped, "nothing is lost in %s", study);
    ck_assert_msg(got->totals.digest == expected->totals.digest, "the digests differ in %s", study);
    ck_assert_msg(broken->windows == whole->windows, "the ends differ in %s", study);
    ck_assert_msg(same_bytes(got, expected, sizeof *got), "the totals differ in %s", study);
    ck_assert_msg(broken->records == whole->records, "the traces or samples differ in %s", study);
    for (uint32_t unit = 0; unit < whole->model->shape.units; unit++)
        ck_assert_msg(same_unit(split_run_owner(whole, unit), split_run_owner(broken, unit), unit),
                      "the counts of unit %u differ in %s", unit, study);
    free(expected);
    free(got);
}

/* What is restored, on whatever partition, saves the same bytes again. */
static void move_to_next_partition(const char *study, split_run *run)
{
    split_snapshot saved = split_run_save(run);

    ck_assert_msg(split_run_restore(run, &saved, run->parts % SPLIT_RUN_MOST_PARTS + 1), "cannot restore %s", study);
    split_snapshot again = split_run_save(run);

    ck_assert_msg(again.units.saved.count == saved.units.saved.count &&
                      same_bytes(again.units.saved.items, saved.units.saved.items, saved.units.saved.count),
                  "restoring changes the state of %s", study);
    split_snapshot_free(&saved);
    split_snapshot_free(&again);
}

static void check_study(const char *study, uint64_t breaks)
{
    small_study small;
    dfp_error error = {0};

    read_study(&small, study);
    ck_assert_msg(dfp_snapshot_is_possible(&small.study.model, &error), "%s", error.message);
    split_run whole = split_run_start(&small.study.model, 1), broken = split_run_start(&small.study.model, 2);

    while (split_run_step(&whole))
        continue;
    ck_assert_msg(whole.windows >= 4, "there is no middle to %s", study);
    do
        if (broken.windows % (whole.windows / breaks + 1) == 0)
            move_to_next_partition(study, &broken);
    while (broken.windows <= whole.windows && split_run_step(&broken));
    compare_ends(study, &whole, &broken);
    split_run_free(&whole);
    split_run_free(&broken);
    dfp_config_free(small.config);
}

START_TEST(every_element_resumes)
{
    const dfp_element *element = dfp_model_elements[_i];
    dfp_text study = {0};
    size_t i = 0;

    while (i < DFP_COUNT(cases) &&
           (strcmp(cases[i].slot, element->slot) != 0 || (cases[i].name && strcmp(cases[i].name, element->name) != 0)))
        i++;
    ck_assert_msg(i < DFP_COUNT(cases), "the slot %s has no study", element->slot);
    dfp_text_add(&study, "%s%s=%s;", cases[i].study, cases[i].selector, element->name);
    check_study(study.chars, 8);
    free(study.chars);
}

START_TEST(combinations_resume)
{
    check_study(combinations[_i], 40);
}

/* Each restore has one byte changed or the end cut off. A change may still make sense; the sanitizers see the rest. */
START_TEST(damage_fails_cleanly)
{
    enum { TRIALS = 20 };
    small_study small;
    dfp_random random = {(uint64_t)_i};
    int refused = 0;

    read_study(&small, combinations[_i]);
    split_run run = split_run_start(&small.study.model, 1);

    while (run.windows < 7)
        ck_assert(split_run_step(&run));
    split_snapshot saved = split_run_save(&run);

    for (int trial = 0; trial < TRIALS; trial++) {
        dfp_codec *part = trial % 5 ? &saved.units : &saved.counts;
        const size_t length = part->saved.count, at = dfp_random_below(&random, (uint32_t)length);
        const uint8_t byte = part->saved.items[at];

        if (trial % 4) {
            part->saved.items[at] ^= (uint8_t)(1 + dfp_random_below(&random, UINT8_MAX));
            refused += !split_run_restore(&run, &saved, 1);
        } else {
            part->saved.count = at;
            ck_assert(!split_run_restore(&run, &saved, 1));
        }
        part->saved.items[at] = byte;
        part->saved.count = length;
    }
    ck_assert_int_gt(refused, 0);
    ck_assert(split_run_restore(&run, &saved, 1));
    split_snapshot_free(&saved);
    split_run_free(&run);
    dfp_config_free(small.config);
}

static void expect_refusal(const dfp_model *model, const char *element)
{
    dfp_error error = {0};

    ck_assert(!dfp_snapshot_is_possible(model, &error));
    ASSERT_HAS(error.message, element);
}

START_TEST(an_element_that_cannot_save_its_state_is_named)
{
    small_study small;

    read_study(&small, GOAL "nic.model=aries;");
    dfp_model *model = &small.study.model;
    dfp_workload workload = *model->jobs[0].workload;
    dfp_nic_model nic = *model->nic.model;
    dfp_router_model router = *model->router.model;

    workload.code = NULL;
    nic.code = NULL;
    router.code = NULL;
    model->jobs[0].workload = &workload;
    expect_refusal(model, "workload goal");
    model->nic.model = &nic;
    expect_refusal(model, "nic aries");
    model->router.model = &router;
    expect_refusal(model, "router ideal");
    dfp_config_free(small.config);
}

void add_tests(TCase *tests)
{
    int elements = 0;

    while (dfp_model_elements[elements])
        elements++;
    sandbox_use(tests);
    tcase_add_loop_test(tests, every_element_resumes, 0, elements);
    tcase_add_loop_test(tests, combinations_resume, 0, DFP_COUNT(combinations));
    tcase_add_loop_test(tests, damage_fails_cleanly, 0, DFP_COUNT(combinations));
    tcase_add_test(tests, an_element_that_cannot_save_its_state_is_named);
}
