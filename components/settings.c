/* The keys of the components, which every element of a slot shares. */
#include "components/node_type.h"

const dfp_param dfp_link_params[] = {
    {"bandwidth", DFP_RATE, offsetof(dfp_link_settings, bits_per_second), "25GB/s", "The rate of each direction.",
     .min = "1MB/s", .max = "1000Tb/s"},
    {"efficiency", DFP_FRACTION, offsetof(dfp_link_settings, efficiency), "100%",
     "The share of that rate that is left for packets after the link's own framing.", .min = "0.01"},
    {"latency", DFP_TIME, offsetof(dfp_link_settings, latency_ps), "10ns",
     "The time that a head takes to cross. The default of a Dragonfly's global links is 100ns.", .max = "1s"},
    {"length_m", DFP_REAL, offsetof(dfp_link_settings, length_m), "auto",
     "A cable's length in metres, which decides its cost and not its latency. With auto: a metre for each 5ns of "
     "latency.",
     .max = "1e9", .word = "auto"},
    {"medium", DFP_CHOICE, offsetof(dfp_link_settings, medium), "auto",
     "What a cable is made of, for its cost and power. With auto: copper up to cost.copper_reach_m.",
     .choices = "auto|copper|fibre"},
    {"price", DFP_REAL, offsetof(dfp_link_settings, price), "auto",
     "The price of one cable. With auto it follows from the rate, the length and the medium, by the keys of [cost].",
     .max = "1e12", .word = "auto"},
    {"buffer", DFP_BUFFER_SIZE, offsetof(dfp_link_settings, buffer), "auto",
     "The space for each VC at the receiving end. With auto: its share of buffer_per_port if that is given, else two "
     "credit round trips of the link that router.auto_buffers names, and at least 32 packets, or 64 where they are "
     "equal.",
     .word = "auto"},
    {"buffer_per_port", DFP_BUFFER_SIZE, offsetof(dfp_link_settings, buffer_per_port), "none",
     "The space at the receiving end, split evenly among the VCs; in place of buffer.", .word = "none"},
    {"flow_control", DFP_CHOICE, offsetof(dfp_link_settings, flow_control), "auto",
     "The backpressure from a router's input: credits; priority flow control (PFC), with XOFF when a buffer is full "
     "and "
     "XON when it has drained; or none, so that a full buffer drops the packet (lossy) or cuts it to its header "
     "(trim). With auto: pfc for the shared_buffer router, else credits.",
     .choices = "auto|credits|pfc|lossy|trim"},
    {"bit_error_rate", DFP_REAL, offsetof(dfp_link_settings, bit_error_rate), "0",
     "The chance that a bit is wrong, before FEC. A packet with an error that is not corrected is dropped or retried.",
     .max = "0.5"},
    {"fec", DFP_CHOICE, offsetof(dfp_link_settings, fec), "none",
     "Forward error correction: RS(528,514) corrects 7 symbols of 10 bits in a codeword, and RS(544,514) corrects 15.",
     .choices = "none|rs528|rs544"},
    {"fec_latency", DFP_TIME, offsetof(dfp_link_settings, fec_latency_ps), "auto",
     "What FEC adds to the latency. With auto: 80ns for rs528, and 100ns for rs544.", .max = "1s", .word = "auto"},
    {"retry", DFP_FLAG, offsetof(dfp_link_settings, retry), "false",
     "Link-level retry (LLR): a packet with an error, and all behind it, go again after the link's round trip."},
    {"retry_limit", DFP_INTEGER, offsetof(dfp_link_settings, retry_limit), "15",
     "With retry: how often the link sends one packet again before it drops it.", .min = "1", .max = "1000"},
    {0},
};

