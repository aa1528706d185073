/* Finds each row's `recursive_ns`, so that its total counts each moment of a thread once. */
#pragma once

#include "analysis/tally.h"

void recursion_find(struct tally *tally);
