/* Sites, and the ELF files that hold them. Every source of sites fills in the same table. */
#pragma once

#include <stdint.h>

#include <operand.h>

#include "select/filter.h"
#include "support/array.h"
#include "support/error.h"

#define OBJECT_MAX_SITES 200000
#define OBJECT_MAX_TEXT 4096

struct site_value {
	const char *key;
	struct operand operand; /* for a buffered site only its type matters */
};

/* An anchor is a site too: it makes no event, and is attached to raise its semaphore. */
struct site {
	const char *category;
	const char *name;
	const char *file;
	const char *warning;	   /* for whoever selects or lists it; or NULL */
	struct site_value *values; /* and after `value_count`, the lengths that strings refer to */
	uint64_t offset;	   /* in the file, of the instruction to probe */
	uint64_t semaphore;	   /* likewise, or 0 */
	enum filter_access access;
	uint32_t line;
	uint32_t pair;	/* see struct record_site */
	uint32_t key;	/* what a buffered site's events call it */
	uint16_t flags; /* TRACEPROBE_SITE_* and RECORD_SITE_* */
	uint8_t kind;	/* TRACEPROBE_KIND_* */
	uint8_t value_count;
	bool has_long_nop; /* the byte at `offset` is followed by the 10-byte nop */
};

/* A place where a process may be about to run code that we have not attached to. */
enum gate_type {
	GATE_LOADER,
	GATE_EXEC,
	GATE_THREAD_EXIT,
	GATE_REGISTRY,
};

struct gate {
	uint64_t offset;
	enum gate_type type;
};

/* One of PERFETTO_DEFINE_CATEGORIES. Its sites are made at run time. */
struct declared_category {
	const char *name, *description;
	const char *tags; /* joined by commas */
};

struct object {
	char *path;	   /* as the process knows it */
	char *interpreter; /* or NULL */
	ARRAY(struct site) sites;
	size_t own_site_count; /* those of our macros, which come first */
	ARRAY(struct gate) gates;
	ARRAY(struct declared_category) declared;
	/* File offsets. `handover` and `semaphores` are 0 if the file has no such thing. */
	struct {
		uint64_t handover, clock_anchor, clock_semaphore;
		uint64_t no_clock_anchor, no_clock_semaphore;
		uint64_t address;
	} pool;
	struct {
		uint64_t semaphores, anchors;
		uint32_t first_key;
		int64_t table_from_code; /* add to where offset 0 of `anchors`' segment is mapped */
	} registry;
	ARRAY(void *) allocations;
};

void object_free(struct object *object);

static inline bool object_has_gate(const struct object *object, enum gate_type type)
{
	ARRAY_EACH(gate, object->gates)
		if (gate->type == type)
			return true;
	return false;
}

/* Zeroed memory, or a copy, that lives as long as the object. NULL if there is none. */
void *object_allocate(struct object *object, size_t size);
char *object_copy_text(struct object *object, const char *text, size_t size);

int object_add_site(struct object *object, const struct site *site, struct traceprobe_error *error);

/* Never 0. Begins and ends that should pair must pass the same three things. */
uint32_t site_pair(struct traceprobe_text category, struct traceprobe_text name, uint32_t line);

/* A SITE record with all but its ids filled in, which the caller frees. NULL if memory ran out. */
struct record_site *site_record(const struct site *site, const char *object_path);

/* The first declaration of that name, or NULL. */
const struct declared_category *object_declared(const struct object *object,
						struct traceprobe_text category);

/* The site of the events of a category made at run time. It points to `category`. */
struct site site_of_registry(const struct object *object, size_t index, const char *category);
