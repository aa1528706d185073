/* The sink behind --redact. */
#pragma once

#include "decode/sink.h"

#define REDACTED_TEXT "<redacted>"

/* As requests_open, but that a failure leaves `next` open. */
struct sink *redact_open(struct sink *next, const char *const *globs);
