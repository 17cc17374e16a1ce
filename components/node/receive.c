/* Receiving messages, and matching them in MPI's order. The receiver files a message's envelope, and acts on it only
 * when a packet of that message has really arrived. */
#include "components/node/host.h"
#include "components/train.h"

/* Ends a receive whose message is matched and whole. */
static void deliver(dfp_message *message)
{
    if (message->traits & DFP_TRAIT_RENDEZVOUS) {
        dfp_rendezvous_end(message);
        return;
    }
    dfp_costs_receive(message);
    dfp_message_free(message);
}

static void match(dfp_message *message, uint64_t token, uint32_t processor)
{
    message->processor = processor;
    message->matched = true;
    message->token = token;
    if (message->traits & DFP_TRAIT_RENDEZVOUS)
        dfp_rendezvous_answer(message);
    else if (!message->packets_left)
        deliver(message);
}

/* Remembers what a receive with a wildcard has taken, so that a stuck job can say where a missing message went. */
static void note_wildcard(const dfp_message *message, uint32_t peer, uint64_t tag, uint64_t token)
{
    dfp_wild_matches *matches = dfp_wild_matches_of(message->rank);

    if (matches && (peer == DFP_ANY_RANK || tag == DFP_ANY_TAG))
        *DFP_PUSH(*matches) =
            (dfp_wild_match){token, message->tag, message->peer, peer == DFP_ANY_RANK, tag == DFP_ANY_TAG};
}

void dfp_rank_receive(dfp_rank *rank, uint32_t peer, uint64_t tag, uint64_t token)
{
    dfp_message_check_peer(rank, peer == DFP_ANY_RANK ? 0 : peer, 0);
    dfp_message *message = (dfp_message *)dfp_match_take_message(&rank->unexpected, peer, tag);

    if (message) {
        note_wildcard(message, peer, tag, token);
        match(message, token, rank->processor);
        return;
    }
    dfp_receive *receive = dfp_free_list_take(&dfp_hosts_of(rank)->free_receives, sizeof *receive);
    *receive = (dfp_receive){.token = token, .processor = rank->processor};
    dfp_match_add_receive(&rank->posted, &receive->entry, peer, tag);
}

/* Gives a message to the first receive that it fits, or keeps it for a later one. */
static void offer(dfp_message *message)
{
    dfp_rank *rank = message->rank;
    dfp_receive *receive = (dfp_receive *)dfp_match_take_receive(&rank->posted, message->peer, message->tag);

    message->unexpected = !receive;
    if (!receive) {
        dfp_match_add_message(&rank->unexpected, &message->entry, message->peer, message->tag);
        return;
    }
    note_wildcard(message, receive->entry.peer, receive->entry.tag, receive->token);
    match(message, receive->token, receive->processor);
    dfp_free_list_give(&dfp_hosts_of(rank)->free_receives, receive);
}

/* Adaptive routing may let a message overtake an earlier one from the same rank, and MPI does not. So a message is
 * offered only after those before it. */
static void announce(dfp_message *message)
{
    dfp_map *unannounced = &message->rank->host->maps->unannounced;

    message->announced = true;
    while (message && message->announced && !message->held_back) {
        dfp_message *next = message->behind;

        message->behind = NULL;
        if (next)
            next->held_back = false;
        else
            dfp_map_remove(unannounced, dfp_message_pair(message));
        offer(message);
        message = next;
    }
}

void dfp_message_expect(dfp_rank *receiver, dfp_traits traits, const dfp_control *envelope)
{
    dfp_host_maps *maps = receiver->host->maps;
    /* Its source need not be its sender's endpoint, since a GPU may send by another rank's NIC. */
    dfp_message *message =
        dfp_message_new(receiver, traits, envelope, dfp_control_source(envelope), (uint32_t)envelope->head.sequence);

    dfp_map_put(&maps->incoming, dfp_message_identity(message->peer_endpoint, message->id), message);
    if (traits & DFP_TRAIT_PUT)
        return;
    dfp_message *before = dfp_map_get(&maps->unannounced, dfp_message_pair(message));
    if (before)
        before->behind = message;
    message->held_back = before != NULL;
    dfp_map_put(&maps->unannounced, dfp_message_pair(message), message);
}

static void count_arrival(const dfp_message *message)
{
    const dfp_rank *rank = message->rank;
    dfp_network *network = rank->network;
    dfp_job_totals *totals = &dfp_job_state_of(rank)->totals;
    int64_t now_ps = dfp_rank_now_ps(rank);

    dfp_hosts_add_active(network, rank->job, -1);
    totals->end_ps = dfp_max(totals->end_ps, now_ps);
    if (message->traits & DFP_TRAIT_PROTOCOL)
        return;
    /* In a steady state, those that arrive after the warm-up are a fair sample, however many are under way. */
    if (now_ps >= network->model.measure_start_ps)
        dfp_histogram_add(&totals->latency_ps, now_ps - message->sent_ps);
    if (dfp_draw_hits(dfp_hash_pair(network->trace_salt, (uint64_t)message->peer_endpoint << 32 | message->id),
                      network->model.recording.message_chance))
        *DFP_PUSH(network->trace.messages) = (dfp_message_record){
            .key = {now_ps, message->peer_endpoint, message->id,
                    .getter = message->traits & DFP_TRAIT_ANSWERS ? rank->endpoint + 1 : 0},
            .sent_ps = message->sent_ps,
            .bytes = message->bytes,
            .tag = message->tag,
            .from_rank = message->peer,
            .to_rank = rank->number,
            .destination = rank->endpoint,
            .job = rank->job,
        };
}

