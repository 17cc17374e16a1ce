/* One routing that stands for those of all service classes. A packet never leaves its class's VCs, so its VC tells
 * whose it is. The hooks that concern one VC are sent to their class by router.c. */
#include "components/service.h"

#include <stdio.h>

#include "components/router.h"

/* The start of a router's routing state; the classes' own follow. */
typedef struct {
    int64_t next_tick_ps[DFP_MAX_SERVICES];
} clocks;

/* An earlier class with the same instance of a routing, or NULL. */
static const dfp_service *twin_of(const dfp_services *services, const dfp_service *service)
{
    for (const dfp_service *other = services->items; other < service; other++)
        if (other->routing_self == service->routing_self)
            return other;
    return NULL;
}

/* A routing names its keys as if they stood in [routing]. Returns what follows that name, or NULL. */
static const char *after_section(const char *text)
{
    return strncmp(text, "routing", strlen("routing")) == 0 ? text + strlen("routing") : NULL;
}

static void pass_on_notices(const dfp_service *service, dfp_text *own, dfp_text *notices)
{
    for (const char *line = dfp_text_chars(own); *line; line += *line == '\n') {
        const char *rest = after_section(line) ? after_section(line) : line;
        int length = (int)strcspn(rest, "\n");

        dfp_notice(notices, "%s%.*s", rest == line ? "" : service->routing_section, length, rest);
        line = rest + length;
    }
    free(own->chars);
}

static void copy_model(dfp_service *service, const dfp_model *whole, dfp_routing_needs needs)
{
    service->model = *whole;
    service->model.services = NULL;
    service->model.routing = service->routing;
    service->model.routing_self = service->routing_self;
    service->model.needs = needs;
}

