/* Numbered traces named p1.json, p2.json... */
#pragma once

#include "harness.h"

#define SERIES "p{rotation}.json"

void file_await(const char *path);

struct trace *series_part(int number);

/* How many there are, from the first on with no gap. */
int series_count(void);

/* Loads each alone, then gives all of their events and the sums of their totals. */
struct trace series_join(void);
