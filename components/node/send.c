/* Sending messages: their costs, their connections, and the way to the transport or within the node.
 *
 * A packet has no room for a tag and two ranks, so these go ahead in an envelope. */
#include "components/node/choices.h"
#include "components/train.h"
#include "components/transport/directory.h"

dfp_message *dfp_message_new(dfp_rank *rank, dfp_traits traits, const dfp_control *control, uint32_t peer_endpoint,
                             uint32_t id)
{
    dfp_message *message = dfp_free_list_take(&dfp_hosts_of(rank)->free_messages, sizeof *message);
    int64_t payload_bytes = dfp_rank_model(rank)->nic.payload_bytes;

    *message = (dfp_message){
        .rank = rank,
        .peer = control->peer,
        .peer_endpoint = peer_endpoint,
        .id = id,
        .tag = control->tag,
        .token = control->token,
        .bytes = control->bytes,
        .sent_ps = control->sent_ps,
        .packets_left = control->bytes ? (control->bytes - 1) / payload_bytes + 1 : 1,
        .traits = traits,
    };
    return message;
}

uint32_t dfp_message_connection(const dfp_rank *rank, uint32_t sender, uint32_t receiver, dfp_traits traits,
                                uint64_t tag)
{
    const dfp_model *model = &rank->network->model;
    const dfp_job *job = &model->jobs[rank->job];
    const bool is_put = (traits & (DFP_TRAIT_PUT | DFP_TRAIT_ASKS | DFP_TRAIT_ANSWERS)) == DFP_TRAIT_PUT;
    const uint32_t ranks = job->ranks_per_node;
    uint32_t number = is_put && job->workload->connection ? job->workload->connection(job->self, rank, tag) : 0;

    if (dfp_ranks_connect(model, job))
        number = (number * ranks + sender % ranks) * ranks + receiver % ranks;
    return number % DFP_MAX_CONNECTIONS;
}

/* A rank hands its transfers to an engine one after another, unless its workload names connections. */
static uint64_t line_of(const dfp_rank *rank, dfp_connection_id id)
{
    const dfp_job *job = dfp_rank_job(rank);

    if (job->workload->connection)
        return (uint64_t)id.destination << 32 | id.number;
    return dfp_ranks_connect(&rank->network->model, job) ? rank->number : 0;
}

static dfp_connection_id connection_to(const dfp_rank *rank, uint32_t peer, dfp_traits traits, uint64_t tag)
{
    return (dfp_connection_id){rank->endpoint, dfp_job_endpoint(dfp_rank_job(rank), peer),
                               dfp_message_connection(rank, rank->number, peer, traits, tag), rank->job,
                               dfp_chosen_class(rank, traits)};
}

DFP_INLINE void submit(const dfp_rank *carrier, const dfp_rank *rank, dfp_packet_kind kind, dfp_traits traits,
                       uint32_t id, const dfp_control *what, uint32_t order, bool is_part)
{
    const dfp_model *model = &rank->network->model;
    dfp_transfer transfer = {
        .id = connection_to(rank, what->peer, traits, what->tag),
        .bytes = what->bytes,
        .token = what->token,
        .rank = rank->number,
        .message = id,
        .traits = (uint8_t)traits,
        .is_part = is_part,
        .kind = (uint8_t)kind,
        .routing_mode = dfp_chosen_mode(rank, traits),
        .is_control = dfp_is_control(kind, traits),
        .in_blocks = dfp_costs_in_blocks(model, traits, what->bytes),
        .order = (uint8_t)order,
    };

    transfer.id.source = carrier->endpoint;
    dfp_transport_submit(carrier->transport, &transfer, line_of(rank, transfer.id), dfp_rank_now_ps(rank));
}

/* Under node.rank_bandwidth, a transfer goes to the NIC in parts of this size (assumed), the last of up to twice that.
 * The parts of a rank's transfers take turns. Each is of whole trains, whose order stands above the transfer's number.
 */
enum { PART_BYTES = 64 * 1024, ORDER_SHIFT = 32 };

static uint32_t order_of_parts(const dfp_control *rest)
{
    return (uint32_t)(rest->sent_ps >> ORDER_SHIFT) % DFP_TRAIN_LEVELS;
}

