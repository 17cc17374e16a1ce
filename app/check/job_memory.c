#include "app/check/job_memory.h"

#include <math.h>

#include "components/batch.h"
#include "components/network/port.h"
#include "components/node/host.h"
#include "components/router/router.h"
#include "components/transport/recovery.h"

/* What malloc adds to a block. A map is a quarter to half full, and has its old table too while it grows. */
#define BLOCK(type) (double)(sizeof(type) + 16)
#define LEAST_KEY_BYTES (2.0 * sizeof(dfp_map_entry))
#define MOST_KEY_BYTES (6.0 * sizeof(dfp_map_entry))
/* A control event, with its places in the sorter's two arrays and among the completions, all of which double. */
#define MOST_EVENT_BYTES (double)(sizeof(dfp_control) + 4 * sizeof(void *) + 2 * sizeof(dfp_completion))
/* Assumed: the most that a workload's plan takes for a rank, and the indexes in which one envelope is filed. */
enum { PLAN_BYTES = 64, INDEXES = 3 };

/* Of a workload that does not say: each rank has one message under way. */
static dfp_job_demand demand_of(const dfp_job *job, const dfp_model *model)
{
    const double ranks = job->ranks;
    dfp_job_demand demand = {0};

    if (job->workload->demand)
        job->workload->demand(job->self, job, model, &demand);
    else
        demand = (dfp_job_demand){{ranks, 0}, {ranks, ranks}, ranks, ranks, ranks * ranks};
    return demand;
}

/* What all the routers' buffers hold. A packet on a link has its place in one. */
static double buffer_bytes(const dfp_model *model)
{
    double bytes = 0;

    for (uint32_t i = 0; i < model->type_count; i++)
        bytes += (double)model->types[i].links * model->vcs *
                 ((double)model->classes[i].buffer_bytes + model->output_buffer_bytes);
    if (model->router.model->memory_bytes)
        bytes += model->shape.routers * (double)model->router.model->memory_bytes(model->router.self);
    return bytes;
}

/* Puts that only the network holds back can fill its buffers, if the run is long enough. */
static double streamed_messages(const dfp_job *job, const dfp_model *model, const dfp_job_demand *demand)
{
    const bool is_open_loop = job->open_loop.load > 0;
    const double bytes = (double)(is_open_loop ? job->open_loop.message_bytes : demand->stream_bytes);
    const double load = is_open_loop ? job->open_loop.load : 1;

    if (bytes == 0)
        return 0;
    return fmin(buffer_bytes(model),
                dfp_job_endpoint_count(job) * load * model->endpoint_bytes_per_ps * (double)model->stop_ps) /
           bytes;
}

double dfp_estimate_transport_bytes(const dfp_model *model)
{
    return BLOCK(dfp_transport) + model->transport->queues * (double)sizeof(dfp_send_queue) + BLOCK(dfp_connection);
}

/* In an acknowledged transport, every connection keeps its receiver and its sequence number. Its sender lasts for up to
 * a timeout after its last packet, and remembers each that is under way in a ring that may be half empty. */
static double acknowledged_bytes(const dfp_model *model, double pairs, double packets)
{
    const double timeout_packets =
        (double)model->shape.endpoints * (double)model->nic.timeout_ps / (double)model->classes->full_packet_ps;

    return pairs * (BLOCK(dfp_receiving) + 2 * MOST_KEY_BYTES) + packets * 2 * (double)sizeof(dfp_sent) +
           fmin(pairs, packets + timeout_packets) * ((double)model->transport->connection_bytes +
                                                     4 * (double)sizeof(dfp_sent) + MOST_KEY_BYTES + MOST_EVENT_BYTES);
}

/* Each open-loop packet that is held back or under way may have a connection, which its receiver lists, an
 * acknowledgement and a timer. A control by rates keeps every connection that has been slowed. */
double dfp_estimate_controlled_traffic_bytes(const dfp_model *model, double pairs)
{
    const double held = (double)model->shape.endpoints * (double)model->transport->injection_packets;
    const double packets = held + buffer_bytes(model) / model->packet_bytes;

    if (model->nic.acknowledges)
        return held * BLOCK(dfp_transfer) + acknowledged_bytes(model, pairs, packets);
    return held * BLOCK(dfp_transfer) +
           (model->congestion->pace ? pairs : fmin(pairs, packets)) *
               (BLOCK(dfp_connection) + 2 * MOST_KEY_BYTES + MOST_EVENT_BYTES) +
           packets * 2 * (double)sizeof(dfp_control_packet);
}

/* When each memory domain is free, and the link between sockets. A node that jobs share is counted for each. */
static double node_bytes(const dfp_job *job, const dfp_model *model)
{
    double bytes = 0;

    for (uint32_t node = 0; node < job->nodes; node++)
        bytes += BLOCK(int64_t) + LEAST_KEY_BYTES +
                 (double)dfp_type_of_endpoint(model, job->endpoints[node])->memory_domains * sizeof(int64_t);
    return bytes;
}

static double fixed_bytes(const dfp_job *job, const dfp_model *model, const dfp_job_demand *demand)
{
    return demand->share_bytes + node_bytes(job, model) +
           dfp_job_endpoint_count(job) * (BLOCK(dfp_host) + dfp_estimate_transport_bytes(model)) +
           job->ranks * (double)(sizeof(dfp_rank) + sizeof(dfp_rank *) + job->state_bytes);
}

