/* How to get better stacks, when frames have no names or stacks are cut. */
#pragma once

#include "analysis/tally.h"
#include "report/screen.h"

void report_print_stack_advice(const struct tally *tally, struct screen *screen);
