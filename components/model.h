/* The model: everything that decides a run's results. It is the same on every rank, and read-only once prepared.
 * Elements may read its fields. What only one component needs lies behind a pointer, in that component's own type. */
#pragma once

#include "components/job.h"
#include "components/library.h"
#include "components/link.h"
#include "components/routing.h"
#include "components/traffic.h"

typedef struct dfp_router_model dfp_router_model;             /* components/router/router.h */
typedef struct dfp_nic_model dfp_nic_model;                   /* components/nic/nic.h */
typedef struct dfp_sources dfp_sources;                       /* components/sources/source.h */
typedef struct dfp_transport_settings dfp_transport_settings; /* components/transport/settings.h */
typedef struct dfp_node_types dfp_node_types;                 /* components/node_type.h */
typedef struct dfp_batch_queue dfp_batch_queue;               /* components/batch.h */
typedef struct dfp_faults dfp_faults;                         /* components/faults/faults.h */
typedef struct dfp_services dfp_services;                     /* components/service.h */

enum { DFP_MAX_TRAFFIC_CLASSES = 8 };
enum { DFP_MOST_SERIES_LINKS = 8192 }; /* That have a time series, besides those that the user names. */

/* The purposes of random streams. */
enum {
    DFP_STREAM_ROUTER,
    DFP_STREAM_ARRIVALS,
    DFP_STREAM_DESTINATIONS,
    DFP_STREAM_TRACE,
    DFP_STREAM_PATTERN,
    DFP_STREAM_MIX,
    DFP_STREAM_RANK,
    DFP_STREAM_PLACEMENT,
    DFP_STREAM_WORKLOAD,
    DFP_STREAM_FAULTS,
    DFP_STREAM_NOISE,
};

/* How a router keeps the sender on a link from overrunning it. */
enum { DFP_FLOW_BY_ROUTER, DFP_FLOW_CREDITS, DFP_FLOW_PFC, DFP_FLOW_LOSSY, DFP_FLOW_TRIM };

enum { DFP_FEC_NONE, DFP_FEC_RS528, DFP_FEC_RS544, DFP_FEC_KINDS };

enum { DFP_MEDIUM_BY_LENGTH, DFP_MEDIUM_COPPER, DFP_MEDIUM_FIBRE };

typedef struct {
    int64_t bits_per_second, latency_ps;
    double length_m, price; /* Either may be DFP_UNSET. These and the medium decide only the network's cost. */
    int medium;
    dfp_buffer_size buffer, buffer_per_port;
    double efficiency;   /* The share of the raw rate above that packets get; zero counts as all. */
    int flow_control;    /* Preparing the model replaces DFP_FLOW_BY_ROUTER. */
    int64_t limit_bytes; /* Derived: a VC's input buffer. Without credits, it pauses or drops above this. */
    double bit_error_rate;
    int fec;
    bool retry;
    int64_t fec_latency_ps, retry_limit;
} dfp_link_settings;

enum { DFP_EQUAL_BUFFERS, DFP_BUFFERS_PER_LINK };
enum { DFP_PAUSE_BY_VC, DFP_PAUSE_BY_CLASS };

typedef struct {
    int64_t delay_ps, credit_delay_ps, horizon_ps;
    dfp_buffer_size output_buffer;
    int64_t virtual_channels;
    int auto_buffers;
    int priorities;
    int64_t mark_min_bytes, mark_max_bytes; /* Preparing the model replaces DFP_UNSET. */
    double mark_chance;
    bool marks_by_delay; /* Derived: their defaults follow from the bandwidth-delay product. */

    const dfp_router_model *model;
    void *self;
} dfp_router_settings;

enum { DFP_INJECT_ON_FIRST_CLASS, DFP_INJECT_ON_ALL };
enum { DFP_CONNECT_PER_RANK, DFP_CONNECT_PER_NODE };

