/* Adversarial traffic: all of a group's packets go to one other group, and so want the same few global links. */
#include "components/traffic.h"
#include "core/util/divider.h"

typedef struct {
    int64_t shift;

    dfp_divider by_group_size;
    uint32_t groups, offset;
} adversarial;

static const dfp_param params[] = {
    {"shift", DFP_INTEGER, offsetof(adversarial, shift), "1", "Group i sends to group i + shift, counting round.",
     .min = "-2147483647", .max = "2147483647"},
    {0},
};

static bool prepare(void *self, const dfp_shape *shape, uint64_t seed, dfp_text *notices, dfp_error *error)
{
    adversarial *config = self;

    (void)seed;
    config->by_group_size = dfp_divider_of(shape->endpoints / shape->groups);
    config->groups = shape->groups;
    config->offset = dfp_ring_offset(config->shift, shape->groups);
    if (config->offset)
        return true;
    if (shape->endpoints == shape->groups)
        return DFP_REFUSE(error, "traffic.shift", "leads back to the sender's group, which has no other endpoint");
    dfp_notice(notices,
               "traffic.shift: %lld among %u groups leads back to the sender's group, so all traffic stays there",
               (long long)config->shift, shape->groups);
    return true;
}

static uint32_t first_target(const adversarial *config, uint32_t source)
{
    uint32_t group = dfp_divide(source, &config->by_group_size) + config->offset;

    return (group < config->groups ? group : group - config->groups) * config->by_group_size.divisor;
}

static uint32_t destination(const void *self, uint32_t source, dfp_random *random)
{
    const adversarial *config = self;

    return dfp_draw_other(random, first_target(config, source), config->by_group_size.divisor, source);
}

static void spread(const void *self, uint32_t source, dfp_spans *spans)
{
    const adversarial *config = self;

    dfp_spans_add_others(spans, first_target(config, source), config->by_group_size.divisor, source, 1);
}

const dfp_pattern dfp_pattern_adversarial = {
    .element = {"traffic", "adversarial", "From group i to any endpoint of group i + shift.", params,
                sizeof(adversarial)},
    .prepare = prepare,
    .destination = destination,
    .spread = spread,
};
