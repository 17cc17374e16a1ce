/* Builds the hosts of one process, and takes their events. */
#include "components/batch.h"
#include "components/network/job_counts.h"
#include "components/node/snapshot.h"

/* The workloads hear what the running event has completed. */
static void report_completions(dfp_hosts *hosts)
{
    for (size_t i = 0; i < hosts->completions.count; i++) {
        dfp_completion completion = hosts->completions.items[i];
        const dfp_job *job = dfp_rank_job(completion.rank);

        job->workload->done(job->self, completion.rank, completion.token);
    }
    hosts->completions.count = 0;
}

/* Rank 0 of a job that repeats hears of every rank's end, and then starts them all again. */
static void count_finished(dfp_rank *first)
{
    dfp_job_state *state = dfp_job_state_of(first);
    int64_t now_ps = dfp_rank_now_ps(first), delay_ps = dfp_rank_model(first)->lookahead_ps;

    if (++state->reported < dfp_rank_job(first)->ranks)
        return;
    state->reported = 0;
    state->totals.rounds++;
    state->totals.last_round_ps = now_ps - delay_ps;
    if (state->totals.last_round_ps < dfp_rank_model(first)->measure_start_ps) {
        state->totals.warmup_rounds = state->totals.rounds;
        state->totals.warmup_round_ps = state->totals.last_round_ps;
    }
    for (uint32_t rank = 0; rank < dfp_rank_job(first)->ranks; rank++)
        dfp_control_post(first, DFP_CONTROL_START, 0, now_ps + delay_ps, (dfp_control){.to = rank});
}

static void on_control(dfp_scheduler *scheduler, dfp_event *event)
{
    dfp_network *network = dfp_network_of(scheduler);
    const dfp_control *control = (const dfp_control *)event;
    dfp_traits traits = dfp_control_traits(event->value);
    dfp_rank *rank = network->hosts->jobs[event->value >> 16]->ranks[control->to];
    const dfp_job *job = &network->model.jobs[event->value >> 16];

    __builtin_prefetch(&network->nodes[event->component]);
    dfp_rank_prefetch(rank);
    network->hosts->now_ps = event->time_ps;
    dfp_hosts_add_active(network, rank->job, -!dfp_is_endless(control->bytes));
    switch (dfp_control_kind_of(event->value)) {
    case DFP_CONTROL_START:
        if (dfp_wild_matches_of(rank))
            dfp_wild_matches_of(rank)->count = 0;
        dfp_rank_start(rank);
        break;
    case DFP_CONTROL_FINISHED:
        count_finished(rank);
        break;
    case DFP_CONTROL_SIGNAL:
        job->workload->signalled(job->self, rank, control->token);
        break;
    case DFP_CONTROL_DONE:
        dfp_rank_wake_at(rank, 0, control->token);
        break;
    case DFP_CONTROL_LAUNCH:
        dfp_message_launch(rank, traits, control);
        break;
    case DFP_CONTROL_ENVELOPE:
        dfp_message_expect(rank, traits, control);
        break;
    case DFP_CONTROL_COPIED:
        dfp_message_arrive(rank->host, (dfp_packet_kind)traits, control->peer, rank->endpoint, (uint32_t)control->token,
                           true);
        break;
    case DFP_CONTROL_LEFT:
        dfp_rank_wake_at(rank, dfp_rank_spend(rank, 0, rank->type->nic.completion_overhead_ps), control->token);
        break;
    case DFP_CONTROL_GRANT:
    case DFP_CONTROL_GRANTED:
    case DFP_CONTROL_PULL:
        dfp_rendezvous_take_step(rank, dfp_control_kind_of(event->value), traits, control);
        break;
    case DFP_CONTROL_WORKED:
        dfp_memory_on_worked(rank, control);
        break;
    case DFP_CONTROL_SEND_PART:
    case DFP_CONTROL_GET_PART:
        dfp_message_submit_part(rank, dfp_control_kind_of(event->value), traits, control);
        break;
    case DFP_CONTROL_LANDED:
        dfp_gpu_on_landed(rank, traits, control);
        break;
    case DFP_CONTROL_CARRY:
        dfp_gpu_carry(rank, traits, control);
        break;
    }
    report_completions(network->hosts);
    dfp_transport_flush(rank->transport, event->time_ps);
}

/* A job of endless puts alone has no message to count, so its bytes are those that arrive while the run measures. */
static void count_background(dfp_network *network, const dfp_packet *packet)
{
    const dfp_model *model = &network->model;

    if (packet->kind == DFP_KIND_DATA && network->hosts->jobs[packet->job]->is_endless &&
        packet->time_ps >= model->measure_start_ps && packet->time_ps < model->measure_end_ps)
        network->hosts->jobs[packet->job]->totals.bytes += (uint64_t)model->nic.payload_bytes;
}

