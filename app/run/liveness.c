#include "app/run/liveness.h"

#include <math.h>

#include "components/faults/errors.h"
#include "components/faults/escape.h"
#include "components/faults/faults.h"
#include "components/nic/nic.h"
#include "components/node/hosts.h"
#include "components/qos/qos.h"
#include "components/sources/source.h"
#include "components/verify/audit.h"
#include "components/verify/starvation.h"

/* These starvation timeouts are assumed. Under round-robin arbitration, a packet at the head of its queue waits for a
 * few packets of each endpoint. Under a random load of higher priority that leaves a fraction s of the link free, it
 * waits for about 1 / (2 s^2) bursts. So a job counts as merely slow if it is left 1% of the link with one-packet
 * bursts, or 10% with long messages. */
enum { TIMEOUT_PACKETS = 1 << 18, TIMEOUT_PACKETS_PER_ENDPOINT = 64, TIMEOUT_BURSTS = 1000, TIMEOUT_ROUNDS = 4 };

/* Collective. Sums each job's signs of progress on the root. */
static dfp_job_signs *gather_signs(const dfp_run_state *run, int64_t since_ps, const dfp_job *victim)
{
    const size_t kinds = run->network->model.job_count + 1;
    dfp_job_signs *mine = dfp_stall_survey(run->network, since_ps, victim);
    size_t count = 0;
    dfp_job_signs *all = dfp_comm_gather(run->options.comm, mine, kinds, sizeof *mine, &count);

    for (size_t i = kinds; i < count; i++)
        dfp_job_signs_merge(&all[i % kinds], &all[i]);
    free(mine);
    return all;
}

/* A later phase of the traffic, or a recovery, may yet make room. */
static bool awaits_change(const dfp_model *model, int64_t now_ps)
{
    bool found = model->sources->later_phase_count &&
                 model->sources->later_phases[model->sources->later_phase_count - 1].start_ps >= now_ps;

    for (size_t i = 0; model->faults && i < model->faults->set_count; i++) {
        const dfp_fault_set *set = &model->faults->sets[i];

        found |= set->at_ps < now_ps && set->until_ps >= now_ps && set->until_ps != DFP_NEVER;
    }
    return found;
}

/* The longest that a traffic class may wait in arbitration to send one packet on one link. */
static double arbitration_wait_ps(const dfp_model *model, int64_t now_ps)
{
    double packet_ps = 0, slowing = 1, weights = 1;

    for (uint32_t i = 0; i < model->type_count; i++)
        if (model->types[i].links)
            packet_ps = fmax(packet_ps, (double)model->classes[i].full_packet_ps);
    for (size_t i = 0; model->faults && i < model->faults->set_count; i++)
        if (model->faults->sets[i].speed > 0 && model->faults->sets[i].at_ps < now_ps)
            slowing = fmax(slowing, 1 / model->faults->sets[i].speed);
    for (uint32_t i = 0; model->qos && i < model->qos->count; i++)
        for (uint32_t k = 0; k < model->qos->count; k++)
            weights = fmax(weights, (double)model->qos->items[i].weight / (double)model->qos->items[k].weight);
    return packet_ps * slowing * weights;
}

/* The longest single delay that other traffic can impose: a burst, a credit round trip or a NIC's pause. */
static double burst_ps(const dfp_model *model, const dfp_job_signs *signs)
{
    double bytes = fmax(model->sources->burst_packets, 1) * model->packet_bytes, longest_ps = 0;

    for (size_t job = 0; job < model->job_count; job++)
        if (dfp_job_is_endless(&model->jobs[job]) && signs[job].messages)
            bytes = fmax(bytes, (double)signs[job].bytes / (double)signs[job].messages);
    for (uint32_t i = 0; i < model->type_count; i++)
        if (model->types[i].links)
            longest_ps = fmax(longest_ps, (double)(model->classes[i].flight_ps[0] + model->classes[i].credit_ps));
    if (model->nic.model->longest_pause_ps)
        longest_ps = fmax(longest_ps, (double)model->nic.model->longest_pause_ps(model));
    return fmax(longest_ps, bytes / model->endpoint_bytes_per_ps);
}

