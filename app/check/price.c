#include "app/check/price.h"

#include <math.h>

enum { PS_PER_METRE = 5000 }; /* Signals travel at about two thirds of the speed of light, in copper and in fibre. */

#define KEY(name, field, initial, doc)                                                                                 \
    {                                                                                                                  \
        name, DFP_REAL, offsetof(dfp_prices, field), initial, doc, .max = "1e12"                                       \
    }

/* docs/model/cost.md has the defaults' sources. */
static const dfp_param params[] = {
    {"router_price", DFP_REAL, offsetof(dfp_prices, router_price), "-892.3",
     "A router's price without its ports. The default is the intercept of a fit, and so is negative. The mean router "
     "never costs less than one port.",
     .min = "-1e12", .max = "1e12"},
    KEY("port_price", port_price, "350.4", "What each port adds to a router's price."),
    {"router_ports", DFP_INTEGER, offsetof(dfp_prices, router_ports), "used",
     "The ports that every router is bought with. With used: those that have a cable.", .min = "1", .max = "65535",
     .word = "used"},
    KEY("nic_price", nic_price, "700", "The price of a NIC."),
    KEY("copper_price", copper.base, "0.5771", "A copper cable's price for each Gb/s, at no length."),
    KEY("copper_price_per_m", copper.per_metre, "0.4079", "What each metre adds to that."),
    KEY("fibre_price", fibre.base, "7.2745", "An optical cable's price for each Gb/s, with its transceivers."),
    KEY("fibre_price_per_m", fibre.per_metre, "0.0919", "What each metre adds to that."),
    KEY("copper_reach_m", copper_reach_m, "7",
        "The longest cable, in metres, that link.medium = auto makes of copper."),
    KEY("router_power_W", router_W, "0", "A router's power without its ports, in watts."),
    KEY("port_power_W", port_W, "2.8", "What each port adds to that."),
    KEY("nic_power_W", nic_W, "10", "The power of a NIC."),
    KEY("fibre_power_W", fibre_W, "2", "The power of an optical cable's two transceivers."),
    {0},
};

const dfp_section dfp_cost_section = {
    "cost", "Prices and power of routers, NICs and cables. The defaults are in US dollars of 2014.", params};

static uint32_t cabled_ports(const dfp_model *model, uint32_t router)
{
    uint32_t count = 0;

    for (uint32_t port = 0, ports = model->topology->ports(model->topology_self, router); port < ports; port++)
        count += model->topology->peer(model->topology_self, router, port).connected;
    return count;
}

bool dfp_prices_fit(const dfp_prices *prices, const dfp_model *model, dfp_error *error)
{
    for (uint32_t router = 0; prices->router_ports != DFP_UNSET && router < model->shape.routers; router++)
        if (cabled_ports(model, router) > prices->router_ports)
            return DFP_REFUSE(error, "cost.router_ports", "router %u has %u cables, and so needs more ports", router,
                              cabled_ports(model, router));
    return true;
}

static dfp_parts price_routers(const dfp_prices *prices, const dfp_model *model)
{
    const double routers = model->shape.routers;
    const uint64_t cabled = dfp_model_links(model) - model->shape.links[DFP_HOST_CLASS] / 2;
    const double ports = prices->router_ports == DFP_UNSET ? (double)cabled : routers * (double)prices->router_ports;

    return (dfp_parts){model->shape.routers,
                       fmax(routers * prices->router_price + ports * prices->port_price, routers * prices->port_price),
                       routers * prices->router_W + ports * prices->port_W};
}

/* `own_m` is NaN for cables that have the length of their link type. */
static void add_cables(dfp_bill *bill, const dfp_prices *prices, const dfp_link_settings *link, uint64_t count,
                       double own_m)
{
    const double usual_m =
        link->length_m == (double)DFP_UNSET ? (double)link->latency_ps / PS_PER_METRE : link->length_m;
    const double length_m = isnan(own_m) ? usual_m : own_m, Gbps = (double)link->bits_per_second / 1e9;
    const bool is_fibre =
        link->medium == DFP_MEDIUM_BY_LENGTH ? length_m > prices->copper_reach_m : link->medium == DFP_MEDIUM_FIBRE;
    const dfp_cable_price *fit = is_fibre ? &prices->fibre : &prices->copper;
    const double price =
        link->price == (double)DFP_UNSET ? Gbps * (fit->base + length_m * fit->per_metre) : link->price;
    dfp_parts *cables = &bill->parts[is_fibre ? DFP_PART_FIBRE : DFP_PART_COPPER];

    cables->count += count;
    cables->length_m += (double)count * length_m;
    cables->cost += (double)count * price;
    cables->power_W += is_fibre ? (double)count * prices->fibre_W : 0;
}

static void add_each_cable(dfp_bill *bill, const dfp_prices *prices, const dfp_model *model)
{
    const dfp_topology *topology = model->topology;

    for (uint32_t router = 0; router < model->shape.routers; router++)
        for (uint32_t port = 0, ports = topology->ports(model->topology_self, router); port < ports; port++) {
            const dfp_peer peer = topology->peer(model->topology_self, router, port);

            /* A cable is counted at its lower-numbered end, and NICs come after the routers. */
            if (peer.connected && peer.node > router)
                add_cables(bill, prices, &model->links[dfp_port_link_type(model, router, port)], 1,
                           topology->cable_length(model->topology_self, router, port));
        }
}

dfp_bill dfp_bill_of(const dfp_prices *prices, const dfp_model *model)
{
    const uint32_t nics = model->shape.endpoints; /* Each has its own, even where the model has two share ports. */
    dfp_bill bill = {.parts = {[DFP_PART_ROUTERS] = price_routers(prices, model),
                               [DFP_PART_NICS] = {nics, nics * prices->nic_price, nics * prices->nic_W}}};

    if (model->topology->cable_length)
        add_each_cable(&bill, prices, model);
    else
        for (uint32_t type = 0; type < model->type_count; type++)
            add_cables(&bill, prices, &model->links[type], model->types[type].links / 2, NAN);
    for (size_t i = 0; i < DFP_PART_KINDS; i++) {
        bill.cost += bill.parts[i].cost;
        bill.power_W += bill.parts[i].power_W;
    }
    return bill;
}