static bool prepare_class(dfp_service *service, const dfp_service *twin, const dfp_model *whole, dfp_text *notices,
                          dfp_error *error)
{
    dfp_text own = {0};

    copy_model(service, whole, twin ? twin->model.needs : (dfp_routing_needs){0});
    bool ok =
        twin || service->routing->prepare(service->routing_self, &service->model, &service->model.needs, &own, error);
    pass_on_notices(service, &own, notices);
    if (!ok && after_section(error->key)) {
        char key[sizeof error->key];

        snprintf(key, sizeof key, "%s%s", service->routing_section, after_section(error->key));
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
    return (needs->state_bytes + 15) / 16 * 16;
}

static void add_needs(dfp_routing_needs *all, const dfp_routing_needs *one)
{
    if (all->detours == DFP_DETOURS_NEVER)
        all->via = one->via;
    all->detours = !all->vc_classes || all->detours == one->detours ? one->detours : DFP_DETOURS_WHEN_BUSY;
    all->vc_classes += one->vc_classes;
    all->max_hops = (uint32_t)dfp_max(all->max_hops, one->max_hops);
    all->state_bytes += aligned_state_bytes(one);
    all->memo_bytes = (size_t)dfp_max((int64_t)all->memo_bytes, (int64_t)one->memo_bytes); /* They share it. */
    all->tick_ps = common_divisor(all->tick_ps, one->tick_ps);
    all->learns |= one->learns;
    all->keeps_order |= one->keeps_order;
    all->long_packets |= one->long_packets;
    all->reads_labels = one->reads_labels && (all->reads_labels || all->vc_classes == one->vc_classes);
    all->watches_commits |= one->watches_commits;
    all->watches_credits |= one->watches_credits;
}

static bool prepare(void *self, const dfp_model *model, dfp_routing_needs *needs, dfp_text *notices, dfp_error *error)
{
    dfp_services *services = self;

    *needs = (dfp_routing_needs){.state_bytes = sizeof(clocks)};
    for (dfp_service *service = services->items; service < services->items + services->count; service++) {
        if (!prepare_class(service, twin_of(services, service), model, notices, error))
            return false;
        service->first_vc_class = needs->vc_classes;
        add_needs(needs, &service->model.needs);
    }
    return true;
}

/* Returns the range of all its VCs. */
static dfp_vc_range claim_vcs(dfp_services *services, uint32_t index, const dfp_model *whole)
{
    dfp_service *service = &services->items[index];
    const dfp_vc_range *ranges = &whole->vc_ranges[service->first_vc_class];
    dfp_vc_range all = {ranges[0].first, 0};

    for (uint32_t i = 0; i < service->model.needs.vc_classes; i++) {
        service->model.vc_ranges[i] = ranges[i];
        all.count += ranges[i].count;
    }
    for (uint32_t vc = all.first; vc < all.first + all.count; vc++) {
        services->of_vc[vc] = (uint8_t)index;
        service->vcs |= 1U << vc;
    }
    service->model.shares_vcs = true; /* So that its VCs are looked up, not taken to be its VC classes' numbers. */
    return all;
}

void dfp_services_complete(dfp_model *model, dfp_text *notices)
{
    dfp_services *services = model->services;
    size_t state_offset = sizeof(clocks);

    for (uint32_t i = 0; i < services->count; i++) {
        dfp_service *service = &services->items[i];
        dfp_model *own = &service->model;
        dfp_text reviewed = {0};

        copy_model(service, model, own->needs);
        own->routing_offsets = (dfp_routing_offsets){state_offset, service->first_counter, service->first_gauge};
        state_offset += aligned_state_bytes(&own->needs);

        dfp_vc_range all = claim_vcs(services, i, model);
        service->injection_class = service->first_vc_class;
        if (model->nic.injection_vcs == DFP_INJECT_ON_ALL) {
            service->injection_class = model->needs.vc_classes + i;
            own->injection_class = own->needs.vc_classes;
            model->vc_ranges[service->injection_class] = own->vc_ranges[own->injection_class] = all;
        }
        if (service->routing->fit_buffers)
            service->routing->fit_buffers(service->routing_self, own);
        if (service->routing->review)
            service->routing->review(service->routing_self, own, &reviewed);
        pass_on_notices(service, &reviewed, notices);
    }
    if (services->arbiter->review)
        services->arbiter->review(services->arbiter_self, services, notices);
}

static dfp_hop route(const void *self, const dfp_view *view, dfp_packet *packet)
{
    const dfp_services *services = self;
    const dfp_service *service = &services->items[services->of_vc[packet->vc]];
    dfp_hop hop = dfp_router_route_by(&service->model, view->network, view->node, packet, view->now_ps);

    hop.vc_class += service->first_vc_class;
    return hop;
}

static void on_start(const void *self, const dfp_view *view)
{
    const dfp_services *services = self;

    for (const dfp_service *service = services->items; service < services->items + services->count; service++)
        if (service->routing->on_start)
            service->routing->on_start(service->routing_self,
                                       &(dfp_view){view->network, view->node, view->now_ps, &service->model});
}

/* Every tick of a class is also one of these, so the router has not changed since the class's latest. */
static void on_tick(const void *self, const dfp_view *view)
{
    const dfp_services *services = self;
    clocks *state = dfp_view_state(view);

    for (uint32_t i = 0; i < services->count; i++) {
        const dfp_model *own = &services->items[i].model;

        if (!own->needs.tick_ps || view->now_ps < state->next_tick_ps[i])
            continue;
        int64_t tick_ps = view->now_ps - view->now_ps % own->needs.tick_ps;

        own->routing->on_tick(own->routing_self, &(dfp_view){view->network, view->node, tick_ps, own});
        state->next_tick_ps[i] = tick_ps + own->needs.tick_ps;
    }
}

const dfp_routing dfp_services_routing = {
    .element = {"routing", "per-class", "Each service class's own."},
    .prepare = prepare,
    .first = route,
    .next = route,
    .on_start = on_start,
    .on_tick = on_tick,
};
