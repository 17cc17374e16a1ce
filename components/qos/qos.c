/* One routing that stands for those of all traffic classes. A packet never leaves its class's VCs, so its VC tells
 * whose it is. The hooks that concern one VC reach their class through the network's `routing_models`. */
#include "components/qos/qos.h"

#include <stdio.h>

#include "components/rule.h"

/* The start of a router's routing state; the classes' own follow. */
typedef struct {
    int64_t next_tick_ps[DFP_MAX_TRAFFIC_CLASSES];
} clocks;

/* An earlier class with the same instance of a routing, or NULL. */
static const dfp_traffic_class *twin_of(const dfp_services *qos, const dfp_traffic_class *traffic_class)
{
    for (const dfp_traffic_class *other = qos->items; other < traffic_class; other++)
        if (other->routing_self == traffic_class->routing_self)
            return other;
    return NULL;
}

/* A routing names its keys as if they stood in [routing]. Returns what follows that name, or NULL. */
static const char *after_section(const char *text)
{
    return strncmp(text, "routing", strlen("routing")) == 0 ? text + strlen("routing") : NULL;
}

static void pass_on_notices(const dfp_traffic_class *traffic_class, dfp_text *own, dfp_text *notices)
{
    for (const char *line = dfp_text_chars(own); *line; line += *line == '\n') {
        const char *rest = after_section(line) ? after_section(line) : line;
        int length = (int)strcspn(rest, "\n");

        dfp_notice(notices, "%s%.*s", rest == line ? "" : traffic_class->routing_section, length, rest);
        line = rest + length;
    }
    free(own->chars);
}

static void copy_model(dfp_traffic_class *traffic_class, const dfp_model *whole, dfp_routing_needs needs)
{
    traffic_class->model = *whole;
    traffic_class->model.qos = NULL;
    traffic_class->model.routing = traffic_class->routing;
    traffic_class->model.routing_self = traffic_class->routing_self;
    traffic_class->model.needs = needs;
}

static bool prepare_class(dfp_traffic_class *traffic_class, const dfp_traffic_class *twin, const dfp_model *whole,
                          dfp_text *notices, dfp_error *error)
{
    dfp_text own = {0};

    copy_model(traffic_class, whole, twin ? twin->model.needs : (dfp_routing_needs){0});
    bool ok = twin || traffic_class->routing->prepare(traffic_class->routing_self, &traffic_class->model,
                                                      &traffic_class->model.needs, &own, error);
    pass_on_notices(traffic_class, &own, notices);
    if (!ok && after_section(error->key)) {
        char key[sizeof error->key];

        snprintf(key, sizeof key, "%s%s", traffic_class->routing_section, after_section(error->key));
        memcpy(error->key, key, sizeof key);
    }
    return ok;
}

static int64_t common_divisor(int64_t a, int64_t b)
{
    while (b) {
        int64_t rest = a % b;

        a = b;
        b = rest;
    }
    return a;
}

static size_t aligned_state_bytes(const dfp_routing_needs *needs)
{
    return (dfp_routing_router_bytes(needs) + 15) / 16 * 16;
}

static void add_needs(dfp_routing_needs *all, const dfp_routing_needs *one)
{
    if (all->detours == DFP_DETOURS_NEVER)
        all->via = one->via;
    all->detours = !all->vc_classes || all->detours == one->detours ? one->detours : DFP_DETOURS_WHEN_BUSY;
    if (!all->response_class && one->response_class)
        all->response_class = all->vc_classes + one->response_class; /* It stands for those of the later ones. */
    all->vc_classes += one->vc_classes;
    all->max_hops = (uint32_t)dfp_max(all->max_hops, one->max_hops);
    all->state_bytes += aligned_state_bytes(one);
    if (one->tick_ps)
        all->publishes_only_queues = one->publishes_only_queues &&
                                     (!all->tick_ps || (all->publishes_only_queues && all->tick_ps == one->tick_ps));
    all->tick_ps = common_divisor(all->tick_ps, one->tick_ps);
    all->flow_interval_ps = dfp_max(all->flow_interval_ps, one->flow_interval_ps);
    all->install_ps = dfp_max(all->install_ps, one->install_ps);
    all->learns |= one->learns;
    all->routes_again |= one->routes_again;
    all->watches_room |= one->watches_room;
    all->asks |= one->asks;
    all->reads_sizes |= one->reads_sizes;
    all->keeps_order |= one->keeps_order;
    all->long_packets |= one->long_packets;
    all->reads_labels = one->reads_labels && (all->reads_labels || all->vc_classes == one->vc_classes);
    all->watches_commits |= one->watches_commits;
    all->watches_credits |= one->watches_credits;
}

static bool prepare(void *self, const dfp_model *model, dfp_routing_needs *needs, dfp_text *notices, dfp_error *error)
{
    dfp_services *qos = self;

    *needs = (dfp_routing_needs){.state_bytes = sizeof(clocks)};
    for (dfp_traffic_class *traffic_class = qos->items; traffic_class < qos->items + qos->count; traffic_class++) {
        if (!prepare_class(traffic_class, twin_of(qos, traffic_class), model, notices, error))
            return false;
        traffic_class->first_vc_class = needs->vc_classes;
        add_needs(needs, &traffic_class->model.needs);
        needs->memo_bytes += twin_of(qos, traffic_class) ? 0 : traffic_class->model.needs.memo_bytes;
    }
    return true;
}