static double stall_timeout_ps(const dfp_model *model, const dfp_job_signs *signs, int64_t now_ps)
{
    const double packets = fmax(TIMEOUT_PACKETS, (double)TIMEOUT_PACKETS_PER_ENDPOINT * model->shape.endpoints);
    double timeout_ps = fmax(packets * arbitration_wait_ps(model, now_ps), TIMEOUT_BURSTS * burst_ps(model, signs));

    for (size_t job = 0; job < model->job_count; job++)
        if (signs[job].rounds)
            timeout_ps =
                fmax(timeout_ps, TIMEOUT_ROUNDS * (double)(signs[job].last_round_ps - model->jobs[job].start_ps) /
                                     (double)signs[job].rounds);
    return timeout_ps + (double)model->transport->lookup_ps + (model->faults ? (double)model->faults->resend_ps : 0);
}

/* On the root. Updates `stall` from the latest survey, and returns the first starved job, or job_count. */
static size_t find_starved(const dfp_model *model, dfp_stall *stall, const dfp_job_signs *signs, int64_t now_ps)
{
    bool finite_moves = awaits_change(model, now_ps), round_goes_on = false;
    uint64_t old = signs[model->job_count].old;
    size_t first = model->job_count;

    for (size_t job = model->job_count; job--;) {
        const bool moves = signs[job].events || signs[job].commits != stall->commits[job];

        stall->commits[job] = signs[job].commits;
        old += signs[job].old;
        if (dfp_job_is_finite(&model->jobs[job])) {
            finite_moves |= moves;
            first = signs[job].unfinished ? job : first;
        } else if (dfp_job_has_rounds(&model->jobs[job])) {
            /* A repeating job may still pause during the rest of its round. */
            round_goes_on |= moves && signs[job].last_round_ps <= stall->since_ps;
        }
    }
    if (finite_moves)
        stall->since_ps = now_ps;
    /* While packets that are as old as the stall still leave their routers, the job's may be next. */
    if (finite_moves || old != stall->old)
        stall->moved_ps = now_ps;
    stall->old = old;
    return round_goes_on || (double)(now_ps - stall->moved_ps) < stall_timeout_ps(model, signs, now_ps)
               ? model->job_count
               : first;
}

/* `index` is a job's, or job_count for the open-loop traffic. */
static int64_t priority_of(const dfp_model *model, size_t index)
{
    return model->qos ? model->qos->items[index < model->job_count ? model->jobs[index].service_class : 0].priority : 0;
}

/* Finds the endless traffic to blame. It prefers active traffic, then a higher priority, then the most contention with
 * the victim. */
static size_t find_aggressor(const dfp_model *model, const dfp_job_signs *signs, size_t victim)
{
    size_t best = model->job_count;
    dfp_u128 best_score = 0;

    for (size_t i = 0; i <= model->job_count; i++) {
        const bool is_endless = i < model->job_count ? dfp_job_keeps_sending(&model->jobs[i]) : !model->no_traffic;
        const uint64_t precedence = 1U + (signs[i].events + signs[i].background_events > 0) *
                                             (1U + (priority_of(model, i) > priority_of(model, victim)));
        const dfp_u128 score = (dfp_u128)precedence << 96 | (dfp_u128)signs[i].meetings << 48 | signs[i].packets;

        if (is_endless && score > best_score) {
            best = i;
            best_score = score;
        }
    }
    return best;
}

static void report_starved(const dfp_model *model, const dfp_job_signs *signs, size_t victim, int64_t since_ps,
                           int64_t now_ps, dfp_error *error)
{
    const size_t aggressor = find_aggressor(model, signs, victim);
    const bool is_job = aggressor < model->job_count;

    if (aggressor == victim) {
        dfp_error_set(error, DFP_STUCK,
                      "job %s is starved by its own endless flows: none of its other packets has moved between %s and "
                      "%s. They win nearly every arbitration on a link that its finite flows need; use fewer of them",
                      model->jobs[victim].name, dfp_format_time(since_ps).chars, dfp_format_time(now_ps).chars);
        return;
    }
    dfp_error_set(
        error, DFP_STUCK, "job %s is starved by %s%s: none of its packets has moved between %s and %s. %s",
        model->jobs[victim].name, is_job ? "job " : "the open-loop traffic", is_job ? model->jobs[aggressor].name : "",
        dfp_format_time(since_ps).chars, dfp_format_time(now_ps).chars,
        priority_of(model, aggressor) > priority_of(model, victim)
            ? "The other never ends, has a higher priority, and fills a link that both need; lower its load, "
              "or give the classes weights with arbitration.policy = weighted"
            : "The other never ends, and wins nearly every arbitration on a link that both need; lower its load");
}

