#include "app/check/run_cost.h"

#include <math.h>

#include "app/check/estimate.h"
#include "app/check/job_work.h"
#include "components/qos/qos.h"
#include "components/transport/settings.h"

/* Fitted to the processor time of the shipped studies. A job's packet costs more than one of open-loop traffic, since
 * it has a transport and a message, and since its events are sparser. */
static const double start_seconds = 0.03, link_seconds = 1.5e-6;
static const double traffic_event_seconds = 55e-9, job_event_seconds = 130e-9, host_event_seconds = 400e-9;

static double seconds_of(dfp_events events)
{
    return events.network_events * job_event_seconds + events.host_events * host_event_seconds;
}

/* A routing's ticks are no events, and cost little while routers are idle or events are dense. A flood leaves packets
 * waiting in several routers for each source, with few events among them. */
static double tick_seconds(const dfp_model *model, const dfp_job_work *jobs)
{
    const double routers_per_source = 4, router_tick_seconds = 160e-9;
    double router_ps = 0;

    for (size_t i = 0; model->needs.tick_ps && i < model->job_count; i++) {
        const dfp_job *job = &model->jobs[i];
        const double lasts_ps =
            dfp_job_is_finite(job) ? jobs->rounds[i].duration_ps : jobs->end_ps - (double)job->start_ps;

        router_ps =
            fmax(router_ps, lasts_ps * fmin(model->shape.routers, routers_per_source * jobs->rounds[i].flood_sources));
    }
    return router_ps > 0 ? router_ps / (double)model->needs.tick_ps * router_tick_seconds * (1 + model->run.slowdown)
                         : 0;
}

static double traffic_events(const dfp_model *model, double end_ps, double minimal_bound, double detour_bound)
{
    dfp_model timed = *dfp_model_of_traffic(model);

    if (model->no_traffic)
        return 0;
    if (model->ends_with_jobs)
        timed.measure_end_ps = timed.stop_ps = dfp_max((int64_t)end_ps, 1);
    return dfp_estimate_events(&timed, minimal_bound, detour_bound);
}

dfp_run_cost dfp_run_cost_of(const dfp_model *model, double minimal_bound, double detour_bound)
{
    const bool has_unknown_end = model->ends_with_jobs && model->transport->lookup_ps;
    dfp_job_work jobs;

    if (has_unknown_end && dfp_model_has_endless_work(model))
        return (dfp_run_cost){NAN, NAN, NAN, "they depend on how long the jobs wait for lookups"};
    if (!dfp_job_work_of(model, &jobs))
        return (dfp_run_cost){NAN, NAN, NAN, "a workload has no outline"};
    const double traffic = traffic_events(model, jobs.end_ps, minimal_bound, detour_bound);
    const double run_seconds = traffic * traffic_event_seconds + seconds_of(jobs.events) + tick_seconds(model, &jobs);

    free(jobs.rounds);
    return (dfp_run_cost){
        traffic + dfp_events_total(jobs.events),
        has_unknown_end ? NAN : jobs.end_ps,
        start_seconds + (double)dfp_model_links(model) * link_seconds +
            run_seconds * (model->run.find_saturation ? DFP_SEARCH_RUNS : 1) + seconds_of(jobs.alone),
    };
}
