/* CODES connection files: records of little-endian 32-bit numbers, one for each direction of a link. The inter-group
 * file has (source, destination); the intra-group file, which stands for every group, may add a colour. */
#include "core/util/bytefile.h"
#include "elements/topology/wiring/arcs.h"

enum { PLAIN_BYTES = 8, COLOURED_BYTES = 12, MOST_IN_GROUP = 65535, MOST_ROUTERS = 1 << 22 };

static uint32_t number_at(const unsigned char *bytes)
{
    return bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

/* `record` is padded with zeros, which make a link without a colour green. */
static bool add_record(dfp_arcs *arcs, const unsigned char *record, bool is_global, uint32_t routers)
{
    uint32_t place = (uint32_t)arcs->list.count + 1, colour = number_at(record + PLAIN_BYTES);
    uint32_t from = number_at(record), to = number_at(record + sizeof from), highest = (uint32_t)dfp_max(from, to);

    if (place > DFP_WIRING_MOST_ENTRIES)
        return DFP_REFUSE_ARC(arcs, 0, "a file may hold at most %d records", DFP_WIRING_MOST_ENTRIES);
    if (highest >= MOST_ROUTERS)
        return DFP_REFUSE_ARC(arcs, place,
                              "router %d is outside 0 to %u; with wiring_intra, both files must be CODES's binary "
                              "ones, in little-endian order",
                              (int32_t)highest, routers - 1);
    if (highest >= routers)
        return DFP_REFUSE_ARC(arcs, place, "router %u is outside a group of %u; see topology.wiring_group_size",
                              highest, routers);
    if (colour > DFP_BLACK_ARC)
        return DFP_REFUSE_ARC(arcs, place,
                              "the colour is %d, not 0 (green) or 1 (black); see topology.wiring_record_size",
                              (int32_t)colour);
    *DFP_PUSH(arcs->list) = (dfp_arc){from, to, place, is_global ? DFP_BLUE_ARC : (dfp_arc_colour)colour};
    return true;
}

static bool read_records(dfp_arcs *arcs, bool is_global, uint32_t routers)
{
    dfp_bytefile *file = dfp_bytefile_open(arcs->path, arcs->error);
    unsigned char record[COLOURED_BYTES] = {0};
    uint32_t count = 0;
    bool ok = file != NULL;

    while (ok && (ok = dfp_bytefile_read(file, record, arcs->record_bytes, &count, arcs->error)) && count)
        ok = count == arcs->record_bytes
                 ? add_record(arcs, record, is_global, routers)
                 : DFP_REFUSE_ARC(arcs, arcs->list.count + 1, "the file ends %u bytes into this record", count);
    dfp_bytefile_close(file);
    return ok && (arcs->list.count || routers == 1 || DFP_REFUSE_ARC(arcs, 0, "the file is empty")) &&
           dfp_arcs_pair(arcs);
}

static uint32_t routers_named(const dfp_arcs *arcs)
{
    int64_t highest = 0;

    for (size_t i = 0; i < arcs->list.count; i++)
        highest = dfp_max(highest, arcs->list.items[i].from);
    return (uint32_t)highest + 1;
}

static bool read_intra(dfp_arcs *arcs, int64_t given_size)
{
    if (!read_records(arcs, false, given_size == DFP_UNSET ? MOST_IN_GROUP : (uint32_t)given_size))
        return false;
    uint32_t size = routers_named(arcs), width = size;

    if (given_size != DFP_UNSET && given_size != size)
        return DFP_REFUSE(arcs->error, "topology.wiring_group_size", "%s describes a group of %u routers, not %lld",
                          arcs->path, size, (long long)given_size);
    /* The shortest black link spans one chassis. */
    for (size_t i = 0; i < arcs->list.count; i++) {
        const dfp_arc *arc = &arcs->list.items[i];

        if (arc->colour == DFP_BLACK_ARC && arc->from < arc->to)
            width = (uint32_t)dfp_min(width, arc->to - arc->from);
    }
    if (size % width)
        return DFP_REFUSE_ARC(arcs, 0, "black links imply chassis of %u routers, which do not make a group of %u",
                              width, size);
    arcs->wiring->routers_per_chassis = width;
    arcs->wiring->chassis_per_group = size / width;
    return dfp_arcs_take_local(arcs, 1);
}

static bool read_inter(dfp_arcs *arcs)
{
    uint32_t size = arcs->wiring->chassis_per_group * arcs->wiring->routers_per_chassis;

    if (!read_records(arcs, true, MOST_ROUTERS))
        return false;
    arcs->wiring->groups = (routers_named(arcs) + size - 1) / size;
    return dfp_arcs_take_global(arcs);
}

bool dfp_codes_read(const dfp_wiring_keys *keys, dfp_wiring *wiring, dfp_error *error)
{
    if (keys->record_bytes != PLAIN_BYTES && keys->record_bytes != COLOURED_BYTES)
        return DFP_REFUSE(error,
                          keys->record_bytes == DFP_UNSET ? "topology.wiring_intra" : "topology.wiring_record_size",
                          "set wiring_record_size to 12B (dragonfly-dally and -custom) or 8B (no colours); the file "
                          "does not say which it has");
    dfp_arcs intra = {
        .path = keys->intra_path, .record_bytes = (uint32_t)keys->record_bytes, .wiring = wiring, .error = error};
    dfp_arcs inter = {.path = keys->path, .record_bytes = PLAIN_BYTES, .wiring = wiring, .error = error};
    bool ok = read_intra(&intra, keys->group_size) && read_inter(&inter);

    free(intra.list.items);
    free(inter.list.items);
    return ok;
}