typedef struct {
    int64_t payload_bytes, header_bytes;
    int injection_vcs;
    int64_t send_overhead_ps, receive_overhead_ps, rendezvous_bytes, local_latency_ps, local_bits_per_second;
    /* The host's side; see components/node/costs.c. Rates that are not positive are unlimited. */
    int64_t completion_overhead_ps, rendezvous_overhead_ps, put_overhead_ps;
    int64_t host_latency_ps, read_latency_ps, collective_delay_ps;
    int64_t inline_bytes, put_inline_bytes;
    int64_t inline_bits_per_second, copy_bits_per_second, get_bits_per_second;
    bool copies_while_arriving;
    int connections;

    const dfp_nic_model *model;
    void *self;
    /* Derived: from a packet's loss until its NIC acts on that; or if it `acknowledges`, from the packet's sending. */
    int64_t timeout_ps;
    bool acknowledges;             /* Derived: the transport is an acknowledged one; see network/sequence.h. */
    bool awaits_traffic;           /* Derived: it expects an answer to each open-loop packet too. */
    size_t state_bytes;            /* Derived: the model's own, for each endpoint. */
    int64_t drain_bits_per_second; /* Derived: the rate at which it sends what a processor writes into it. */
} dfp_nic_settings;

enum { DFP_RESOLUTION_EXACT, DFP_RESOLUTION_AUTO };

/* Which messages move in trains; see train.h. It is all zeros at the exact resolution. */
typedef struct {
    uint32_t classes;              /* A bit for each traffic class whose messages may. */
    uint32_t top_order, top_width; /* Of any train. */
    int64_t least_trains;          /* In one message. */
    const char *obstacle;          /* Why no class's may, as a clause; else NULL. */
} dfp_train_plan;

typedef struct {
    int64_t warmup_ps, measure_ps, drain_ps, seed;
    int resolution;
    int64_t trains_per_message;
    /* These are for the run driver, and never change what the model does. */
    int64_t warmup_limit_ps;
    bool find_saturation;
    double saturation_step;
    bool slowdown;
    bool is_transient; /* No steady state is meant: it has finite jobs, or is compared with a run that has. */
} dfp_run_settings;

/* A set of routers' ports, in rising order. */
typedef struct {
    const dfp_router_port *items;
    size_t count;
} dfp_port_list;

void dfp_ports_sort(dfp_router_port *ports, size_t count);
bool dfp_port_list_has(dfp_port_list list, uint32_t router, uint32_t port);

/* Which packets may be traced, by what their source knows. A NULL set has everything. */
typedef struct {
    int64_t start_ps, end_ps;                  /* Of their due times. */
    const bool *sources, *destinations, *jobs; /* With `jobs`, no open-loop packet is. */
    const uint64_t *identities;                /* In rising order. */
    size_t identity_count;
} dfp_trace_filter;

/* What is recorded. None of it can change a result. */
typedef struct {
    int64_t sample_interval_ps;
    double trace_share, message_share;
    bool reordering;
    dfp_trace_filter trace_filter;
    bool meters_links;
    int64_t link_step_ps;   /* The first step of the links' time series: `sample_interval_ps` times a power of two. */
    int64_t link_intervals; /* The most that the links' time series may have. */
    dfp_port_list watched_links; /* Those that it must have; the ports' far ends are meant too. */

    /* Derived. */
    bool watches_packets; /* Some are traced, or all are sequenced. */
    uint64_t trace_chance, message_chance;
} dfp_recording;

/* The first event slot of each kind that one component posts to another. */
typedef struct {
    uint16_t router_credit, nic_credit; /* One slot a port and VC. */
    uint16_t router_packet, nic_packet; /* One a port. */
    uint16_t router_timer, nic_timer;   /* One a port, and one. */
    uint16_t timeout;
} dfp_slots;

/* The VCs that one class of the routing may use. */
typedef struct {
    uint8_t first, count;
} dfp_vc_range;

/* Where a routing's own lie among those of all traffic classes. */
typedef struct {
    size_t state_bytes, counters, gauges, published_bytes;
    size_t router_bytes; /* From one router's state to the next one's. */
} dfp_routing_offsets;

