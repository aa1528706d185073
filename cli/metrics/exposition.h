/* A tally in Prometheus's text format. */
#pragma once

#include <stdio.h>

#include <traceprobe/session.h>

#include "analysis/tally.h"

#define EXPOSITION_TYPE "text/plain; version=0.0.4; charset=utf-8"

void exposition_write(FILE *to, const struct tally *tally,
		      const struct traceprobe_session_status *status);
