#include "app/check/proof.h"

#include <stdio.h>

#include "app/check/dependencies.h"
#include "components/faults/faults.h"
#include "components/qos/qos.h"
#include "components/router/router.h"

/* A fraction of a second for the network itself, and some seconds for the last resort. */
#define MOST_HOPS 2e7
#define MOST_HOPS_AT_LAST 1e9

enum { MOST_SHOWN_CHANNELS = 40, MOST_SHOWN_BYTES = 3400 };

static void give_up(dfp_proof *proof, const char *reason)
{
    proof->verdict = DFP_PROOF_NONE;
    snprintf(proof->detail, sizeof proof->detail, "%s", reason);
}

static void describe_cycle(const dfp_dependencies *graph, const dfp_channels *cycle, dfp_text *text)
{
    const dfp_model *model = graph->model;
    size_t i = 0;

    for (; i < cycle->count && i < MOST_SHOWN_CHANNELS && text->length < MOST_SHOWN_BYTES; i++) {
        uint32_t channel = cycle->items[i], column = channel % graph->width;
        const dfp_peer *peer = dfp_dependencies_peer(graph, channel);

        dfp_text_add(text, "%s", i ? "\n" : "");
        dfp_describe_node(model, channel / graph->width, text);
        dfp_text_add(text, " port %u -> ", column / model->needs.vc_classes);
        dfp_describe_node(model, peer->node, text);
        dfp_text_add(text, " (%s)", model->topology->link_classes[peer->link_class]);
        if (graph->merges_vcs)
            dfp_text_add(text, ", all VCs paused together");
        else
            dfp_text_add(text, ", VC class %u", column % model->needs.vc_classes);
    }
    if (cycle->count > i)
        dfp_text_add(text, "\nand %zu more", cycle->count - i);
}

static void judge(const dfp_dependencies *graph, dfp_proof *proof)
{
    dfp_channels cycle = dfp_dependencies_cycle(graph);
    dfp_text text = {0};

    describe_cycle(graph, &cycle, &text);
    snprintf(proof->detail, sizeof proof->detail, "%s", graph->fault[0] ? graph->fault : dfp_text_chars(&text));
    proof->shape.routers = graph->model->shape.routers;
    proof->shape.groups = graph->model->shape.groups;
    proof->dependencies = dfp_dependencies_count(graph);
    if (graph->fault[0])
        proof->verdict = DFP_PROOF_FAULT;
    else if (cycle.count)
        proof->verdict = DFP_PROOF_CYCLE;
    else
        proof->verdict = graph->has_open_hops ? DFP_PROOF_ESCAPE_PATH : DFP_PROOF_ACYCLIC;
    free(text.chars);
    free(cycle.items);
}

static bool prove_within(const dfp_model *model, double most_hops, dfp_proof *proof)
{
    dfp_dependencies graph;
    bool is_complete = dfp_dependencies_build(&graph, model, most_hops);

    if (is_complete)
        judge(&graph, proof);
    else
        give_up(proof, "the network has too many paths to follow; check a smaller one of the same shape");
    dfp_dependencies_free(&graph);
    return is_complete;
}

static void release(const dfp_element *element, void *self)
{
    if (element->release)
        element->release(self);
}

/* Whether a routing has as many VC classes as the paths of next hops need. These grow with the network, while the rule
 * that moves a packet among them stays the same. */
static bool has_next_hop_classes(const dfp_model *model)
{
    return model->routing->outcomes &&
           model->needs.vc_classes == dfp_next_hop_classes(model->topology, model->topology_self);
}

