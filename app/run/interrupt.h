/* SIGINT, SIGTERM, SIGHUP and SIGUSR1 only set a flag, so that ranks stop together and leave no half-written file. */
#pragma once

#include <stdbool.h>

/* SIGUSR1 alone, with which a scheduler warns of its time limit. It may come while the program is still starting. */
void dfp_interrupt_watch_warning(void);
/* All of them. A second signal of the same kind ends the process at once, unless it is SIGUSR1. */
void dfp_interrupt_watch(void);
bool dfp_interrupted(void);