/* Fails if endless work starves a finite job. Each call compares with the state that the last one saw. */
static bool no_job_is_starved(const dfp_run_state *run, dfp_error *error)
{
    const dfp_comm *comm = run->options.comm;
    const dfp_model *model = &run->network->model;
    const int64_t now_ps = run->network->scheduler.until_ps;
    dfp_stall *stall = run->network->stall;

    if (!model->ends_with_jobs || !dfp_model_has_endless_work(model))
        return true;
    dfp_comm_broadcast(comm, &stall->since_ps, sizeof stall->since_ps);
    dfp_job_signs *signs = gather_signs(run, stall->since_ps, NULL);
    size_t victim = run->is_root ? find_starved(model, stall, signs, now_ps) : 0;

    free(signs);
    dfp_comm_broadcast(comm, &victim, sizeof victim);
    if (victim == model->job_count)
        return true;
    signs = gather_signs(run, stall->since_ps, &model->jobs[victim]);
    if (run->is_root)
        report_starved(model, signs, victim, stall->since_ps, now_ps, error);
    free(signs);
    return dfp_comm_agree(comm, false, error);
}

enum { RANKS_NAMED = 8, WAITS_NAMED = 12, CONFLICTS_NAMED = 3 };

typedef struct {
    int64_t unfinished, active;
} job_work;

static int by_rank(const void *left, const void *right)
{
    const dfp_rank_wait *a = left, *b = right;

    return a->rank != b->rank ? DFP_COMPARE(a->rank, b->rank) : DFP_COMPARE(a->order, b->order);
}

/* On the root. Returns the first job whose ranks wait while it has nothing in flight, or job_count. `work` is indexed
 * by process and then by job. */
static size_t find_stuck(const dfp_model *model, const job_work *work, size_t count, bool no_events_left,
                         int64_t *unfinished)
{
    for (size_t job = 0; job < model->job_count; job++) {
        int64_t active = 0;

        *unfinished = 0;
        for (size_t i = job; i < count; i += model->job_count) {
            *unfinished += work[i].unfinished;
            active += work[i].active;
        }
        if (*unfinished && (!active || (no_events_left && dfp_job_is_finite(&model->jobs[job]))) &&
            !dfp_job_is_endless(&model->jobs[job]))
            return job;
    }
    return model->job_count;
}

static void report_stuck(const dfp_job *job, int64_t unfinished, dfp_rank_wait *waits, size_t count, dfp_error *error)
{
    dfp_text text = {0};
    int64_t ranks = 0;

    qsort(waits, count, sizeof *waits, by_rank);
    for (size_t i = 0; i < count && i < WAITS_NAMED && (waits[i].order || ranks < RANKS_NAMED); i++) {
        ranks += !waits[i].order;
        dfp_text_add(&text, "\n  rank %u waits for %s", waits[i].rank, waits[i].text);
    }
    dfp_error_set(error, DFP_STUCK,
                  "job %s is stuck: %lld of its %u ranks wait, and nothing is on its way to them:%s%s", job->name,
                  (long long)unfinished, job->ranks, dfp_text_chars(&text), ranks < unfinished ? "\n  ..." : "");
    free(text.chars);
}

/* Collective. Adds to the root's error the wildcard receives that matched messages which other receives wait for. */
static void report_wildcard_conflicts(const dfp_run_state *run, size_t job, dfp_error *error)
{
    dfp_rank_waits mine = {0};
    size_t count = 0;

    dfp_hosts_wildcard_conflicts(run->network, job, CONFLICTS_NAMED, &mine);
    dfp_rank_wait *all = dfp_comm_gather(run->options.comm, mine.items, mine.count, sizeof *all, &count);

    if (count)
        qsort(all, count, sizeof *all, by_rank);
    for (size_t i = 0; i < count && i < CONFLICTS_NAMED; i++)
        dfp_error_set(error, DFP_STUCK, "%s\n  at rank %u, %s", error->message, all[i].rank, all[i].text);
    free(mine.items);
    free(all);
}

