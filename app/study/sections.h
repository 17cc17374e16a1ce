/* The sections of a configuration. */
#pragma once

#include "core/element.h"

/* In the order of the reference page; ends with NULL. */
extern const dfp_section *const dfp_sections[];
