/* What the fixtures tour.c and language.cc must record, however they were built. */
#pragma once

#include "harness.h"

void assert_tour(const struct trace *trace);
void assert_language(const struct trace *trace);
