/* Reads [class.NAME] and [arbitration]. */
#pragma once

#include "app/config/config.h"
#include "components/model.h"

extern const dfp_section dfp_class_section, dfp_arbitration_section;

/* The model has its router, routing and jobs. If there are classes, puts each job in its own, and replaces the model's
 * routing with one that stands for all of theirs. */
bool dfp_study_read_classes(dfp_model *model, dfp_config *config, const dfp_registry *registry, dfp_text *notices,
                            dfp_error *error);