struct dfp_model {
    /* Links, VCs and packets. These are derived by dfp_model_prepare, and the hot ones come first. */
    dfp_link_class classes[DFP_MAX_LINK_TYPES]; /* By link type. A class's own number gives its commonest type. */
    dfp_slots slots;
    uint32_t vcs, vc_shift; /* Arrays by port and VC are indexed by port << vc_shift | vc. */
    uint32_t routing_vcs;   /* The first of `vcs`. The others lead round faults. */
    uint32_t packet_bytes;  /* The largest, on the wire. */
    uint32_t control_bytes; /* Of the commonest packet without data. */
    int32_t output_buffer_bytes;
    int64_t horizon_ps;
    bool shares_vcs; /* Some class has more than one. */
    bool long_packets;
    bool marks_packets;       /* The routers set DFP_PACKET_MARKED. */
    bool responses;           /* The NICs answer every packet with another. */
    uint32_t injection_class; /* The routing's first, or one past its last, whose range is every VC. */
    dfp_vc_range vc_ranges[DFP_MAX_VCS + DFP_MAX_TRAFFIC_CLASSES];
    uint32_t class_count, type_count;
    uint64_t label_bits;        /* Those of a packet's note that are its label; see dfp_packet_label. */
    bool has_unequal_endpoints; /* Their links differ in rate. */
    /* An endpoint's fraction of its NIC's links, of which loads are fractions in turn: the mean over all endpoints. */
    int64_t endpoint_bits_per_second;
    double endpoint_bytes_per_ps;

    /* Time, also derived. */
    int64_t lookahead_ps, inner_ps;
    int64_t envelope_ps; /* Of a message between two nodes of a group: less than any packet takes. */
    int64_t measure_start_ps, measure_end_ps, stop_ps;
    bool ends_with_jobs; /* There are finite jobs. The whole run, whose end is not known, is then measured. */

    /* The elements, each with its instance and what it has answered. */
    const dfp_topology *topology;
    void *topology_self;
    dfp_shape shape;
    const dfp_routing *routing;
    void *routing_self;
    dfp_routing_needs needs;
    dfp_routing_offsets routing_offsets;
    const dfp_congestion *congestion;
    void *congestion_self;
    int64_t congestion_memory_ps;
    const dfp_library *library;
    void *library_self;
    dfp_job *jobs; /* Before the model is prepared, each needs only `workload`, `self` and `repeats`. */
    size_t job_count;
    bool chooses_modes; /* Some job has an `unbiased_mode`. */
    bool no_traffic;    /* The open-loop sources are off. */

    dfp_train_plan trains;
    dfp_link_type types[DFP_MAX_LINK_TYPES];
    /* Gives zeroed memory that lasts as long as the model. Only a topology with `link_type` needs it. */
    void *(*alloc)(void *owner, size_t count, size_t size);
    void *owner;

    /* The sections of the configuration. Preparing the model completes them. */
    dfp_link_settings links[DFP_MAX_LINK_TYPES]; /* As read, by class; once prepared, by type. */
    dfp_router_settings router;
    dfp_nic_settings nic;
    dfp_run_settings run;
    dfp_recording recording;
    dfp_node_types *node_types;
    dfp_sources *sources;
    dfp_transport_settings *transport;
    dfp_batch_queue *batch; /* NULL unless the jobs are queued. */
    dfp_services *qos;      /* NULL without traffic classes. */
    dfp_faults *faults;     /* Preparing the model makes it NULL if there are none. dfp_faults_plan must follow. */
};

/* Whether open-loop traffic or some job goes on for as long as the run does. */
static inline bool dfp_model_has_endless_work(const dfp_model *model)
{
    bool found = !model->no_traffic;

    for (const dfp_job *job = model->jobs; job < model->jobs + model->job_count; job++)
        found |= dfp_job_keeps_sending(job);
    return found;
}

static inline bool dfp_model_has_jobs(const dfp_model *model)
{
    return model->job_count;
}

/* Counting each direction. */
static inline uint64_t dfp_model_links(const dfp_model *model)
{
    uint64_t links = 0;

    for (size_t i = 0; i < DFP_MAX_LINK_CLASSES; i++)
        links += model->shape.links[i];
    return links;
}

/* The type of a connected port's link: its position in `classes`, `types` and `links`. */
uint32_t dfp_port_link_type(const dfp_model *model, uint32_t node, uint32_t port);
/* The raw rate of each direction of that link, as it was given. `classes` has the rate that packets get. */
int64_t dfp_port_bits_per_second(const dfp_model *model, uint32_t node, uint32_t port);

/* The type of the link of an endpoint's NIC. */
uint32_t dfp_endpoint_link_type(const dfp_model *model, uint32_t endpoint);

/* What `endpoint_bits_per_second` is for the endpoints whose links are of a type. */
static inline int64_t dfp_host_bits_per_second(const dfp_model *model, uint32_t type)
{
    return model->classes[type].bits_per_second * model->shape.nic_ports / model->shape.endpoints_per_nic;
}

