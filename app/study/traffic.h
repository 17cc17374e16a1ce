/* Reads the sections that add to [traffic]: its mix, and the phases that follow it. */
#pragma once

#include "app/config/config.h"
#include "components/model.h"

/* As `dfpdes list` shows them. */
extern const dfp_section dfp_mix_section, dfp_phase_section;

/* What it puts in the model belongs to the configuration. */
bool dfp_study_read_traffic(dfp_model *model, dfp_config *config, const dfp_registry *registry, dfp_error *error);
