/* Descriptions of stock probes, built in or the user's. docs/whole-stack.md has the format. */
#pragma once

#include <jansson.h>

#include <record.h>
#include <traceprobe/event.h>

#include "support/array.h"
#include "support/error.h"

#define DESCRIPTION_MAX_SIZE (1U << 20)

enum described_type {
	DESCRIBED_AS_IS,
	DESCRIBED_SIGNED,
	DESCRIBED_UNSIGNED,
	DESCRIBED_BOOL,
	DESCRIBED_POINTER,
	DESCRIBED_STRING,
	DESCRIBED_CHARS, /* takes two operands: the address and the length */
};

/* DESCRIBED_AS_IS for a name that is none of them. */
enum described_type described_type_code(const char *name);

/* The TRACEPROBE_VALUE_* that it makes of one. Only a word can become an address. */
uint8_t described_type_apply(enum described_type wanted, uint8_t found);

struct described_arg {
	struct traceprobe_text key; /* empty for an operand that is left out */
	enum described_type type;
};

/* Its texts live as long as the descriptions do. */
struct described_probe {
	const char *category;
	const char *name; /* NULL: by convention, as is a `kind` of 0 */
	const char *mark; /* the key of an added argument that is always true, or NULL */
	uint8_t kind;
	bool is_by_name, is_recursive, is_by_frame, has_args;
	size_t arg_count;
	struct described_arg args[RECORD_MAX_VALUES];
};

/* A zeroed one has the built-in descriptions alone. Each is parsed when it is first needed. */
struct descriptions {
	ARRAY(json_t *) documents; /* the user's files, and then the built-in ones */
	size_t file_count;
	uint32_t built_in_parsed;
};

/* Before any search. A later file overrides an earlier one, probe by probe. */
int descriptions_add_file(struct descriptions *descriptions, const char *path,
			  struct traceprobe_error *error);

/* Returns 1 if the probe is described, and 0 if not. The count tells its versions apart. */
int descriptions_find(struct descriptions *descriptions, const char *provider, const char *probe,
		      size_t operand_count, struct described_probe *found,
		      struct traceprobe_error *error);

void descriptions_free(struct descriptions *descriptions);
