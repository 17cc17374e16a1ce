#include "components/router/controller.h"

#include "components/qos/qos.h"
#include "core/util/map.h"

/* One that has ended, and has large flows. */
typedef struct {
    int64_t index;
    DFP_ARRAY(dfp_measured_flow) flows;
    void *routes; /* NULL until a packet needs them. */
} interval;

typedef struct {
    const dfp_model *model; /* As its routing sees it. */
    int64_t next_end_ps;    /* Until then it has nothing to share. */
    DFP_QUEUE(interval) ended;
    dfp_map *counts; /* For each unit: bytes, in the place of a pointer, by flow and then by interval and router. */
} controller;

/* Traffic classes that share an instance of a routing share its controller. */
struct dfp_controllers {
    controller items[DFP_MAX_TRAFFIC_CLASSES];
    size_t count;
};

static controller *controller_of(dfp_controllers *all, const dfp_model *own)
{
    for (size_t i = 0; i < all->count; i++)
        if (all->items[i].model->routing_self == own->routing_self)
            return &all->items[i];
    return NULL;
}

static void add_bytes(dfp_map *counts, dfp_map_key key, uint64_t bytes)
{
    dfp_map_put(counts, key,
                (void *)((uintptr_t)dfp_map_get(counts, key) + bytes)); // NOLINT(performance-no-int-to-ptr)
}

/* The interval whose routes apply at a time. It is negative until the first do. */
static int64_t installed_at(const dfp_model *own, int64_t time_ps)
{
    return (time_ps - dfp_max(own->needs.install_ps, own->lookahead_ps)) / own->needs.flow_interval_ps - 1;
}

static const void *meet(const dfp_view *view, const dfp_packet *packet)
{
    dfp_network *network = dfp_network_of_view(view);
    const dfp_model *own = view->model;
    controller *self = controller_of(network->controllers, own);
    const uint64_t index = (uint64_t)(view->now_ps / own->needs.flow_interval_ps);
    const int64_t installed = installed_at(own, view->now_ps);

    add_bytes(&self->counts[network->scheduler.unit],
              (dfp_map_key){(uint64_t)packet->source << 32 | packet->destination,
                            index * own->shape.routers + view->node->id},
              packet->bytes);
    for (size_t i = self->ended.first; i < self->ended.count && self->ended.items[i].index <= installed; i++) {
        interval *one = &self->ended.items[i];

        if (one->index < installed)
            continue;
        if (!one->routes)
            one->routes =
                own->routing->plan_measured(own->routing_self, &network->model, one->flows.items, one->flows.count);
        return one->routes;
    }
    return NULL;
}

typedef DFP_ARRAY(dfp_flow_report) report_list;

/* Takes the intervals before `open` out of a unit's counts. A NIC may spread a flow over a router for each port. */
static void take_reports(const dfp_model *own, dfp_map *counts, int64_t open, report_list *reports)
{
    dfp_map later = {0};

    for (size_t i = 0; i < counts->capacity; i++) {
        const dfp_map_entry entry = counts->entries[i];
        const dfp_flow_report report = {
            (int64_t)(entry.key.low / own->shape.routers),
            {(uint32_t)(entry.key.high >> 32), (uint32_t)entry.key.high, (uintptr_t)entry.value}};

        if (entry.value && report.interval >= open)
            dfp_map_put(&later, entry.key, entry.value);
        else if (entry.value && report.flow.bytes >= own->needs.least_flow_bytes / own->shape.nic_ports)
            *DFP_PUSH(*reports) = report;
    }
    free(counts->entries);
    *counts = later;
}

static int by_interval(const void *left, const void *right)
{
    return DFP_COMPARE(((const dfp_flow_report *)left)->interval, ((const dfp_flow_report *)right)->interval);
}

static void add_reports(controller *self, dfp_flow_report *reports, size_t count)
{
    interval *last = NULL;

    if (count)
        qsort(reports, count, sizeof *reports, by_interval);
    for (size_t i = 0; i < count; i++) {
        if (!last || last->index != reports[i].interval)
            *(last = DFP_PUSH(self->ended)) = (interval){reports[i].interval};
        *DFP_PUSH(last->flows) = reports[i].flow;
    }
}

static void forget_before(controller *self, int64_t index)
{
    while (self->ended.count && DFP_FRONT(self->ended)->index < index) {
        if (DFP_FRONT(self->ended)->routes)
            self->model->routing->free_routes(DFP_FRONT(self->ended)->routes);
        free(DFP_FRONT(self->ended)->flows.items);
        DFP_DROP_FRONT(self->ended);
    }
}