static void on_packet(void *client, const dfp_packet *packet, int64_t taken_ps)
{
    dfp_host *host = client;

    if (DFP_UNLIKELY(packet->is_background))
        count_background(host->network, packet);
    if (dfp_message_count_packet(host, packet))
        return;
    dfp_prefetch(host->first_rank, offsetof(dfp_rank, memory));
    host->network->hosts->now_ps = packet->time_ps;
    if (packet->kind == DFP_KIND_REQUEST || packet->kind == DFP_KIND_GRANT)
        dfp_hosts_add_active(host->network, packet->job, -1);
    dfp_message_land(host, packet, taken_ps);
    report_completions(host->network->hosts);
}

static void on_sent(dfp_network *network, const dfp_transfer *transfer, int64_t now_ps, int64_t left_ps)
{
    network->hosts->now_ps = now_ps;
    if (transfer->kind != DFP_KIND_DATA && transfer->kind != DFP_KIND_EMPTY)
        return;
    dfp_rank *sender = network->hosts->jobs[transfer->id.job]->ranks[transfer->rank];

    if (DFP_UNLIKELY(transfer->id.source != sender->endpoint))
        dfp_gpu_on_carried(sender, transfer->id.source, transfer->token, left_ps);
    else
        dfp_costs_complete(sender, transfer->traits, transfer->token, left_ps);
}

const dfp_job_totals *dfp_hosts_totals(const dfp_network *network, size_t job)
{
    return &network->hosts->jobs[job]->totals;
}

int64_t dfp_hosts_active(const dfp_network *network)
{
    return network->hosts->active;
}

dfp_finished_parts *dfp_hosts_finished(const dfp_network *network)
{
    return &network->hosts->finished;
}

/* The endpoints of one NIC component share a host. */
static dfp_host *host_at(dfp_network *network, uint32_t endpoint)
{
    const dfp_address at = dfp_network_address(network, endpoint);
    dfp_node *node = &network->units[at.unit].nodes[at.component];
    const dfp_nic *nic = node->queues;

    if (!dfp_nic_open_transport(network, endpoint)->client) {
        dfp_host *host = *DFP_PUSH(network->hosts->all) = DFP_NEW(dfp_host, 1);

        *host = (dfp_host){network, node, &network->hosts->maps[at.unit], &network->hosts->no_rank, .unit = at.unit};
        for (uint32_t i = 0; i < network->model.shape.endpoints_per_nic; i++)
            nic->endpoints[i].transport->client = host;
    }
    return dfp_host_of(node);
}

static void make_ranks(dfp_network *network, uint16_t index, const bool *local)
{
    const dfp_job *job = &network->model.jobs[index];
    dfp_job_state *state = network->hosts->jobs[index];
    size_t state_bytes = (job->state_bytes + 15) / 16 * 16;
    uint64_t seed = dfp_hash_pair((uint64_t)network->model.run.seed, index);

    state->ranks = DFP_NEW(dfp_rank *, job->ranks);
    state->states = dfp_alloc(state->local_count, state_bytes);
    if (job->gpus)
        state->gpu_links = DFP_NEW(dfp_gpu_link, state->local_count * job->most_on_node);
    if (job->workload->name_receive)
        state->wild_matches = DFP_NEW(dfp_wild_matches, state->local_count);
    dfp_rank *rank = state->local_ranks = DFP_NEW(dfp_rank, state->local_count);
    for (uint32_t number = 0; number < job->ranks; number++) {
        if (!local[number])
            continue;
        *rank = (dfp_rank){
            .host = host_at(network, dfp_job_endpoint(job, number)),
            .network = network,
            .number = number,
            .endpoint = dfp_job_endpoint(job, number),
            .job = index,
            .is_gpu = job->gpus != NULL,
            .random = dfp_random_stream(seed, DFP_STREAM_RANK, number),
            .posted = {&state->posted_index, number},
            .unexpected = {&state->unexpected_index, number},
            .state = state->states + (size_t)(rank - state->local_ranks) * state_bytes,
        };
        rank->type = dfp_type_of_endpoint(&network->model, rank->endpoint);
        rank->node_nics = (uint8_t)network->model.node_types->nics;
        rank->node_endpoint = rank->endpoint - rank->endpoint % rank->node_nics;
        dfp_memory_join(rank);
        if (job->gpus)
            rank->gpu_links = state->gpu_links + (size_t)(rank - state->local_ranks) * job->most_on_node;
        rank->transport = dfp_transport_at(network, rank->host->unit, rank->endpoint);
        if (rank->host->first_rank == &network->hosts->no_rank)
            rank->host->first_rank = rank;
        dfp_control_post(rank, DFP_CONTROL_START, 0, job->start_ps, (dfp_control){.to = number});
        state->ranks[number] = rank++;
    }
    state->totals.unfinished = (int64_t)state->local_count;
}

