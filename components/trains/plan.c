#include "components/trains/plan.h"

#include "components/faults/faults.h"
#include "components/qos/qos.h"
#include "components/router/router.h"
#include "components/transport/settings.h"

/* Calibrated on studies like those of scripts/resolution-error. */
enum { LEAST_TRAINS = 128, WINDOWS = 5, BUFFERS = 12, TRAINS_IN_A_BUFFER = 8 };
enum { TRAINS_FOR_DETOURS = 512, TRAINS_FOR_DETOURS_BY_SPINES = 1024, TRAINS_FOR_SPREADING = 2048 };
/* Keeps a train's bytes within 32 bits. */
#define MOST_TRAIN_BYTES (INT64_C(1) << 30)

double dfp_trains_class_share(const dfp_model *model, uint32_t own, uint32_t other)
{
    enum { TURNS = 1024 };
    dfp_turns turns = {{0}};
    uint32_t won = 0;

    if (own == other)
        return DFP_EQUAL_SHARE;
    for (uint32_t turn = 0; turn < TURNS; turn++) {
        const uint32_t winner = dfp_qos_pick(model->qos, &turns, 1U << own | 1U << other);

        dfp_qos_charge(model->qos, &turns, winner, model->packet_bytes);
        won += turn && winner == own;
    }
    return (double)won / (TURNS - 1);
}

static const char *obstacle_in_workload(const dfp_model *model)
{
    if (!model->job_count)
        return "there are no jobs, and so no messages";
    if (!model->no_traffic)
        return "open-loop traffic, which has no bound, would pass every train";
    for (const dfp_job *job = model->jobs; job < model->jobs + model->job_count; job++)
        if (dfp_job_is_endless(job) || job->has_background)
            return "an endless job, whose load has no bound, would pass every train";
    for (const dfp_job *job = model->jobs; job < model->jobs + model->job_count; job++)
        if (job->chooses_class)
            return "a job's messages are in several traffic classes";
    return NULL;
}

static const char *obstacle_in_network(const dfp_model *model)
{
    const dfp_router_model *router = model->router.model;

    if (model->transport->keeps_state && model->congestion->on_mark)
        return "congestion control reacts to ECN marks in a fixed time";
    if (!dfp_model_has_only_credits(model) || dfp_router_shares_memory(model))
        return "PFC, losses and shared buffers depend on the timing of single packets";
    if (!router->suits_trains || !router->suits_trains(model->router.self))
        return "the routers' switch may be the bottleneck, and a train crosses it as one packet";
    if (model->qos && model->qos->arbiter->allows_bursts)
        return "the arbiter's shares depend on the length of a burst";
    if (dfp_links_err(model))
        return "links err, and packets are lost or retried one by one";
    for (size_t i = 0; model->faults && i < model->faults->set_count; i++) {
        const dfp_fault_set *set = &model->faults->sets[i];

        if (set->speed == 0 && (set->at_ps || (set->until_ps != DFP_UNSET && set->until_ps != DFP_NEVER)))
            return "links fail or recover during the run, and packets are lost one by one";
    }
    for (uint32_t i = 0; i < dfp_traffic_class_count(model); i++) {
        const dfp_routing_needs *needs = &dfp_model_of_class(model, i)->needs;

        if (needs->watches_commits || needs->watches_credits || needs->times_packets)
            return "the routing depends on the timing of single packets";
    }
    return NULL;
}

static const char *obstacle_in_nics(const dfp_model *model)
{
    const dfp_congestion *control = model->congestion;
    const bool has_control = control->allows || control->pace || control->on_send || control->on_data;

    if (model->responses)
        return "this NIC's requests and responses congest the network in ways that trains miss";
    if (model->nic.acknowledges)
        return "an acknowledged transport numbers and answers single packets";
    if (model->shape.planes > 1)
        return "a NIC spreads single packets over its planes far more evenly than trains";
    if (has_control && !control->suits_trains)
        return "this congestion control needs single packets";
    return NULL;
}