const dfp_param dfp_router_params[] = {
    {"delay", DFP_TIME, offsetof(dfp_router_settings, delay_ps), "10ns", "From a head's arrival until it can leave.",
     .max = "1s"},
    {"credit_delay", DFP_TIME, offsetof(dfp_router_settings, credit_delay_ps), "auto",
     "From the freeing of a buffer, in a router or a NIC, until its credit leaves. With auto: the same as delay.",
     .max = "1s", .word = "auto"},
    {"output_buffer", DFP_BUFFER_SIZE, offsetof(dfp_router_settings, output_buffer), "0packets",
     "The space for each output VC in which packets wait without blocking their input."},
    {"horizon", DFP_TIME, offsetof(dfp_router_settings, horizon_ps), "unbounded",
     "How far ahead a router or NIC commits a packet to a busy link. With traffic classes the default is delay.",
     .max = "1s", .word = "unbounded"},
    {"virtual_channels", DFP_INTEGER, offsetof(dfp_router_settings, virtual_channels), "auto",
     "VCs a link. With auto: what the routing needs, or those of all traffic classes together. More are shared out; "
     "fewer are refused.",
     .min = "1", .max = "32", .word = "auto"},
    {"auto_buffers", DFP_CHOICE, offsetof(dfp_router_settings, auto_buffers), "equal",
     "Whose round trip sizes a buffer = auto between two routers: the longest of all such links, so that all are "
     "equally deep, as in BookSim's papers; or each link's own, as in FOGSim's. A host link always goes by its own.",
     .choices = "equal|per-link"},
    {"priorities", DFP_CHOICE, offsetof(dfp_router_settings, priorities), "per-vc",
     "What PFC pauses together: each VC alone, or all of a traffic class. The second is what Ethernet switches do, and "
     "can deadlock where a routing needs its VCs.",
     .choices = "per-vc|per-class"},
    {"ecn_min", DFP_SIZE, offsetof(dfp_router_settings, mark_min_bytes), "auto",
     "A packet that meets no longer a queue than this gets no ECN mark. With auto: 100kB, or a fifth of the "
     "bandwidth-delay "
     "product with trimming or Ultra Ethernet's algorithms; but at most a fifth of the shallowest input buffer.",
     .max = "1GiB", .word = "auto"},
    {"ecn_max", DFP_SIZE, offsetof(dfp_router_settings, mark_max_bytes), "auto",
     "One that meets a longer queue than this is always marked. With auto: four times the automatic ecn_min.",
     .max = "1GiB", .word = "auto"},
    {"ecn_probability", DFP_FRACTION, offsetof(dfp_router_settings, mark_chance), "auto",
     "In between, the chance of a mark rises evenly to this. With auto: 0.2, or 1 with trimming or Ultra Ethernet's "
     "algorithms.",
     .word = "auto"},
    {0},
};

/* The keys of [nic] that describe a node, and so may differ between node types. */
// clang-format off
#define NODE_COST_PARAMS \
    {"send_overhead", DFP_TIME, offsetof(dfp_nic_settings, send_overhead_ps), "0ns", \
     "What a rank's processor spends on a message before it starts to leave.", .max = "1s"}, \
    {"receive_overhead", DFP_TIME, offsetof(dfp_nic_settings, receive_overhead_ps), "0ns", \
     "What it spends on a message that has arrived and been matched.", .max = "1s"}, \
    {"rendezvous_overhead", DFP_TIME, offsetof(dfp_nic_settings, rendezvous_overhead_ps), "0ns", \
     "What the receiver's processor spends on a rendezvous before it asks for the data.", .max = "1s"}, \
    {"completion_overhead", DFP_TIME, offsetof(dfp_nic_settings, completion_overhead_ps), "0ns", \
     "What the sender's processor spends on a message after it has left.", .max = "1s"}, \
    {"put_overhead", DFP_TIME, offsetof(dfp_nic_settings, put_overhead_ps), "0ns", \
     "What a processor spends on a get, or on a send of a job with transport = put.", .max = "1s"}, \
    {"inline_bandwidth", DFP_RATE, offsetof(dfp_nic_settings, inline_bits_per_second), "unlimited", \
     "The rate at which one processor writes an inline message.", .min = "1MB/s", .max = "1000Tb/s", \
     .word = "unlimited"}, \
    {"copy_bandwidth", DFP_RATE, offsetof(dfp_nic_settings, copy_bits_per_second), "unlimited", \
     "The rate at which the receiver's processor copies an eager message out.", .min = "1MB/s", .max = "1000Tb/s", \
     .word = "unlimited"}, \
    {"get_bandwidth", DFP_RATE, offsetof(dfp_nic_settings, get_bits_per_second), "unlimited", \
     "The rate at which a processor collects the data of an inline get.", .min = "1MB/s", .max = "1000Tb/s", \
     .word = "unlimited"}, \
    {"local_latency", DFP_TIME, offsetof(dfp_nic_settings, local_latency_ps), "0ns", \
     "Of a message between ranks of one node, which does not enter the network.", .max = "1s"}, \
    {"local_bandwidth", DFP_RATE, offsetof(dfp_nic_settings, local_bits_per_second), "auto", \
     "The node's limit on copies that are not cached, such as those messages'. With auto: the rate of its NICs.", \
     .min = "1MB/s", .max = "1000Tb/s", .word = "auto"}
// clang-format on

const dfp_param dfp_node_cost_params[] = {NODE_COST_PARAMS, {0}};