bool dfp_hosts_open_job(dfp_network *network, uint16_t index, dfp_error *error)
{
    const dfp_job *job = &network->model.jobs[index];
    dfp_job_state *state = network->hosts->jobs[index] = DFP_NEW(dfp_job_state, 1);
    bool *local = DFP_NEW(bool, job->ranks);

    if (job->flow_bins)
        state->totals.of_flows = DFP_NEW(dfp_histogram, dfp_job_flow_histograms(job));
    state->is_finite = dfp_job_is_finite(job);
    state->is_endless = dfp_job_is_endless(job);
    state->frees_nodes = network->model.batch && dfp_job_frees_nodes(job);
    for (uint32_t rank = 0; rank < job->ranks; rank++) {
        local[rank] = network->units[dfp_network_address(network, dfp_job_endpoint(job, rank)).unit].nodes != NULL;
        state->local_count += local[rank];
    }
    if (state->local_count)
        make_ranks(network, index, local);
    bool ok =
        !state->local_count || !job->workload->open || job->workload->open(job->self, job, local, &state->share, error);
    free(local);
    return ok;
}

bool dfp_hosts_open(dfp_network *network, bool records, dfp_error *error)
{
    const dfp_model *model = &network->model;

    network->hosts->keeps_rows = records;
    if (records && dfp_model_counts_job_links(model))
        dfp_job_counts_keep_links(network);
    /* A host outlives its ranks, so that a snapshot does not depend on where jobs have been. */
    for (uint32_t endpoint = 0; model->batch && endpoint < model->shape.endpoints; endpoint++)
        if (network->units[dfp_network_address(network, endpoint).unit].nodes)
            host_at(network, endpoint);
    for (size_t i = 0; !model->batch && i < model->job_count; i++)
        if (!model->jobs[i].absent && !dfp_hosts_open_job(network, (uint16_t)i, error))
            return false;
    return true;
}

static uint16_t job_of_control(const dfp_event *event, bool *is_background)
{
    *is_background = dfp_is_endless(((const dfp_control *)event)->bytes);
    return (uint16_t)(event->value >> 16);
}

const dfp_event_type dfp_control_event = {8,
                                          DFP_ORDER_TIMERS,
                                          DFP_AT_NICS,
                                          .is_sequenced = true,
                                          .slots = dfp_one_slot,
                                          .handler = on_control,
                                          .code = dfp_code_control,
                                          .job = job_of_control};

static void open_hosts(dfp_network *network, size_t first_counter)
{
    (void)first_counter;
    network->hosts = DFP_NEW(dfp_hosts, 1);
    network->hosts->jobs = DFP_NEW(dfp_job_state *, network->model.job_count);
    network->hosts->idle = DFP_NEW(dfp_job_state, 1);
    for (size_t job = 0; job < network->model.job_count; job++)
        network->hosts->jobs[job] = network->hosts->idle;
    network->hosts->maps = DFP_NEW(dfp_host_maps, network->unit_count);
    network->hosts->control_slot = dfp_events_first_slot(&network->events, &dfp_control_event);
    for (size_t job = 0; job < network->model.job_count; job++)
        network->follows_transfers |= network->model.jobs[job].flow_bins != NULL;
    network->follows_transfers |= network->model.needs.reads_sizes;
    network->transports->client = (dfp_transport_client){on_sent, on_packet, dfp_message_connection_of};
}

static void forget_starts(dfp_network *network)
{
    for (size_t job = 0; job < network->model.job_count; job++)
        dfp_hosts_add_active(network, (uint16_t)job, -network->hosts->jobs[job]->totals.active);
}

static void finish(dfp_network *network, int64_t end_ps)
{
    dfp_hosts_count_unstarted(network, dfp_min(end_ps, network->model.measure_end_ps));
}

const dfp_component dfp_hosts_component = {
    .is_used = dfp_model_has_jobs,
    .events = (const dfp_event_type *const[]){&dfp_control_event, NULL},
    .open = open_hosts,
    .rewind = forget_starts,
    .finish = finish,
    .close = dfp_hosts_free,
    .code_unit = dfp_code_hosts,
    .code_sums = dfp_code_job_totals,
};
