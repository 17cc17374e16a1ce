#include "components/network/drop.h"

#include "components/network/meters.h"

static const dfp_counter counters[] = {
    [DFP_DROP_LINK_DOWN] = {"dropped_link_down", "packets", "Packets that were sent into a failed link."},
    [DFP_DROP_NO_ROUTE] = {"dropped_no_route", "packets", "Packets for which a router found no route."},
    [DFP_DROP_BUFFER_FULL] = {"dropped_buffer_full", "packets", "Packets that met a full buffer after a lossy link."},
    [DFP_DROP_BIT_ERRORS] = {"dropped_bit_errors", "packets", "Packets with errors that neither FEC nor retry mended."},
    [DFP_DROP_SILENTLY] = {"dropped_silently", "packets", "Packets lost by a link that flaps or drops silently."},
    [DFP_DROP_UNREACHABLE] = {"dropped_unreachable", "packets",
                              "Packets that their NIC refused, since faults had cut their destination off."},
    {0},
};

static void count(dfp_network *network, const dfp_packet *packet, dfp_drop_reason reason, int64_t now_ps)
{
    dfp_stats *stats = &network->stats;
    const bool is_measured = packet->flags & DFP_PACKET_MEASURED;

    stats->totals.digest += dfp_hash_pair(dfp_packet_identity(packet), (uint64_t)now_ps);
    stats->totals.dropped++;
    stats->epoch.sample->dropped++;
    dfp_epoch_count(&stats->epoch, network->first_drop_counter + reason, 1);
    if (packet->flags & DFP_PACKET_OF_JOB || (network->model.long_packets && packet->is_control) ||
        dfp_packet_is_acknowledged(&network->model, packet))
        return;
    stats->totals.lost[stats->epoch.part]++;
    stats->totals.shed[stats->epoch.part] += reason == DFP_DROP_BUFFER_FULL;
    stats->totals.measured_lost += is_measured;
    stats->outstanding -= is_measured;
}

_Static_assert(offsetof(dfp_packet, due_ps) == offsetof(dfp_sequenced_event, sequence), "a timeout is a packet");

/* Where no sequence numbers are simulated, the timeout is posted from where the packet is lost. */
static void post_timeout(dfp_network *network, dfp_packet lost, int64_t now_ps)
{
    const dfp_model *model = &network->model;
    const dfp_address to = dfp_network_address(network, dfp_timeout_endpoint(&lost));

    lost.time_ps = now_ps + dfp_max(model->nic.timeout_ps, model->lookahead_ps);
    lost.component = to.component;
    lost.slot = model->slots.timeout;
    lost.first_due_ps = lost.due_ps;
    lost.due_ps = (int64_t)dfp_packet_identity(&lost);
    dfp_post_sequenced(&network->scheduler, to.unit, (const dfp_sequenced_event *)&lost);
}

void dfp_drop_late(dfp_network *network, const dfp_link *port, const dfp_packet *packet, dfp_drop_reason reason,
                   int64_t now_ps, int64_t delay_ps)
{
    count(network, packet, reason, now_ps);
    dfp_meter_count(network, port, DFP_METER_DROPS);
    dfp_trace_end_packet(&network->trace, packet, DFP_DROPPED, now_ps);
    if (!network->model.nic.acknowledges && (packet->flags & DFP_PACKET_OF_JOB || network->model.nic.awaits_traffic))
        post_timeout(network, *packet, now_ps + delay_ps);
}

void dfp_drop(dfp_network *network, const dfp_link *port, const dfp_packet *packet, dfp_drop_reason reason,
              int64_t now_ps)
{
    dfp_drop_late(network, port, packet, reason, now_ps, 0);
}

void dfp_trim(dfp_network *network, const dfp_link *port, dfp_packet *packet, bool is_last_hop, int64_t now_ps)
{
    dfp_meter_count(network, port, DFP_METER_TRIMS);
    network->stats.totals.trimmed++;
    dfp_trace_end_packet(&network->trace, packet, DFP_DROPPED, now_ps);
    packet->bytes = network->model.control_bytes;
    packet->flags &= (uint8_t) ~(DFP_PACKET_TRACED | DFP_PACKET_MEASURED | DFP_PACKET_SEQUENCED);
    packet->kind = DFP_KIND_NOTICE;
    packet->is_control = true;
    packet->message =
        (dfp_receipt){{DFP_RECEIPT_TRIM, .detail = DFP_TRIM_ON_ITS_WAY | (is_last_hop ? DFP_TRIM_AT_LAST_HOP : 0)}}
            .word;
}

static void open_drops(dfp_network *network, size_t first_counter)
{
    network->first_drop_counter = first_counter;
}

const dfp_component dfp_drop_component = {.is_used = dfp_may_drop, .counters = counters, .open = open_drops};
