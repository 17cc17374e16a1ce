/* The sections [faults] and [fault.NAME]. */
#pragma once

#include "app/config/config.h"
#include "components/model.h"

extern const dfp_section dfp_faults_section, dfp_fault_section;

/* Preparing the model drops its faults again if neither the sections nor the topology name any. */
bool dfp_study_read_faults(dfp_model *model, dfp_config *config, dfp_text *notices, dfp_error *error);

/* Once the model is prepared: finds the cables that are meant. */
bool dfp_study_place_faults(const dfp_model *model, dfp_config *config, dfp_text *notices, dfp_error *error);
