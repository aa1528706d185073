/* The names of nested spans as stacks, each weighed by its self time. */
#pragma once

#include "analysis/tally.h"

/* The tally has details. */
void span_stacks_find(struct tally *tally, struct call_tree *tree);