void dfp_controllers_step(dfp_network *network, int64_t next_ps, dfp_report_sharer *share, const void *context)
{
    dfp_controllers *all = network->controllers;

    for (controller *self = all->items; self < all->items + all->count; self++) {
        if (next_ps < self->next_end_ps)
            continue;
        const int64_t open = next_ps / self->model->needs.flow_interval_ps;
        report_list mine = {0};
        size_t count = 0;

        for (uint32_t unit = 0; unit < network->unit_count; unit++)
            take_reports(self->model, &self->counts[unit], open, &mine);
        dfp_flow_report *reports = share(context, mine.items, mine.count, &count);

        add_reports(self, reports, count);
        forget_before(self, installed_at(self->model, next_ps));
        self->next_end_ps = (open + 1) * self->model->needs.flow_interval_ps;
        free(reports);
        free(mine.items);
    }
}

static void code_interval(const dfp_model *own, dfp_codec *codec, interval *one)
{
    DFP_CODE_BELOW(codec, one->index, DFP_NEVER);
    DFP_CODE_LENGTH(codec, one->flows);
    for (size_t i = 0; i < one->flows.count; i++) {
        DFP_CODE_BELOW(codec, one->flows.items[i].source, own->shape.endpoints);
        DFP_CODE_BELOW(codec, one->flows.items[i].destination, own->shape.endpoints);
        DFP_CODE(codec, one->flows.items[i].bytes);
    }
}

void dfp_controllers_code(dfp_network *network, dfp_codec *codec)
{
    dfp_controllers *all = network->controllers;

    for (controller *self = all->items; self < all->items + all->count; self++) {
        DFP_CODE_QUEUE_LENGTH(codec, self->ended);
        for (size_t i = self->ended.first; i < self->ended.count; i++)
            code_interval(self->model, codec, &self->ended.items[i]);
    }
}

static void code_counts(const dfp_model *own, dfp_codec *codec, dfp_map *counts)
{
    dfp_map_entry *sorted = dfp_map_sorted(counts);

    for (size_t i = 0, count = dfp_code_count(codec, counts->count); i < count && !codec->failed; i++) {
        dfp_map_entry entry = codec->restores ? (dfp_map_entry){0} : sorted[i];
        uint64_t bytes = (uintptr_t)entry.value;

        DFP_CODE(codec, entry.key.high);
        DFP_CODE(codec, entry.key.low);
        DFP_CODE(codec, bytes);
        if (codec->restores && dfp_code_check(codec, bytes && !dfp_map_get(counts, entry.key) &&
                                                         entry.key.high >> 32 < own->shape.endpoints &&
                                                         (uint32_t)entry.key.high < own->shape.endpoints))
            add_bytes(counts, entry.key, bytes);
    }
    free(sorted);
}

static void code_unit(dfp_network *network, uint32_t unit, dfp_codec *codec)
{
    dfp_controllers *all = network->controllers;

    for (controller *self = all->items; self < all->items + all->count; self++)
        code_counts(self->model, codec, &self->counts[unit]);
}

static bool is_used(const dfp_model *model)
{
    return model->needs.flow_interval_ps;
}

static void open_controllers(dfp_network *network, size_t first_counter)
{
    dfp_controllers *all = network->controllers = DFP_NEW(dfp_controllers, 1);

    (void)first_counter;
    for (uint32_t i = 0; i < dfp_traffic_class_count(&network->model); i++) {
        const dfp_model *own = dfp_model_of_class(&network->model, i);

        if (is_used(own) && !controller_of(all, own))
            all->items[all->count++] = (controller){own, .counts = DFP_NEW(dfp_map, network->unit_count)};
    }
    network->stats.epoch.meet_controller = meet;
}

static void close_controllers(dfp_network *network)
{
    dfp_controllers *all = network->controllers;

    for (controller *self = all->items; self < all->items + all->count; self++) {
        forget_before(self, DFP_NEVER);
        for (uint32_t unit = 0; unit < network->unit_count; unit++)
            free(self->counts[unit].entries);
        free(self->counts);
        free(self->ended.items);
    }
    free(all);
}

const dfp_component dfp_controller_component = {
    .is_used = is_used, .open = open_controllers, .close = close_controllers, .code_unit = code_unit};
