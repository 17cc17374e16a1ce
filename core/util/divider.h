/* Division by a number known at set-up, as a multiplication and a shift. */
#pragma once

#include "core/base.h"

typedef struct {
    uint64_t multiplier;
    uint32_t shift, divisor;
} dfp_divider;

/* With s = 31 + ceil(log2 d), the error of ceil(2^s / d) is below 1 / d for every dividend under 2^31. */
static inline dfp_divider dfp_divider_of(uint32_t divisor)
{
    uint32_t shift = 31;

    if (!divisor) /* Tells the static analyser what callers guarantee. */
        __builtin_unreachable();
    while ((UINT64_C(1) << (shift - 31)) < divisor)
        shift++;
    return (dfp_divider){((UINT64_C(1) << shift) + divisor - 1) / divisor, shift, divisor};
}

/* dividend < 2^31 */
static inline uint32_t dfp_divide(uint32_t dividend, const dfp_divider *by)
{
    return (uint32_t)(dividend * by->multiplier >> by->shift);
}