/* Returns the range of all its VCs. */
static dfp_vc_range claim_vcs(dfp_services *qos, uint32_t index, const dfp_model *whole)
{
    dfp_traffic_class *traffic_class = &qos->items[index];
    const dfp_vc_range *ranges = &whole->vc_ranges[traffic_class->first_vc_class];
    dfp_vc_range all = {ranges[0].first, 0};

    for (uint32_t i = 0; i < traffic_class->model.needs.vc_classes; i++) {
        traffic_class->model.vc_ranges[i] = ranges[i];
        all.count += ranges[i].count;
    }
    for (uint32_t vc = all.first; vc < all.first + all.count; vc++) {
        qos->of_vc[vc] = (uint8_t)index;
        traffic_class->vcs |= 1U << vc;
    }
    traffic_class->model.shares_vcs =
        true; /* So that its VCs are looked up, not taken to be its VC classes' numbers. */
    return all;
}

void dfp_qos_complete(dfp_model *model, dfp_text *notices)
{
    dfp_services *qos = model->qos;
    size_t state_offset = sizeof(clocks);

    for (uint32_t i = 0; i < qos->count; i++) {
        dfp_traffic_class *traffic_class = &qos->items[i];
        dfp_model *own = &traffic_class->model;
        dfp_text reviewed = {0};

        copy_model(traffic_class, model, own->needs);
        own->routing_offsets =
            (dfp_routing_offsets){state_offset + dfp_routing_state_offset(&own->needs), traffic_class->first_counter,
                                  traffic_class->first_gauge, state_offset, model->routing_offsets.router_bytes};
        state_offset += aligned_state_bytes(&own->needs);

        dfp_vc_range all = claim_vcs(qos, i, model);
        traffic_class->injection_class = traffic_class->first_vc_class;
        if (model->nic.injection_vcs == DFP_INJECT_ON_ALL) {
            traffic_class->injection_class = model->needs.vc_classes + i;
            own->injection_class = own->needs.vc_classes;
            model->vc_ranges[traffic_class->injection_class] = own->vc_ranges[own->injection_class] = all;
        }
        if (traffic_class->routing->fit_buffers)
            traffic_class->routing->fit_buffers(traffic_class->routing_self, own);
        if (traffic_class->routing->review)
            traffic_class->routing->review(traffic_class->routing_self, own, &reviewed);
        pass_on_notices(traffic_class, &reviewed, notices);
    }
    if (qos->arbiter->review)
        qos->arbiter->review(qos->arbiter_self, qos, notices);
}

static dfp_hop route(const void *self, const dfp_view *view, dfp_packet *packet)
{
    const dfp_services *qos = self;
    const dfp_traffic_class *traffic_class = &qos->items[qos->of_vc[packet->vc]];
    const dfp_routing_rule rule = dfp_routing_rule_of(&traffic_class->model);
    dfp_hop hop = dfp_route_by(&rule, &traffic_class->model, view->epoch, view->node, packet, view->now_ps);

    hop.vc_class += traffic_class->first_vc_class;
    return hop;
}

static bool route_again(const void *self, const dfp_view *view, dfp_packet *packet, dfp_opening opening, dfp_hop *hop)
{
    const dfp_services *qos = self;
    const dfp_traffic_class *traffic_class = &qos->items[qos->of_vc[packet->vc]];
    const dfp_view own = {view->epoch, view->node, view->now_ps, &traffic_class->model};

    if (!own.model->needs.routes_again ||
        !traffic_class->routing->again(traffic_class->routing_self, &own, packet, opening, hop))
        return false;
    hop->vc_class += traffic_class->first_vc_class;
    return true;
}

static void on_start(const void *self, const dfp_view *view)
{
    const dfp_services *qos = self;

    for (const dfp_traffic_class *traffic_class = qos->items; traffic_class < qos->items + qos->count; traffic_class++)
        if (traffic_class->routing->on_start)
            traffic_class->routing->on_start(traffic_class->routing_self,
                                             &(dfp_view){view->epoch, view->node, view->now_ps, &traffic_class->model});
}

/* Every tick of a class is also one of these, so the router has not changed since the class's latest. */
static void on_tick(const void *self, const dfp_view *view)
{
    const dfp_services *qos = self;
    clocks *state = dfp_view_state(view);

    for (uint32_t i = 0; i < qos->count; i++) {
        const dfp_model *own = &qos->items[i].model;

        if (!own->needs.tick_ps || view->now_ps < state->next_tick_ps[i])
            continue;
        int64_t tick_ps = view->now_ps - view->now_ps % own->needs.tick_ps;

        dfp_view_tick(&(dfp_view){view->epoch, view->node, tick_ps, own});
        state->next_tick_ps[i] = tick_ps + own->needs.tick_ps;
    }
}

const dfp_routing dfp_qos_routing = {
    .element = {"routing", "per-class", "Each traffic class's own."},
    .prepare = prepare,
    .first = route,
    .next = route,
    .again = route_again,
    .on_start = on_start,
    .on_tick = on_tick,
};

void dfp_code_turns(dfp_codec *codec, dfp_turns *turns)
{
    for (size_t i = 0; i < DFP_COUNT(turns->values); i++)
        DFP_CODE(codec, turns->values[i]);
}
