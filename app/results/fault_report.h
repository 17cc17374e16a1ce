/* Describes a model's faults, in a run's output and in `dfpdes check`. Each does nothing for a model without any. */
#pragma once

#include <stdio.h>

#include "app/output/json.h"
#include "app/store/store.h"
#include "components/model.h"

void dfp_faults_print(FILE *out, const dfp_model *model);
/* Adds the member `faults` to an open object. */
void dfp_faults_json(dfp_json *json, const dfp_model *model);
/* Writes a row for each cable of each set. */
void dfp_faults_record(dfp_store *store, const char *path, const dfp_model *model);