/* A shorter train passes a longer one, which it must not where the other's class has strict priority. */
static uint32_t classes_with_trains(const dfp_model *model)
{
    uint32_t used = 0, allowed = 0;

    for (size_t job = 0; job < model->job_count; job++)
        used |= 1U << model->jobs[job].service_class;
    allowed = used;
    for (uint32_t own = 0; own < dfp_traffic_class_count(model); own++)
        for (uint32_t other = 0; used >> own & 1 && other < dfp_traffic_class_count(model); other++)
            if (used >> other & 1 && dfp_trains_class_share(model, own, other) == 0)
                allowed &= ~(1U << other);
    return allowed;
}

static int64_t round_trip_packets(const dfp_link_class *link)
{
    return (link->flight_ps[0] + link->credit_ps) / link->full_packet_ps + 1;
}

/* Wider trains fill the buffers sooner. But each must hold several, and enough for a credit's round trip. Congestion
 * control's windows are too small to be counted in more than packets. */
static uint32_t top_width(const dfp_model *model)
{
    int64_t packets = model->congestion->allows ? 1 : 1 << (DFP_TRAIN_WIDTHS - 1);

    for (uint32_t i = 0; i < model->type_count; i++) {
        const int64_t held = model->classes[i].buffer_bytes / (int64_t)model->packet_bytes;

        if (model->types[i].links)
            packets =
                dfp_min(packets, dfp_min(held / (model->types[i].link_class == DFP_HOST_CLASS ? TRAINS_IN_A_BUFFER / 2
                                                                                              : TRAINS_IN_A_BUFFER),
                                         (held - round_trip_packets(&model->classes[i])) / 2));
    }
    return (uint32_t)(63 - __builtin_clzll((uint64_t)dfp_max(packets, 1)));
}

int64_t dfp_trains_deepest_buffer_bytes(const dfp_model *model)
{
    int64_t bytes = 0;

    for (uint32_t i = 0; i < model->type_count; i++)
        if (dfp_type_joins_routers(model, i))
            bytes = dfp_max(bytes, (int64_t)model->classes[i].buffer_bytes + model->output_buffer_bytes);
    return bytes;
}

/* A message must outlast the time in which its queues settle. Under a window that is a few round trips. Otherwise they
 * grow until the buffers on the path are full. */
static int64_t least_trains(const dfp_model *model, uint32_t width)
{
    const int64_t packets = model->congestion->allows
                                ? WINDOWS * model->congestion_memory_ps / model->classes[DFP_HOST_CLASS].full_packet_ps
                                : BUFFERS * dfp_trains_deepest_buffer_bytes(model) / model->packet_bytes;

    return dfp_max(packets >> width, LEAST_TRAINS);
}

/* By a sample of the pairs of endpoints. */
static bool has_parallel_paths(const dfp_model *model)
{
    enum { PAIRS = 256 };
    dfp_random random = {0};

    for (uint32_t i = 0; i < PAIRS; i++) {
        const uint32_t nic = dfp_nic_of(model, dfp_random_below(&random, model->shape.endpoints));
        const uint32_t router = model->topology->peer(model->topology_self, nic, 0).node;
        dfp_path path;

        if (model->topology->path(model->topology_self, DFP_MINIMAL, router,
                                  dfp_random_below(&random, model->shape.endpoints), 0, &path) &&
            path.choices > 1)
            return true;
    }
    return false;
}

static bool keeps_one_path(const dfp_model *model)
{
    if (model->needs.keeps_one_path || model->routing->fixed_route)
        return true;
    /* Without `outcomes` it draws one of the topology's paths. */
    return !model->routing->outcomes && model->needs.detours == DFP_DETOURS_NEVER && !has_parallel_paths(model);
}

/* A train takes one path where its packets would take many. The busiest link then gets more than its share, by about
 * one in the square root of the number of trains. Among groups that are all linked, which `late_detours` implies, a
 * routing that detours when busy corrects most of that, and the rest if windows keep the queues short. Returns zero if
 * the routing asks for no trains of its own. */