/* Where sending takes the host time, a send is only an event until its turn comes. Else one end at least holds it. */
static double usual_message_bytes(const dfp_job *job, const dfp_model *model, const dfp_job_demand *demand)
{
    const bool waits = (job->by_puts ? model->nic.put_overhead_ps : model->nic.send_overhead_ps) > 0;
    const double held_bytes = BLOCK(dfp_message) + LEAST_KEY_BYTES;

    return demand->usual.receives * BLOCK(dfp_receive) +
           demand->usual.sends * ((double)sizeof(dfp_control) + (waits ? 0 : held_bytes));
}

/* The estimate of the buffers counts full packets. A message may add a short one, in a ring that is half empty. */
static double most_message_bytes(const dfp_job *job, const dfp_model *model, const dfp_job_demand *demand)
{
    const double handshake_bytes =
        model->nic.rendezvous_bytes == DFP_UNSET ? 0 : MOST_KEY_BYTES + 2 * (double)sizeof(dfp_control_packet);
    const double incoming_bytes = BLOCK(dfp_message) + MOST_KEY_BYTES + 2 * (double)dfp_packet_stride(model);

    return demand->most.receives * BLOCK(dfp_receive) +
           demand->most.sends * (BLOCK(dfp_message) + MOST_EVENT_BYTES + handshake_bytes) +
           (demand->incoming + streamed_messages(job, model, demand)) * incoming_bytes +
           demand->envelopes * INDEXES * MOST_KEY_BYTES + job->ranks * (MOST_EVENT_BYTES + PLAN_BYTES);
}

/* A NIC has a flow for each connection on which it has data. A control by windows keeps it while a packet or its notice
 * is on the way, and the receiver lists its senders. One by rates keeps the flow of every connection that has been
 * slowed. */
static double most_flow_bytes(const dfp_job *job, const dfp_model *model, const dfp_job_demand *demand, double pairs)
{
    const dfp_congestion *control = model->congestion;
    const double flow_bytes = BLOCK(dfp_connection) + MOST_KEY_BYTES;
    const double sending = fmin(pairs, demand->most.sends + dfp_job_endpoint_count(job));
    const double packets =
        buffer_bytes(model) / model->packet_bytes + demand->incoming + streamed_messages(job, model, demand);

    if (model->nic.acknowledges)
        return acknowledged_bytes(model, pairs, packets);
    if (control->pace)
        return pairs * flow_bytes + sending * MOST_EVENT_BYTES;
    if (control->allows)
        return fmin(pairs, sending + packets) * (flow_bytes + MOST_KEY_BYTES + MOST_EVENT_BYTES);
    return sending * flow_bytes;
}

/* For the results file, each job has a count for every link of the units that its packets cross. */
static double link_count_bytes(const dfp_job *job, const dfp_model *model)
{
    const double ports = dfp_shape_ports(&model->shape);

    return dfp_job_endpoint_count(job) > 1 && dfp_model_counts_job_links(model) ? ports * sizeof(int64_t) : 0;
}

/* Queued jobs take turns, so at worst the machine is full of the one that takes most for each node. Every job keeps its
 * settings, its forecast and its results, at the measured RECORD_BYTES, and every NIC has a host. */
static dfp_job_memory in_turns(const dfp_model *model, dfp_job_memory all, dfp_job_memory densest)
{
    enum { RECORD_BYTES = 12000 };
    const double nodes = model->node_types->node_count;
    double kept_bytes = model->shape.endpoints * (BLOCK(dfp_host) + dfp_estimate_transport_bytes(model));

    for (const dfp_job *job = model->jobs; job < model->jobs + model->job_count; job++)
        kept_bytes += RECORD_BYTES + 2.0 * job->nodes * sizeof *job->endpoints;
    all.usual_bytes = kept_bytes + fmin(all.usual_bytes, nodes * densest.usual_bytes);
    all.most_bytes = kept_bytes + fmin(all.most_bytes, nodes * densest.most_bytes);
    all.usual_pairs = fmin(all.usual_pairs, model->shape.endpoints);
    return all;
}

dfp_job_memory dfp_estimate_job_memory(const dfp_model *model)
{
    dfp_job_memory memory = {0}, densest = {0};
    double link_bytes = 0;
    dfp_job_demand demand = {0};

    for (const dfp_job *job = model->jobs; job < model->jobs + model->job_count; job++) {
        if (job->absent)
            continue;
        /* Copies are alike. */
        if (job == model->jobs || job[-1].absent || job[-1].self != job->self || job[-1].ranks != job->ranks)
            demand = demand_of(job, model);
        const double pairs = dfp_job_endpoint_count(job) > 1 ? demand.pairs : 0;
        const double fixed = fixed_bytes(job, model, &demand);
        const dfp_job_memory before = memory;

        memory.usual_bytes += fixed + usual_message_bytes(job, model, &demand);
        memory.most_bytes += sizeof(dfp_job_state); /* Mostly histograms, of which a run touches little. */
        memory.most_bytes += fixed + demand.transient_bytes + most_message_bytes(job, model, &demand) +
                             most_flow_bytes(job, model, &demand, pairs);
        link_bytes += link_count_bytes(job, model);
        densest.usual_bytes = fmax(densest.usual_bytes, (memory.usual_bytes - before.usual_bytes) / job->nodes);
        densest.most_bytes = fmax(densest.most_bytes, (memory.most_bytes - before.most_bytes) / job->nodes);
        memory.usual_pairs += dfp_job_endpoint_count(job);
        memory.most_pairs += fmax(pairs, dfp_job_endpoint_count(job));
    }
    if (model->batch)
        memory = in_turns(model, memory, densest);
    memory.most_bytes += link_bytes;
    return memory;
}
