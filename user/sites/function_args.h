/* What --args asks for: KEY=VALUE[:TYPE],... docs/whole-stack.md has the meanings. */
#pragma once

#include "sites/descriptions.h"

#define FUNCTION_MAX_ARGS (RECORD_MAX_VALUES - 1) /* a span's first value is its frame */
#define FUNCTION_ARGS_MAX_SIZE 4096

struct function_arg {
	char *text;  /* as it was written */
	char *key;   /* NULL for "*" */
	char *value; /* the variable and then each field, with dots between */
	enum described_type type;
	uint8_t sized_type; /* the TRACEPROBE_VALUE_* of a type such as int32, or 0 */
	/* What has come of it so far. */
	bool was_found, was_fault_shown;
	size_t unreadable_count;
	struct traceprobe_error fault; /* why the first function that lacks it does */
};

typedef ARRAY(struct function_arg) function_arg_list;

int function_args_parse(function_arg_list *args, const char *text, struct traceprobe_error *error);
void function_args_free(function_arg_list *args);