const dfp_param dfp_nic_params[] = {
    {"packet_size", DFP_SIZE, offsetof(dfp_nic_settings, payload_bytes), "64B", "The largest payload of a packet.",
     .min = "1B", .max = "1MiB"},
    {"header_size", DFP_SIZE, offsetof(dfp_nic_settings, header_bytes), "0B",
     "What each packet takes on links and in buffers besides its payload.", .max = "64KiB"},
    {"injection_vcs", DFP_CHOICE, offsetof(dfp_nic_settings, injection_vcs), "first-class",
     "The VCs of the host link, of which a packet takes the least loaded: those of the routing's first class, or all.",
     .choices = "first-class|all"},
    NODE_COST_PARAMS,
    {"rendezvous_size", DFP_SIZE, offsetof(dfp_nic_settings, rendezvous_bytes), "none",
     "A larger message waits for its receive before it is sent. With none, every message is sent at once.",
     .word = "none"},
    {"host_latency", DFP_TIME, offsetof(dfp_nic_settings, host_latency_ps), "0ns",
     "From a processor into its NIC, and again from a NIC until its processor sees what has arrived.", .max = "1s"},
    {"read_latency", DFP_TIME, offsetof(dfp_nic_settings, read_latency_ps), "0ns",
     "What a NIC waits when it reads its host's memory: for a get, or a message that is not inline.", .max = "1s"},
    {"inline_size", DFP_SIZE, offsetof(dfp_nic_settings, inline_bytes), "unlimited",
     "The largest eager message that the processor writes into the NIC. The NIC reads a larger one from memory.",
     .word = "unlimited"},
    {"put_inline_size", DFP_SIZE, offsetof(dfp_nic_settings, put_inline_bytes), "auto",
     "The same for puts and gets. With auto: inline_size.", .word = "auto"},
    {"copy_while_arriving", DFP_FLAG, offsetof(dfp_nic_settings, copies_while_arriving), "false",
     "An idle processor starts that copy with the first packet, if the receive is posted."},
    {"collective_delay", DFP_TIME, offsetof(dfp_nic_settings, collective_delay_ps), "0ns",
     "What a NIC's collective engine takes before a message of an offloaded collective leaves it.", .max = "1s"},
    {"connections", DFP_CHOICE, offsetof(dfp_nic_settings, connections), "per_rank",
     "Whether each pair of a job's ranks has a connection, or all its ranks on two nodes share one. A connection has "
     "its own turn at the NIC, congestion control and hash.",
     .choices = "per_rank|per_node"},
    {0},
};

const dfp_param dfp_run_params[] = {
    {"warmup", DFP_TIME, offsetof(dfp_run_settings, warmup_ps), "auto",
     "Simulated before measuring starts. With auto: at least 5us, and until the network is in a steady state.",
     .max = "100000s", .word = "auto"},
    {"warmup_limit", DFP_TIME, offsetof(dfp_run_settings, warmup_limit_ps), "auto",
     "The longest warm-up that auto may choose. With auto: at least 256 times the shortest, and more with deep "
     "buffers or slow congestion control.",
     .min = "1ns", .max = "100000s", .word = "auto"},
    {"measure", DFP_TIME, offsetof(dfp_run_settings, measure_ps), "auto",
     "The length of the measuring period. With auto: at least 5us, several round trips, and the time of 10,000 "
     "packets or messages.",
     .min = "1ps", .max = "100000s", .word = "auto"},
    {"drain", DFP_TIME, offsetof(dfp_run_settings, drain_ps), "auto",
     "The run goes on for at most this long, sources still sending, until the measured packets have arrived. With "
     "auto: long enough for that in an unsaturated network.",
     .max = "100000s", .word = "auto"},
    {"seed", DFP_INTEGER, offsetof(dfp_run_settings, seed), "1", "Every random stream derives from it."},
    {"resolution", DFP_CHOICE, offsetof(dfp_run_settings, resolution), "exact",
     "Simulate every packet; or move long messages in trains of packets where the model allows it, which takes far "
     "fewer events and is approximate.",
     .choices = "exact|auto"},
    {"trains_per_message", DFP_INTEGER, offsetof(dfp_run_settings, trains_per_message), "auto",
     "With resolution = auto, the fewest trains into which a message is cut. More are slower and usually nearer to "
     "exact. With auto: 128, or more where the network's queues take many packets to settle, and up to 2048 where the "
     "routing spreads a message over several paths.",
     .min = "16", .max = "1000000000", .word = "auto"},
    {"find_saturation", DFP_FLAG, offsetof(dfp_run_settings, find_saturation), "false",
     "Search for the highest traffic.load that does not saturate the network, and run at that load."},
    {"saturation_step", DFP_FRACTION, offsetof(dfp_run_settings, saturation_step), "0.005",
     "The loads that the search tries are multiples of this, to the nearest millionth.", .min = "0.000001",
     .max = "0.5"},
    {"slowdown", DFP_FLAG, offsetof(dfp_run_settings, slowdown), "false",
     "Also run each job alone, on the same nodes and without open-loop traffic, and report its slowdown."},
    {0},
};
