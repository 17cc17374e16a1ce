/* Tells one build of the simulating code from another, so that their results are never mixed. */
#pragma once

#include "core/element.h"
#include "core/params/quantity.h"

/* The same for the same sources, wherever they are built. A program that adds elements is known by its own sources
 * too if the CMake package has seen them, and otherwise by its executable. */
dfp_short_text dfp_model_id(const dfp_registry *registry);

/* Of the library's sources; from cmake/source-digest.cmake. */
extern const char dfp_library_digest[];
