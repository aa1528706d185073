/* The kinds of site and the types of value: what they are called, and which go together. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <record.h>

/* A name is NULL for a code that we do not know, and a code 0 for such a name. */
const char *shape_kind_name(unsigned kind);
const char *shape_type_name(unsigned type);
uint8_t shape_kind_code(const char *name);
uint8_t shape_type_code(const char *name);
uint8_t shape_code(const char *const *names, size_t count, const char *name);

static inline bool shape_has_id(unsigned kind)
{
	return kind >= TRACEPROBE_KIND_ASYNC_BEGIN && kind <= TRACEPROBE_KIND_FLOW_END;
}

/*
 * How many values come before the arguments: a scope's id; a name, a frame or a whole event; and
 * the id of an async span or flow.
 */
static inline unsigned shape_lead(unsigned kind, unsigned flags)
{
	return !!(flags & TRACEPROBE_SITE_SCOPE_ID) +
	       !!(flags & (TRACEPROBE_SITE_DYNAMIC_NAME | RECORD_SITE_FRAME | RECORD_SITE_INLINE)) +
	       shape_has_id(kind);
}

/* Whether the key is one of the TRACEPROBE_KEY_* ones, whose values are no arguments. */
static inline bool shape_key_is_reserved(const char *key, size_t size)
{
	return size && *key == *TRACEPROBE_KEY_TIME;
}

/* Whether a site of this kind can have these values. The decoder relies on it. */
bool shape_is_valid(unsigned kind, unsigned flags, const uint8_t *types, size_t count);