static void end_put(dfp_message *message)
{
    const dfp_job *job = dfp_rank_job(message->rank);

    if (message->traits & DFP_TRAIT_ASKS) {
        dfp_rendezvous_serve_get(message);
    } else if (message->traits & DFP_TRAIT_ANSWERS) {
        dfp_rendezvous_end(message);
    } else {
        if (job->workload->arrived)
            job->workload->arrived(job->self, message->rank, message->peer, message->tag);
        if (DFP_UNLIKELY(job->flow_bins))
            dfp_flow_count_arrival(message);
        dfp_message_free(message);
    }
}

/* A packet that answers one of this host's is about a message that this host has numbered. */
static dfp_map_key key_of(dfp_packet_kind kind, uint32_t source, uint32_t destination, uint32_t id)
{
    return dfp_message_identity(kind == DFP_KIND_GRANT || kind == DFP_KIND_GOT ? destination : source, id);
}

static dfp_message *find(const dfp_host *host, dfp_packet_kind kind, uint32_t source, uint32_t destination, uint32_t id)
{
    dfp_message *message = dfp_map_get(kind == DFP_KIND_GRANT ? &host->maps->ungranted : &host->maps->incoming,
                                       key_of(kind, source, destination, id));

    if (!message)
        dfp_panic("endpoint %u got a packet of unknown message %u from %u, at %lld ps", destination, id, source,
                  (long long)host->network->hosts->now_ps);
    dfp_prefetch(message, sizeof *message);
    __builtin_prefetch(host->first_rank->posted.oldest);
    __builtin_prefetch(host->first_rank->state);
    return message;
}

uint32_t dfp_message_connection_of(const dfp_network *network, const dfp_packet *packet)
{
    const dfp_job *job = &network->model.jobs[packet->job];

    if (!job->workload->connection && !dfp_ranks_connect(&network->model, job))
        return 0;
    const dfp_message *message =
        dfp_map_get(&network->hosts->maps[network->scheduler.unit].incoming,
                    key_of(packet->kind, packet->source, packet->destination, packet->message));

    if (!message)
        return 0;
    /* The data of a get belongs to the connection on which its receiver asked for it. */
    const bool is_pulled = packet->kind == DFP_KIND_GOT;
    const uint32_t own = message->rank->number;

    return dfp_message_connection(message->rank, is_pulled ? own : message->peer, is_pulled ? message->peer : own,
                                  message->traits, message->tag);
}

static bool brings_data(dfp_packet_kind kind)
{
    return kind == DFP_KIND_DATA || kind == DFP_KIND_GOT;
}

bool dfp_message_count_packet(dfp_host *host, const dfp_packet *packet)
{
    if (!host->arriving)
        return false;
    const dfp_map_key key = key_of(packet->kind, packet->source, packet->destination, packet->message);

    if (brings_data(packet->kind) && key.high == host->arriving_key.high && key.low == host->arriving_key.low &&
        host->arriving->packets_left > 1 && !(packet->flags & DFP_PACKET_TRAIN)) {
        host->arriving->packets_left--;
        return true;
    }
    host->arriving = NULL;
    return false;
}

static void arrive(dfp_host *host, dfp_message *message, dfp_packet_kind kind, dfp_map_key key, bool whole)
{
    if (kind == DFP_KIND_GRANT) {
        dfp_rendezvous_on_grant(message);
        return;
    }
    if (kind != DFP_KIND_REQUEST)
        message->packets_left = whole ? 0 : message->packets_left - 1;
    if (!message->packets_left) {
        dfp_map_remove(&host->maps->incoming, key);
        count_arrival(message);
    }
    if (message->traits & DFP_TRAIT_PUT) {
        if (!message->packets_left)
            end_put(message);
    } else if (!message->announced) {
        announce(message);
    } else if (message->matched && !message->packets_left) {
        deliver(message);
    }
}

void dfp_message_arrive(dfp_host *host, dfp_packet_kind kind, uint32_t source, uint32_t destination, uint32_t id,
                        bool whole)
{
    arrive(host, find(host, kind, source, destination, id), kind, key_of(kind, source, destination, id), whole);
}

void dfp_message_land(dfp_host *host, const dfp_packet *packet, int64_t taken_ps)
{
    const dfp_packet_kind kind = packet->kind;
    const dfp_map_key key = key_of(kind, packet->source, packet->destination, packet->message);
    const dfp_model *model = &host->network->model;
    dfp_message *message = find(host, kind, packet->source, packet->destination, packet->message);

    /* All but the last packet of a train change nothing else. */
    if (DFP_UNLIKELY(packet->flags & DFP_PACKET_TRAIN))
        message->packets_left -= dfp_packet_count(packet) - 1;
    if (message->packets_left > 2 && brings_data(kind) &&
        (message->announced || message->traits & DFP_TRAIT_PUT || model->nic.host_latency_ps)) {
        host->arriving = message;
        host->arriving_key = key;
    }
    if (taken_ps == packet->time_ps && !model->nic.host_latency_ps)
        arrive(host, message, kind, key, false);
    else if (kind != DFP_KIND_REQUEST && kind != DFP_KIND_GRANT && message->packets_left > 1)
        message->packets_left--;
    else
        dfp_message_post_arrival(message->rank, message->rank->number, kind, packet->source, packet->message,
                                 taken_ps + dfp_costs_landing_ps(model, message->traits));
}