/* Fails if a job's ranks wait for messages that will never come. With `no_events_left`, not even those that are in
 * flight will arrive. */
static bool jobs_can_end(const dfp_run_state *run, bool no_events_left, dfp_error *error)
{
    const dfp_comm *comm = run->options.comm;
    const dfp_model *model = &run->network->model;
    job_work *mine = DFP_NEW(job_work, model->job_count);
    size_t count = 0;
    int64_t unfinished = 0;

    for (size_t job = 0; job < model->job_count; job++) {
        const dfp_job_totals *totals = dfp_hosts_totals(run->network, job);

        mine[job] = (job_work){totals->unfinished, totals->active};
    }
    job_work *all = dfp_comm_gather(comm, mine, model->job_count, sizeof *mine, &count);
    size_t stuck = find_stuck(model, all, count, no_events_left, &unfinished);
    free(mine);
    free(all);
    dfp_comm_broadcast(comm, &stuck, sizeof stuck);
    if (stuck == model->job_count)
        return no_job_is_starved(run, error);

    dfp_rank_waits my_waits = {0};
    dfp_hosts_waits(run->network, stuck, RANKS_NAMED, &my_waits);
    dfp_rank_wait *waits = dfp_comm_gather(comm, my_waits.items, my_waits.count, sizeof *waits, &count);
    if (run->is_root)
        report_stuck(&model->jobs[stuck], unfinished, waits, count, error);
    report_wildcard_conflicts(run, stuck, error);
    free(my_waits.items);
    free(waits);
    return dfp_comm_agree(comm, false, error);
}

bool dfp_nothing_is_stuck(const dfp_run_state *run, int64_t now_ps, int64_t next_ps, dfp_error *error)
{
    dfp_waits mine = {0};
    size_t count = 0;

    dfp_audit_waits(run->network, next_ps, &mine);
    dfp_wait *all = dfp_comm_gather(run->options.comm, mine.items, mine.count, sizeof *all, &count);
    bool ok = dfp_audit_model_deadlock_free(&run->network->model, all, count, now_ps, error);
    free(mine.items);
    free(all);
    return dfp_comm_agree(run->options.comm, ok, error) &&
           (!run->network->hosts || jobs_can_end(run, next_ps == DFP_NEVER, error));
}

/* Appends "of job a, from endpoint 0 to 4". */
static void describe_connection(const dfp_model *model, uint32_t job, uint32_t source, uint32_t destination,
                                dfp_text *text)
{
    if (job == DFP_NO_JOB)
        dfp_text_add(text, "of the open-loop traffic, from endpoint ");
    else
        dfp_text_add(text, "of job %s, from endpoint ", model->jobs[job].name);
    dfp_describe_endpoint(model, source, text);
    dfp_text_add(text, " to ");
    dfp_describe_endpoint(model, destination, text);
}

static void explain_unreachable(dfp_network *network, const dfp_unreachable_pair *first, dfp_text *text)
{
    const dfp_model *model = &network->model;
    dfp_text names = {0};

    for (uint32_t i = 0; first->is_connected && i < dfp_traffic_class_count(model); i++)
        if (dfp_model_of_class(model, i)->needs.ignores_faults) {
            dfp_text_add(text,
                         "its destination is unreachable, since faults have cut its path for good, and %s routing "
                         "takes no other",
                         dfp_model_of_class(model, i)->routing->element.name);
            return;
        }
    if (first->is_connected) {
        dfp_text_add(text, "faults leave no way that %u escape VCs allow; raise faults.escape_vcs",
                     model->faults->escape_classes);
        return;
    }
    const uint32_t count = dfp_reach_name_unreachable(&network->escape->lasting, model, first->time_ps, true, &names);

    dfp_text_add(text, "faults have left %u endpoint%s unreachable: %s", count, dfp_plural(count),
                 dfp_text_chars(&names));
    if (first->job == DFP_NO_JOB)
        dfp_text_add(text, "; with faults.cut_off = drop, open-loop traffic goes on without them");
    free(names.chars);
}

