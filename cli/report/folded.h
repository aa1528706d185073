/* One line for each stack, "outer;inner weight", as flame-graph tools read them. */
#pragma once

#include "analysis/call_tree.h"

void report_print_folded(const struct call_tree *tree);