int64_t dfp_endpoint_bits_per_second(const dfp_model *model, uint32_t endpoint);

/* An endpoint's rate over the mean of all. */
static inline double dfp_endpoint_weight(const dfp_model *model, uint32_t endpoint)
{
    return model->has_unequal_endpoints
               ? (double)dfp_endpoint_bits_per_second(model, endpoint) / (double)model->endpoint_bits_per_second
               : 1;
}

/* Whether a type has links, and they join two routers. */
static inline bool dfp_type_joins_routers(const dfp_model *model, uint32_t type)
{
    return model->types[type].links && model->types[type].link_class != DFP_HOST_CLASS;
}

/* What the machine itself calls a router or a NIC, or NULL. */
static inline const char *dfp_node_name(const dfp_model *model, uint32_t node)
{
    return model->topology->node_name ? model->topology->node_name(model->topology_self, node) : NULL;
}

/* Appends "router 3" or "NIC 5", and after that its name in quotes if it has one. */
void dfp_describe_node(const dfp_model *model, uint32_t node, dfp_text *text);
/* By its ID, or else by a name that no other has. The error has no key, file or line yet. */
bool dfp_find_router(const dfp_model *model, const char *wanted, size_t length, uint32_t *found, dfp_error *error);

static inline bool dfp_link_has_credits(const dfp_model *model, uint32_t link_type)
{
    return model->links[link_type].flow_control == DFP_FLOW_CREDITS;
}

/* Whether some links have that kind of flow control. */
static inline bool dfp_model_has_flow_control(const dfp_model *model, int flow_control)
{
    for (uint32_t i = 0; i < model->class_count; i++)
        if (model->shape.links[i] && model->links[i].flow_control == flow_control)
            return true;
    return false;
}

/* Whether some links have none, so that a full buffer drops or trims. */
static inline bool dfp_model_is_lossy(const dfp_model *model)
{
    return dfp_model_has_flow_control(model, DFP_FLOW_LOSSY) || dfp_model_has_flow_control(model, DFP_FLOW_TRIM);
}

static inline bool dfp_model_has_only_credits(const dfp_model *model)
{
    return !dfp_model_has_flow_control(model, DFP_FLOW_PFC) && !dfp_model_is_lossy(model);
}

/* round_trip.c. All are for the routing's longest path on an idle network, once the routing is prepared. The first is
 * the time of a packet's head, or of a full packet that every router stores before it forwards. The second is that of a
 * full packet and its ACK, and the third what a host link carries in that time, and at least eight packets. */
int64_t dfp_longest_path_ps(const dfp_model *model, bool stores_packets);
int64_t dfp_base_round_trip_ps(const dfp_model *model);
int64_t dfp_bandwidth_delay_bytes(const dfp_model *model);

/* Whether a PFC pause stops all the VCs of a traffic class together. */
static inline bool dfp_pauses_whole_classes(const dfp_model *model)
{
    return model->router.priorities == DFP_PAUSE_BY_CLASS && dfp_model_has_flow_control(model, DFP_FLOW_PFC);
}

/* Checks the given parts against each other, prepares the elements, and derives the rest. */
bool dfp_model_prepare(dfp_model *model, dfp_text *notices, dfp_error *error);
/* Its two steps. The second may take time and memory for every endpoint. */
bool dfp_model_find_shape(dfp_model *model, dfp_text *notices, dfp_error *error);
bool dfp_model_complete(dfp_model *model, dfp_text *notices, dfp_error *error);

/* Replaces the periods of a complete model that does not end with its jobs. It serves estimates: what preparing the
 * model has derived from the old periods stays. */
void dfp_model_set_periods(dfp_model *model, int64_t warmup_ps, int64_t measure_ps, int64_t drain_ps);

/* In a model that ends with its jobs, closes the measuring period once that end is known. */
void dfp_model_end_at(dfp_model *model, int64_t end_ps);

/* The node number of an endpoint's NIC. */
static inline uint32_t dfp_nic_of(const dfp_model *model, uint32_t endpoint)
{
    return model->shape.routers + endpoint / model->shape.endpoints_per_nic;
}

/* The tables that fill the settings above. */
extern const dfp_param dfp_link_params[], dfp_router_params[], dfp_nic_params[], dfp_run_params[];
