/* Filling in a traceprobe_error. Each returns -errnum, so a failure is one `return` line. */
#pragma once

#include <errno.h>

#include <traceprobe/error.h>

int error_set(struct traceprobe_error *error, enum traceprobe_fault fault, int errnum,
	      const char *format, ...) __attribute__((format(printf, 4, 5)));

#define error_system(error, errnum, ...) \
	error_set(error, TRACEPROBE_FAULT_SYSTEM, errnum, __VA_ARGS__)
#define error_usage(error, ...) error_set(error, TRACEPROBE_FAULT_USAGE, EINVAL, __VA_ARGS__)
#define error_no_memory(error) error_system(error, ENOMEM, "out of memory")

/* So that the inside can always count on an error to fill in. */
#define ERROR_OR_SCRATCH(error) ((error) ? (error) : &(struct traceprobe_error){ 0 })

/* Where warnings go. A NULL `emit` drops them. */
struct warnings {
	traceprobe_warning_fn *emit;
	void *context;
};

void warnings_add(const struct warnings *warnings, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
