/* `dfpdes check`: validates and describes a study without simulating it. */
#pragma once

#include "app/cli/arguments.h"
#include "core/element.h"

/* Not collective. Fails with DFP_STUCK, after the whole report, if a routing can deadlock. */
bool dfp_command_check(const dfp_arguments *arguments, const dfp_registry *registry, dfp_error *error);