static int64_t next_part_bytes(const dfp_rank *rank, const dfp_control *rest)
{
    const int64_t payload_bytes = rank->network->model.nic.payload_bytes << order_of_parts(rest),
                  left_bytes = rest->bytes;
    const int64_t part_bytes = dfp_max(PART_BYTES / payload_bytes, 1) * payload_bytes;

    return left_bytes < 2 * part_bytes ? left_bytes : part_bytes;
}

/* The rank's own limit; or that of the peer from which it fetches, if that is lower. */
DFP_INLINE int64_t part_rate(const dfp_rank *rank, bool fetches, uint32_t peer)
{
    const int64_t own = rank->type->rank_bits_per_second;
    const int64_t other = fetches
                              ? dfp_type_of_endpoint(&rank->network->model, dfp_job_endpoint(dfp_rank_job(rank), peer))
                                    ->rank_bits_per_second
                              : 0;

    return other > 0 && (own <= 0 || other < own) ? other : own;
}

/* The NIC gets a part so early that it can have sent it when the rank's rate has paid for it. */
static void post_part(dfp_rank *rank, dfp_control_kind step, dfp_traits traits, const dfp_control *rest,
                      int64_t from_ps)
{
    const dfp_model *model = &rank->network->model;
    const int64_t bytes = next_part_bytes(rank, rest);

    rank->sending_until_ps = dfp_min(dfp_max(rank->sending_until_ps, from_ps) +
                                         dfp_time_at(bytes, part_rate(rank, step == DFP_CONTROL_GET_PART, rest->peer)),
                                     model->stop_ps);
    dfp_control_post(rank, step, traits,
                     dfp_max(rank->sending_until_ps - dfp_rank_drain_ps(rank, bytes), dfp_rank_now_ps(rank)), *rest);
}

void dfp_message_submit_part(dfp_rank *rank, dfp_control_kind step, dfp_traits traits, const dfp_control *rest)
{
    dfp_control part = *rest, later = *rest;

    part.bytes = next_part_bytes(rank, rest);
    later.bytes -= part.bytes;
    submit(rank, rank, step == DFP_CONTROL_GET_PART ? DFP_KIND_GET : DFP_KIND_DATA, traits, (uint32_t)rest->sent_ps,
           &part, order_of_parts(rest), later.bytes > 0);
    if (later.bytes)
        post_part(rank, step, traits, &later, 0);
}

static uint32_t order_of(const dfp_rank *rank, int64_t bytes)
{
    const dfp_model *model = &rank->network->model;

    return DFP_UNLIKELY(dfp_model_has_trains(model)) && !dfp_is_endless(bytes)
               ? dfp_train_order_of(model, dfp_rank_job(rank), bytes)
               : 0;
}

void dfp_message_submit(dfp_rank *rank, dfp_packet_kind kind, dfp_traits traits, uint32_t id, const dfp_control *what)
{
    const uint32_t order = order_of(rank, what->bytes);

    traits = dfp_message_choose(rank, kind, traits, what);
    if (DFP_UNLIKELY(part_rate(rank, kind == DFP_KIND_GET, what->peer) > 0) && what->bytes &&
        !dfp_is_endless(what->bytes) && !rank->is_gpu)
        post_part(rank, kind == DFP_KIND_GET ? DFP_CONTROL_GET_PART : DFP_CONTROL_SEND_PART, traits,
                  &(dfp_control){.to = rank->number,
                                 what->peer,
                                 what->tag,
                                 what->token,
                                 what->bytes,
                                 (int64_t)order << ORDER_SHIFT | id},
                  dfp_rank_now_ps(rank));
    else
        submit(rank, rank, kind, traits, id, what, order, false);
}

void dfp_message_submit_for(dfp_rank *carrier, const dfp_rank *sender, dfp_traits traits, uint32_t id,
                            const dfp_control *what)
{
    const dfp_packet_kind kind = what->bytes ? DFP_KIND_DATA : DFP_KIND_EMPTY;

    submit(carrier, sender, kind, dfp_message_choose(carrier, kind, traits, what), id, what,
           order_of(sender, what->bytes), false);
}