static int64_t trains_for_routing(const dfp_model *model, bool has_windows)
{
    if (keeps_one_path(model))
        return 0;
    if (model->needs.detours != DFP_DETOURS_WHEN_BUSY || !model->topology->late_detours)
        return TRAINS_FOR_SPREADING;
    if (dfp_shape_edge_routers(&model->shape) < model->shape.routers)
        return TRAINS_FOR_DETOURS_BY_SPINES;
    return has_windows ? 0 : TRAINS_FOR_DETOURS;
}

/* Without windows, detours and adaptive choices let blocked queues block others for tens of thousands of packets,
 * which a message of a few thousand trains does not reach. Among groups that are all linked, that matters less. */
static bool clogs_slowly(const dfp_model *model)
{
    const bool adapts = model->routing->outcomes && !model->needs.is_oblivious;

    return !model->topology->late_detours && !keeps_one_path(model) &&
           (adapts || model->needs.detours != DFP_DETOURS_NEVER);
}

static const char *obstacle_in_routing(const dfp_model *model)
{
    if (model->congestion->allows || model->run.trains_per_message != DFP_UNSET)
        return NULL;
    for (uint32_t i = 0; i < dfp_traffic_class_count(model); i++)
        if (clogs_slowly(dfp_model_of_class(model, i)))
            return "without congestion control, this routing lets congestion spread too slowly for trains to show it; "
                   "giving run.trains_per_message lifts this";
    return NULL;
}

/* Where trains take several paths, a buffer that holds only a few blocks its input too often, and its queue is too
 * coarse a measure for the routing. So they are narrow, unless the user asks for too few to fill the buffers. */
static void size_trains(const dfp_model *model, dfp_train_plan *plan)
{
    int64_t for_routing = 0;

    for (uint32_t i = 0; i < dfp_traffic_class_count(model); i++)
        if (plan->classes >> i & 1)
            for_routing =
                dfp_max(for_routing, trains_for_routing(dfp_model_of_class(model, i), model->congestion->allows));
    plan->top_width = top_width(model);
    plan->least_trains =
        dfp_given_or(model->run.trains_per_message, dfp_max(least_trains(model, plan->top_width), for_routing));
    if (for_routing && plan->least_trains >= for_routing)
        plan->top_width = 0;
}

dfp_train_plan dfp_trains_plan(const dfp_model *model)
{
    dfp_train_plan plan = {.obstacle = obstacle_in_workload(model)};

    plan.obstacle = plan.obstacle ? plan.obstacle : obstacle_in_network(model);
    plan.obstacle = plan.obstacle ? plan.obstacle : obstacle_in_nics(model);
    plan.obstacle = plan.obstacle ? plan.obstacle : obstacle_in_routing(model);
    if (plan.obstacle)
        return plan;
    plan.classes = classes_with_trains(model);
    size_trains(model, &plan);
    while (plan.top_order + 1 < DFP_TRAIN_LEVELS &&
           (int64_t)model->packet_bytes << plan.top_order < MOST_TRAIN_BYTES / 2)
        plan.top_order++;
    return plan;
}

bool dfp_trains_prepare(dfp_model *model, dfp_text *notices, dfp_error *error)
{
    if (model->run.resolution == DFP_RESOLUTION_EXACT) {
        if (model->run.trains_per_message != DFP_UNSET)
            dfp_notice(notices, "run.trains_per_message: has no effect without run.resolution = auto");
        return true;
    }
    model->trains = dfp_trains_plan(model);
    if (model->trains.obstacle) {
        dfp_notice(notices, "run.resolution: auto keeps single packets, because %s", model->trains.obstacle);
        return true;
    }
    for (const dfp_job *job = model->jobs; job < model->jobs + model->job_count; job++)
        if (!(model->trains.classes >> job->service_class & 1) && (job == model->jobs || job->self != job[-1].self))
            dfp_notice(notices, "run.resolution: auto keeps single packets for %s, because its class has priority",
                       job->section);
    return !model->recording.reordering ||
           DFP_REFUSE(error, "output.reordering", "the order of packets is known only with run.resolution = exact");
}
