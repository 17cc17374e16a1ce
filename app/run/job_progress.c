#include "app/run/job_progress.h"

#include <math.h>

#include "components/node/hosts.h"

/* Assumed: once this share of a job's messages has arrived, its pace so far tells more than its outline. */
static const double trusted_share = 0.1;
static const double most_shown = 0.99;

static double share_of(double done, double all)
{
    return all > 0 ? fmin(done / all, 1) : 1;
}

/* With nothing but finite jobs, their packets and messages are all the work. */
static double share_of_work(const dfp_model *model, const dfp_job_work *work, const uint64_t *messages,
                            uint64_t packets)
{
    double all_packets = 0, done = 0;

    for (size_t i = 0; i < model->job_count; i++) {
        const dfp_job_round *round = &work->rounds[i];

        if (model->jobs[i].absent)
            continue;
        all_packets += round->packets;
        done += round->host_events * share_of((double)messages[i], round->messages);
    }
    done += work->events.network_events * share_of((double)packets, all_packets);
    return share_of(done, dfp_events_total(work->events));
}

/* Beside traffic that never ends, the work goes with the simulated time, until the last finite job ends. */
static double share_of_time(const dfp_model *model, const dfp_job_work *work, const uint64_t *messages, double now_ps)
{
    double end_ps = now_ps;

    for (size_t i = 0; i < model->job_count; i++) {
        const dfp_job_round *round = &work->rounds[i];
        const double start_ps = (double)model->jobs[i].start_ps;
        const double share = round->messages > 0 ? share_of((double)messages[i], round->messages) : 0;
        const double trust = fmin(share / trusted_share, 1), paced_ps = share > 0 ? (now_ps - start_ps) / share : 0;

        if (dfp_job_is_finite(&model->jobs[i]))
            end_ps = fmax(end_ps, start_ps + trust * paced_ps + (1 - trust) * round->duration_ps);
    }
    return share_of(now_ps, end_ps);
}

double dfp_job_progress_of(const dfp_model *model, const dfp_job_work *work, const uint64_t *messages, uint64_t packets,
                           int64_t now_ps)
{
    bool goes_by_time = !model->no_traffic;
    double all_messages = 0;

    for (size_t i = 0; i < model->job_count; i++) {
        const dfp_job *job = &model->jobs[i];

        goes_by_time |= dfp_job_keeps_sending(job);
        all_messages += job->absent ? 0 : work->rounds[i].messages;
    }
    return goes_by_time || all_messages == 0 ? share_of_time(model, work, messages, (double)now_ps)
                                             : share_of_work(model, work, messages, packets);
}

double dfp_job_progress_measure(dfp_job_progress *progress, const dfp_model *model, const dfp_network *network,
                                const dfp_comm *comm, uint64_t packets)
{
    uint64_t *mine = DFP_NEW(uint64_t, model->job_count);
    size_t count = 0;

    for (size_t i = 0; i < model->job_count; i++)
        mine[i] = dfp_hosts_totals(network, i)->latency_ps.count;
    uint64_t *all = dfp_comm_gather(comm, mine, model->job_count, sizeof *mine, &count);

    for (size_t first = model->job_count; first < count; first += model->job_count)
        for (size_t i = 0; i < model->job_count; i++)
            all[i] += all[first + i];
    for (size_t i = 0; all && i < model->job_count; i++)
        if (network->model.jobs[i].standing == DFP_JOB_ENDED)
            all[i] = UINT64_MAX;
    if (all && !progress->is_outlined)
        dfp_job_work_of(model, &progress->work);
    progress->is_outlined = true;
    if (all && progress->work.rounds) {
        const double done = dfp_job_progress_of(model, &progress->work, all, packets, network->scheduler.until_ps);

        progress->shown = fmax(progress->shown, fmin(done, most_shown));
    }
    free(mine);
    free(all);
    return progress->work.rounds ? progress->shown : NAN;
}

void dfp_job_progress_free(dfp_job_progress *progress)
{
    free(progress->work.rounds);
}