static bool report_unreachable(dfp_network *network, const dfp_unreachable_pair *first, dfp_error *error)
{
    dfp_text text = {0};

    describe_connection(&network->model, first->job, first->source, first->destination, &text);
    dfp_text_add(&text, ", cannot deliver: ");
    explain_unreachable(network, first, &text);
    dfp_error_set(error, DFP_STUCK, "at %s, the connection %s", dfp_format_time(first->time_ps).chars, text.chars);
    free(text.chars);
    return false;
}

static bool report_broken(const dfp_model *model, const dfp_broken_connection *first, dfp_error *error)
{
    const long long timeouts = model->transport->retry_limit + 1;
    dfp_text ends = {0};

    describe_connection(model, first->id.job, first->id.source, first->id.destination, &ends);
    dfp_error_set(error, DFP_STUCK,
                  "at %s, connection %u %s, cannot deliver: it has had no answer in %lld "
                  "timeout%s in a row. If its packets or its ACKs are only slow, or its path comes back, raise "
                  "transport.retransmit_timeout or transport.retry_limit",
                  dfp_format_time(first->time_ps).chars, first->id.number, ends.chars, timeouts,
                  dfp_plural((uint64_t)timeouts));
    free(ends.chars);
    return false;
}

static bool report_hopeless(const dfp_model *model, const dfp_hopeless_packet *first, dfp_error *error)
{
    dfp_text ends = {0}, link = {0};

    describe_connection(model, first->job, first->source, first->destination, &ends);
    dfp_describe_node(model, first->node, &link);
    dfp_text_add(&link, " port %u to ", first->port);
    dfp_describe_node(model, model->topology->peer(model->topology_self, first->node, first->port).node, &link);
    dfp_error_set(error, DFP_STUCK,
                  "at %s, the connection %s, cannot deliver: one packet has been lost %d "
                  "times on the link from %s, whose errors never end",
                  dfp_format_time(first->time_ps).chars, ends.chars, DFP_MOST_LOSSES, link.chars);
    free(ends.chars);
    free(link.chars);
    return false;
}

/* The first of each kind that a rank has seen. */
typedef struct {
    dfp_unreachable_pair unreachable;
    dfp_broken_connection broken;
    dfp_hopeless_packet hopeless;
} undelivered;

static undelivered undelivered_in(const dfp_network *network)
{
    return (undelivered){network->escape ? network->escape->unreachable : (dfp_unreachable_pair){0},
                         network->transports ? network->transports->broken : (dfp_broken_connection){0},
                         network->errors ? *dfp_errors_hopeless(network) : (dfp_hopeless_packet){0}};
}

static bool report_undelivered(dfp_network *network, const undelivered *first, dfp_error *error)
{
    return (!first->unreachable.time_ps || report_unreachable(network, &first->unreachable, error)) &&
           (!first->broken.time_ps || report_broken(&network->model, &first->broken, error)) &&
           (!first->hopeless.time_ps || report_hopeless(&network->model, &first->hopeless, error));
}

bool dfp_all_can_deliver(const dfp_run_state *run, dfp_error *error)
{
    const undelivered mine = undelivered_in(run->network);
    size_t ranks = 0;
    undelivered *all = dfp_comm_gather(run->options.comm, &mine, 1, sizeof *all, &ranks);

    for (size_t rank = 1; rank < ranks; rank++) {
        if (dfp_unreachable_pair_precedes(&all[rank].unreachable, &all->unreachable))
            all->unreachable = all[rank].unreachable;
        if (dfp_broken_connection_precedes(&all[rank].broken, &all->broken))
            all->broken = all[rank].broken;
        if (dfp_hopeless_packet_precedes(&all[rank].hopeless, &all->hopeless))
            all->hopeless = all[rank].hopeless;
    }
    const bool ok = !ranks || report_undelivered(run->network, all, error);

    error->cut_off = !ok;
    free(all);
    return dfp_comm_agree(run->options.comm, ok, error);
}
