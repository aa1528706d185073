/* What the parts of the harness share. */
#pragma once

#include "../harness.h"

/* Hands memory or a JSON value to the test, which frees it at its end. NULL fails the test. */
void *test_own(void *memory);
json_t *test_own_json(json_t *value);

/* The variable's value, or `fallback` if it is unset or empty. */
const char *setting(const char *variable, const char *fallback);
bool fixtures_are(const char *mode);
/* When a wait that begins now has lasted too long. */
uint64_t test_deadline(void);
/* Ends the test if the run only fills the cache. */
void test_leave_if_preparing(void);

/* As process_start, in another folder, and also when only filling the cache. */
struct process *process_start_in(const char *folder, const char *const *argv);
void process_end_all(void);

struct trace *trace_parse_unchecked(const char *text);
/* The first rule of the format that the trace breaks, or NULL. */
const char *trace_broken_rule(const struct trace *trace, const char *text);
