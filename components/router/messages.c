/* Messages between the routers of a group, and packets that wait at their first router for an answer.
 *
 * A message takes as long as a credit on the slowest local link, and never blocks. So an answer's time is known, and a
 * packet that waits for one is simply an event of that time. It keeps its space in the input buffer meanwhile. */
#include "components/router/messages.h"

#include "components/network/codec.h"
#include "components/qos/qos.h"

typedef struct {
    dfp_sequenced_event head; /* Its value is the first VC of the routing that sent it. */
    dfp_router_message message;
} message_event;

_Static_assert(sizeof(message_event) <= DFP_LONG_EVENT_BYTES, "a message is a long event");

static const dfp_event_type message_type, return_type;

static int64_t message_ps(const dfp_model *model)
{
    int64_t longest_ps = 1;

    for (uint32_t i = 0; i < model->type_count; i++)
        if (model->types[i].link_class != DFP_HOST_CLASS && !model->types[i].is_crossing)
            longest_ps = dfp_max(longest_ps, model->classes[i].credit_ps);
    return longest_ps;
}

static void send(const dfp_view *view, dfp_router_message message)
{
    dfp_network *network = dfp_network_of_view(view);
    const dfp_model *model = &network->model;
    uint32_t unit = network->scheduler.unit;
    uint16_t component = view->node->component;
    union {
        message_event event;
        char bytes[DFP_LONGEST_EVENT_BYTES];
    } posted = {.bytes = {0}};

    if (message.port != DFP_THIS_ROUTER) {
        const dfp_link *link = &view->node->links[message.port];

        if (link->to_nic || model->shape.crossing_classes >> dfp_link_class_number(model, link) & 1)
            dfp_panic("%s routing sent a message by port %u of router %u, which is not a local one",
                      view->model->routing->element.name, message.port, view->node->id);
        unit = link->peer_unit;
        component = link->peer_component;
        message.port = (uint16_t)(link->peer_packet_slot - model->slots.router_packet);
    }
    /* A draw orders the messages of one time, fairly and alike under any partition. */
    posted.event =
        (message_event){{{view->now_ps + message_ps(model), component,
                          dfp_events_first_slot(&network->events, &message_type), view->model->vc_ranges[0].first},
                         dfp_view_draw(view)},
                        message};
    dfp_post_sequenced(&network->scheduler, unit, &posted.event.head);
}

static void on_message(dfp_scheduler *scheduler, dfp_event *event)
{
    dfp_network *network = dfp_network_of(scheduler);
    const dfp_model *own = network->routing_models[event->value];
    const dfp_view view = dfp_network_view(network, own, &network->nodes[event->component], event->time_ps);

    own->routing->on_message(own->routing_self, &view, ((const message_event *)event)->message);
}

void dfp_router_ask_first(dfp_scheduler *scheduler, dfp_event *event)
{
    dfp_network *network = dfp_network_of(scheduler);
    const dfp_model *model = &network->model;
    dfp_node *router = &network->nodes[event->component];
    dfp_packet *packet = (dfp_packet *)event;
    const uint32_t port = dfp_in_port(model, packet);
    const dfp_model *own = packet->hops ? NULL : network->routing_models[packet->vc];
    const dfp_view view = dfp_network_view(network, own, router, packet->time_ps);

    if (!own || !own->needs.asks || !own->routing->ask(own->routing_self, &view, packet)) {
        network->take_at_input(scheduler, event);
        return;
    }
    const int64_t answer_ps = packet->time_ps + 2 * message_ps(model);

    dfp_router_count_stay(network, &router->links[port], packet, answer_ps - model->router.delay_ps);
    dfp_packet_post(network, scheduler->unit, router->component,
                    (uint16_t)(dfp_events_first_slot(&network->events, &return_type) + port), answer_ps, packet->vc,
                    packet, packet->bytes);
}

static void on_return(dfp_scheduler *scheduler, dfp_event *event)
{
    dfp_network *network = dfp_network_of(scheduler);
    dfp_packet *packet = (dfp_packet *)event;
    const dfp_model *own = network->routing_models[packet->vc];
    const dfp_view view = dfp_network_view(network, own, &network->nodes[event->component], event->time_ps);

    event->slot += network->model.slots.router_packet - dfp_events_first_slot(&network->events, &return_type);
    own->routing->on_answer(own->routing_self, &view, packet);
    network->take_at_input(scheduler, event);
}

static void code_message(const dfp_network *network, uint32_t unit, dfp_codec *codec, dfp_event *event)
{
    const dfp_model *model = &network->model;
    message_event *own = (message_event *)event;

    (void)unit;
    DFP_CODE(codec, own->head.sequence);
    DFP_CODE(codec, own->message.port);
    DFP_CODE_BELOW(codec, own->message.in_port, model->shape.router_ports);
    DFP_CODE_BELOW(codec, own->message.about_port, model->shape.router_ports);
    DFP_CODE(codec, own->message.kind);
    DFP_CODE(codec, own->message.value);
    dfp_code_check(codec, event->value < model->routing_vcs && dfp_model_of_vc(model, event->value)->needs.asks &&
                              (own->message.port == DFP_THIS_ROUTER || own->message.port < model->shape.router_ports));
}

/* An answer comes before its packet returns. */
static const dfp_event_type message_type = {28,
                                            DFP_ORDER_CREDITS,
                                            DFP_AT_ROUTERS,
                                            .is_sequenced = true,
                                            .slots = dfp_one_slot,
                                            .handler = on_message,
                                            .code = code_message};
static const dfp_event_type return_type = {29,
                                           DFP_ORDER_PACKETS,
                                           DFP_AT_ROUTERS,
                                           DFP_HOLDS_ARRIVAL,
                                           .slots = dfp_slot_per_router_port,
                                           .handler = on_return,
                                           .code = dfp_code_packet_event};

static bool is_used(const dfp_model *model)
{
    return model->needs.asks;
}

static void open_messages(dfp_network *network, size_t first_counter)
{
    (void)first_counter;
    network->stats.epoch.send = send;
}

const dfp_component dfp_router_messages_component = {
    .is_used = is_used,
    .events = (const dfp_event_type *const[]){&message_type, &return_type, NULL},
    .open = open_messages,
};