void dfp_message_send_handshake(dfp_rank *rank, uint32_t peer, uint32_t id, dfp_packet_kind kind, dfp_traits traits)
{
    const dfp_model *model = dfp_rank_model(rank);

    if (dfp_rank_is_beside(rank, peer)) {
        dfp_message_post_arrival(rank, peer, kind, rank->endpoint, id,
                                 dfp_rank_now_ps(rank) + rank->type->nic.local_latency_ps);
        return;
    }
    dfp_hosts_add_active(rank->network, rank->job, 1);
    traits &= DFP_TRAIT_COLLECTIVE; /* It counts as a small message of the same operation. */
    if (dfp_transport_submits_handshakes(model)) {
        dfp_message_submit(rank, kind, traits, id, &(dfp_control){.peer = peer});
        return;
    }
    const dfp_control_packet handshake = {connection_to(rank, peer, traits, 0), id, (uint8_t)kind};

    if (DFP_UNLIKELY(model->transport->lookup_ps))
        dfp_directory_send_handshake(rank->transport, handshake, dfp_rank_now_ps(rank));
    else
        dfp_transport_send_control(rank->transport, handshake);
}

static void send_in_node(dfp_rank *rank, dfp_traits traits, uint32_t id, const dfp_control *send)
{
    const bool with_engine = traits & (DFP_TRAIT_TO_ENGINE | DFP_TRAIT_FROM_ENGINE);
    const int64_t left_ps =
        with_engine ? dfp_rank_now_ps(rank) : dfp_memory_left_ps(rank, traits, send->peer, send->bytes);
    const int64_t delay_ps =
        with_engine ? dfp_costs_landing_ps(dfp_rank_model(rank), traits) : rank->type->nic.local_latency_ps;
    /* The receiver of a rendezvous has the data already, and it is the sender that hears of that later. */
    const bool is_fetched = traits & DFP_TRAIT_RENDEZVOUS;

    dfp_message_post_arrival(rank, send->peer, DFP_KIND_DATA, rank->endpoint, id,
                             left_ps + (is_fetched ? 0 : delay_ps));
    if (!(traits & (DFP_TRAIT_ASKS | DFP_TRAIT_ANSWERS)))
        dfp_rank_wake_at(rank, left_ps + (is_fetched ? delay_ps : 0), send->token);
}

void dfp_message_send_data(dfp_rank *sender, dfp_traits traits, uint32_t id, const dfp_control *send)
{
    dfp_hosts_add_active(sender->network, sender->job, !dfp_is_endless(send->bytes));
    if (dfp_rank_is_beside(sender, send->peer))
        send_in_node(sender, traits, id, send);
    else
        dfp_message_submit(sender, send->bytes ? DFP_KIND_DATA : DFP_KIND_EMPTY, traits, id, send);
}

void dfp_message_launch(dfp_rank *sender, dfp_traits traits, const dfp_control *send)
{
    dfp_control envelope = *send;

    envelope.to = send->peer;
    envelope.peer = sender->number;
    const uint32_t id = dfp_control_post(sender, DFP_CONTROL_ENVELOPE, traits, DFP_SOONEST, envelope);

    if (traits & DFP_TRAIT_RENDEZVOUS) {
        dfp_map_put(&sender->host->maps->ungranted, dfp_message_identity(sender->endpoint, id),
                    dfp_message_new(sender, traits, send, dfp_job_endpoint(dfp_rank_job(sender), send->peer), id));
        dfp_message_send_handshake(sender, send->peer, id, DFP_KIND_REQUEST, traits);
    } else {
        dfp_message_send_data(sender, traits, id, send);
    }
}

void dfp_message_check_peer(const dfp_rank *rank, uint32_t peer, int64_t bytes)
{
    if (peer >= dfp_rank_job(rank)->ranks || bytes < 0)
        dfp_panic("rank %u of job %s asked for %lld bytes with rank %u, at %lld ps", rank->number,
                  dfp_rank_job(rank)->name, (long long)bytes, peer, (long long)dfp_rank_now_ps(rank));
}