/* The routing's copy keeps its keys, and preparing it again replaces whatever it derived from the larger network. */
static void prove_on_smaller(const dfp_model *model, dfp_proof *proof)
{
    const dfp_routing *routing = model->routing;
    dfp_model small = *model;
    dfp_text notices = {0};
    dfp_error error = {0};

    small.topology_self = dfp_alloc(1, model->topology->element.size);
    small.routing_self = dfp_alloc(1, routing->element.size);
    small.needs = (dfp_routing_needs){0};
    if (routing->element.size)
        memcpy(small.routing_self, model->routing_self, routing->element.size);
    model->topology->shrink(model->topology_self, small.topology_self);
    if (model->topology->prepare(small.topology_self, &small.shape, &notices, &error) &&
        routing->prepare(small.routing_self, &small, &small.needs, &notices, &error)) {
        if (small.needs.vc_classes == model->needs.vc_classes ||
            (has_next_hop_classes(&small) && has_next_hop_classes(model)))
            proof->on_smaller_network = prove_within(&small, MOST_HOPS_AT_LAST, proof);
        else
            give_up(proof, "the network is too large, and on a smaller one the routing uses other VCs");
        release(&routing->element, small.routing_self);
    } else {
        give_up(proof, "the network is too large, and the routing refuses a smaller one");
    }
    release(&model->topology->element, small.topology_self);
    free(small.topology_self);
    free(small.routing_self);
    free(notices.chars);
}

/* Whether the VC class follows dfp_class_rises, and nothing else can make a packet wait. */
static bool keeps_to_turns(const dfp_model *model)
{
    return (model->routing->outcomes ? model->needs.rises_at_turns : model->topology->rises_at_turns) &&
           !model->needs.response_class && !dfp_pauses_whole_classes(model);
}

static void prove_by_turns(const dfp_model *model, dfp_proof *proof)
{
    dfp_dependencies graph;

    if (dfp_dependencies_build_turns(&graph, model))
        judge(&graph, proof);
    dfp_dependencies_free(&graph);
}

static void prove_routing(const dfp_model *model, dfp_proof *proof)
{
    *proof = (dfp_proof){0};
    if (model->routing->next && !model->routing->outcomes)
        give_up(proof, "the routing decides on the way, and does not list its outcomes");
    else if (keeps_to_turns(model)) {
        if (!prove_within(model, model->needs.computed_outcomes > 0 ? MOST_HOPS_AT_LAST : MOST_HOPS, proof))
            prove_by_turns(model, proof);
    } else if (!model->topology->shrink || model->needs.computed_outcomes > 0)
        prove_within(model, MOST_HOPS_AT_LAST, proof);
    else if (!prove_within(model, MOST_HOPS, proof))
        prove_on_smaller(model, proof);
}

static int severity(const dfp_proof *proof)
{
    return dfp_proof_holds(proof) ? 0 : proof->verdict == DFP_PROOF_NONE ? 1 : 2;
}

static void add_class(dfp_proof *all, const dfp_proof *one, const char *name)
{
    all->dependencies += one->dependencies;
    if (severity(one) > severity(all)) {
        all->verdict = one->verdict;
        all->on_smaller_network = one->on_smaller_network;
        all->shape = one->shape;
        snprintf(all->detail, sizeof all->detail, "in class %s:\n%.4000s", name, one->detail);
    } else if (dfp_proof_holds(all)) {
        if (one->verdict == DFP_PROOF_ESCAPE_PATH)
            all->verdict = DFP_PROOF_ESCAPE_PATH;
        if (!all->on_smaller_network)
            all->shape = one->shape;
        all->on_smaller_network |= one->on_smaller_network;
    }
}

/* Traffic classes share no VC, so no cycle passes from one to another. */
static void prove_classes(const dfp_model *model, dfp_proof *proof)
{
    if (!model->qos) {
        prove_routing(model, proof);
        return;
    }
    *proof = (dfp_proof){DFP_PROOF_ACYCLIC};
    for (uint32_t i = 0; i < model->qos->count; i++) {
        dfp_proof one;

        prove_routing(&model->qos->items[i].model, &one);
        add_class(proof, &one, model->qos->items[i].name);
    }
}

void dfp_prove(const dfp_model *model, dfp_proof *proof)
{
    prove_classes(model, proof);
    if (dfp_proof_holds(proof) && dfp_pauses_whole_classes(model) && model->faults && model->faults->escape_classes)
        give_up(proof, "the VCs that go round faults are paused together with the routing's");
}
