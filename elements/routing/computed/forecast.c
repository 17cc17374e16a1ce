#include "elements/routing/computed/forecast.h"

#include "components/outline.h"
#include "components/qos/qos.h"
#include "components/sources/source.h"

static const dfp_phase *phase_at(const dfp_model *whole, size_t phase)
{
    return phase ? &whole->sources->later_phases[phase - 1] : &whole->sources->first_phase;
}

size_t dfp_forecast_phase_count(const dfp_model *whole)
{
    return 1 + whole->sources->later_phase_count;
}

int64_t dfp_forecast_phase_start_ps(const dfp_model *whole, size_t phase)
{
    return phase_at(whole, phase)->start_ps;
}

void dfp_forecast_phase(dfp_forecast *forecast, const dfp_model *whole, const void *routing, size_t phase)
{
    const dfp_phase *own = phase_at(whole, phase);
    dfp_spans spans = {0};

    if (whole->no_traffic || own->load == 0 || dfp_model_of_traffic(whole)->routing_self != routing)
        return;
    for (uint32_t source = 0; source < whole->shape.endpoints; source++)
        for (size_t i = 0; i <= own->part_count; i++) {
            const dfp_mix_part *part = dfp_phase_part(own, i);

            spans.count = 0;
            if (dfp_mix_part_sends(part, source))
                part->pattern->spread(part->self, source, &spans);
            for (size_t k = 0; k < spans.count; k++) {
                const dfp_span span = spans.items[k];

                if (span.count)
                    *DFP_PUSH(*forecast) = (dfp_foreseen){source, span.first, span.count,
                                                          part->share * span.share / span.count, own->start_ps};
            }
        }
    free(spans.items);
}

typedef struct {
    dfp_outline outline;
    const dfp_job *job;
    dfp_forecast *forecast;
} listener;

static void add_step(dfp_outline *outline, const dfp_outline_step *step)
{
    const listener *self = (const listener *)outline;

    for (size_t i = 0; i < step->count; i++) {
        const dfp_outline_message *message = &step->messages[i];
        const uint32_t from = dfp_job_endpoint(self->job, message->from), to = dfp_job_endpoint(self->job, message->to);
        const double bytes = step->times * message->copies * (double)message->bytes;

        if (!message->is_awaited && from != to && bytes > 0)
            *DFP_PUSH(*self->forecast) = (dfp_foreseen){from, to, 1, bytes, self->job->start_ps};
    }
}

/* Turns the bytes of the entries from `first` on into rates. `sent`, by endpoint, is zero before and after. */
static void scale(dfp_forecast *forecast, size_t first, double *sent)
{
    double most = 0;

    for (size_t i = first; i < forecast->count; i++) {
        const double sum = sent[forecast->items[i].source] += forecast->items[i].rate;

        most = sum > most ? sum : most;
    }
    for (size_t i = first; i < forecast->count; i++) {
        forecast->items[i].rate /= most;
        sent[forecast->items[i].source] = 0;
    }
}

void dfp_forecast_jobs(dfp_forecast *forecast, const dfp_model *whole, const void *routing)
{
    double *sent = DFP_NEW(double, whole->shape.endpoints);

    for (size_t i = 0; !whole->batch && i < whole->job_count; i++) {
        const dfp_job *job = &whole->jobs[i];

        if (!job->workload->outline || dfp_model_of_job(whole, (uint16_t)i)->routing_self != routing)
            continue;
        for (int background = 0; background <= job->has_background; background++) {
            listener self = {{background, dfp_outline_ignore_chain, add_step, dfp_outline_ignore_stage}, job, forecast};
            const size_t first = forecast->count;

            job->workload->outline(job->self, job, whole, &self.outline);
            scale(forecast, first, sent);
        }
    }
    free(sent);
}

/* The rates are part of the order, so that they are summed in one order by any qsort. */
static int by_endpoints(const void *first, const void *second)
{
    const dfp_foreseen *one = first, *other = second;

    if (one->source != other->source)
        return DFP_COMPARE(one->source, other->source);
    return one->first != other->first ? DFP_COMPARE(one->first, other->first) : DFP_COMPARE(one->rate, other->rate);
}

static size_t count_large(const dfp_forecast *forecast, double least)
{
    size_t count = 0;

    for (size_t i = 0; i < forecast->count; i++)
        count += forecast->items[i].rate >= least ? forecast->items[i].count : 0;
    return count;
}

/* Entries for one endpoint are all kept at first, since several may add up to a large flow. */
void dfp_forecast_keep_large(dfp_forecast *forecast, double least_rate, size_t most, dfp_text *notices)
{
    double least = least_rate * (1 - 1e-9); /* Sums are rounded. */
    dfp_forecast single = {0};

    while (count_large(forecast, least) > most)
        least *= 2;
    if (least > least_rate)
        dfp_notice(notices, "routing.large_flow: raised to %.3g%%, since at most %zu flows are planned", 100 * least,
                   most);
    for (size_t i = 0; i < forecast->count; i++) {
        const dfp_foreseen span = forecast->items[i];

        for (uint32_t k = 0; k < span.count && (span.count == 1 || span.rate >= least); k++)
            *DFP_PUSH(single) = (dfp_foreseen){span.source, span.first + k, 1, span.rate, span.start_ps};
    }
    if (single.count)
        qsort(single.items, single.count, sizeof *single.items, by_endpoints);
    forecast->count = 0;
    for (size_t i = 0; i < single.count;) {
        dfp_foreseen flow = single.items[i];

        for (i++; i < single.count && single.items[i].source == flow.source && single.items[i].first == flow.first;
             i++) {
            flow.rate += single.items[i].rate;
            flow.start_ps = dfp_min(flow.start_ps, single.items[i].start_ps);
        }
        if (flow.rate >= least)
            *DFP_PUSH(*forecast) = flow;
    }
    free(single.items);
}