void dfp_message_start(dfp_rank *sender, dfp_traits traits, const dfp_control *send)
{
    const bool local = dfp_rank_is_beside(sender, send->peer);
    const int64_t launch_ps = dfp_costs_launch_ps(sender, traits, send->bytes, local);

    if (launch_ps > dfp_rank_now_ps(sender) || (launch_ps && launch_ps == sender->fetched_ps))
        dfp_control_post(sender, DFP_CONTROL_LAUNCH, traits, launch_ps, *send);
    else
        dfp_message_launch(sender, traits, send);
}

static void start_sending(dfp_rank *rank, dfp_envelope envelope, dfp_traits traits, int64_t due_ps, uint64_t token)
{
    dfp_job_totals *totals = &dfp_job_state_of(rank)->totals;

    if (dfp_rank_job(rank)->by_puts)
        traits |= DFP_TRAIT_ONE_SIDED;
    traits |= envelope.is_collective * DFP_TRAIT_COLLECTIVE;
    if (envelope.is_protocol) {
        traits |= DFP_TRAIT_PROTOCOL;
    } else {
        totals->messages++;
        totals->bytes += (uint64_t)envelope.bytes;
    }
    const dfp_control send = {.to = rank->number, envelope.peer, envelope.tag, token, envelope.bytes, due_ps};

    if (DFP_UNLIKELY(rank->is_gpu))
        dfp_gpu_send(rank, traits & ~DFP_TRAIT_RENDEZVOUS, envelope.path, &send);
    else
        dfp_message_start(rank, traits, &send);
}

void dfp_rank_send(dfp_rank *rank, dfp_envelope envelope, uint64_t token)
{
    static const dfp_traits of_path[DFP_PATH_BY_SIMPLE + DFP_PATH_MULTICAST + 1] = {
        [DFP_PATH_TO_ENGINE] = DFP_TRAIT_ONE_SIDED | DFP_TRAIT_TO_ENGINE,
        [DFP_PATH_FROM_ENGINE] = DFP_TRAIT_ONE_SIDED | DFP_TRAIT_FROM_ENGINE,
        [DFP_PATH_AMONG_ENGINES] = DFP_TRAIT_ONE_SIDED | DFP_TRAIT_TO_ENGINE | DFP_TRAIT_FROM_ENGINE,
        [DFP_PATH_SHARED_MEMORY] = DFP_TRAIT_SHARED,
    };
    dfp_message_check_peer(rank, envelope.peer, envelope.bytes);
    const bool local = dfp_rank_is_beside(rank, envelope.peer);
    const int64_t most_eager_bytes = local ? rank->type->single_copy_bytes : rank->type->nic.rendezvous_bytes;

    if (envelope.path == DFP_PATH_SHARED_MEMORY && !local)
        dfp_panic("rank %u of job %s shares no memory with rank %u", rank->number, dfp_rank_job(rank)->name,
                  envelope.peer);
    bool eager = most_eager_bytes == DFP_UNSET || envelope.bytes <= most_eager_bytes || envelope.path ||
                 dfp_rank_job(rank)->by_puts;

    start_sending(rank, envelope, eager ? of_path[envelope.path] : DFP_TRAIT_RENDEZVOUS, dfp_rank_now_ps(rank), token);
}

void dfp_rank_put(dfp_rank *rank, dfp_envelope envelope, int64_t due_ps, uint64_t token)
{
    dfp_message_check_peer(rank, envelope.peer, envelope.bytes);
    start_sending(rank, envelope, DFP_TRAIT_PUT, due_ps, token);
}

void dfp_rank_put_endless(dfp_rank *rank, uint32_t peer, uint64_t tag, int64_t start_ps)
{
    dfp_message_check_peer(rank, peer, 0);
    if (!dfp_rank_job(rank)->has_background || dfp_rank_is_beside(rank, peer))
        dfp_panic("rank %u of job %s cannot have an endless put to rank %u", rank->number, dfp_rank_job(rank)->name,
                  peer);
    dfp_control_post(rank, DFP_CONTROL_LAUNCH, DFP_TRAIT_PUT | (dfp_rank_job(rank)->by_puts ? DFP_TRAIT_ONE_SIDED : 0),
                     start_ps, (dfp_control){.to = rank->number, peer, tag, 0, DFP_ENDLESS_BYTES, start_ps});
}
