/* `dfpdes CONFIG.ini`: reads a configuration, runs it, and reports. */
#pragma once

#include "app/cli/arguments.h"
#include "core/element.h"
#include "partitions/comm.h"

/* Collective; only the root prints. */
bool dfp_command_run(const dfp_arguments *arguments, const dfp_registry *registry, const dfp_comm *comm,
                     dfp_error *error);
