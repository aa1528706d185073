#include "sites/shape.h"

#include <string.h>

#include "support/array.h"

static const char *const kinds[] = {
	[TRACEPROBE_KIND_SCOPE] = "scope",
	[TRACEPROBE_KIND_SCOPE_END] = "scope_end",
	[TRACEPROBE_KIND_BEGIN] = "begin",
	[TRACEPROBE_KIND_END] = "end",
	[TRACEPROBE_KIND_INSTANT] = "instant",
	[TRACEPROBE_KIND_COUNTER] = "counter",
	[TRACEPROBE_KIND_ASYNC_BEGIN] = "async_begin",
	[TRACEPROBE_KIND_ASYNC_INSTANT] = "async_instant",
	[TRACEPROBE_KIND_ASYNC_END] = "async_end",
	[TRACEPROBE_KIND_FLOW_BEGIN] = "flow_begin",
	[TRACEPROBE_KIND_FLOW_STEP] = "flow_step",
	[TRACEPROBE_KIND_FLOW_END] = "flow_end",
	[RECORD_KIND_DYNAMIC] = "dynamic",
	[TRACEPROBE_KIND_SPAN] = "span",
};

static const char *const types[] = {
	[TRACEPROBE_VALUE_SIGNED] = "int8",
	"int16",
	"int32",
	"int64",
	[TRACEPROBE_VALUE_UNSIGNED] = "uint8",
	"uint16",
	"uint32",
	"uint64",
	[TRACEPROBE_VALUE_BOOL] = "bool",
	[TRACEPROBE_VALUE_FLOAT] = "float",
	[TRACEPROBE_VALUE_DOUBLE] = "double",
	[TRACEPROBE_VALUE_POINTER] = "pointer",
	[TRACEPROBE_VALUE_STRING] = "string",
	[TRACEPROBE_VALUE_OPTIONAL] = "optional",
	[TRACEPROBE_VALUE_SIZED_STRING] = "string",
};

const char *shape_kind_name(unsigned kind)
{
	return kind < COUNT_OF(kinds) ? kinds[kind] : NULL;
}

const char *shape_type_name(unsigned type)
{
	return type < COUNT_OF(types) ? types[type] : NULL;
}

uint8_t shape_code(const char *const *names, size_t count, const char *name)
{
	for (size_t code = 0; code < count; code++)
		if (names[code] && !strcmp(names[code], name))
			return (uint8_t)code;
	return 0;
}

uint8_t shape_kind_code(const char *name)
{
	return shape_code(kinds, COUNT_OF(kinds), name);
}

uint8_t shape_type_code(const char *name)
{
	return shape_code(types, COUNT_OF(types), name);
}

bool shape_is_valid(unsigned kind, unsigned flags, const uint8_t *value_types, size_t count)
{
	unsigned lead = shape_lead(kind, flags);
	bool has_scope_id = flags & TRACEPROBE_SITE_SCOPE_ID;

	if (!shape_kind_name(kind) || count < lead || count > RECORD_MAX_VALUES)
		return false;
	for (size_t i = 0; i < count; i++)
		if (!shape_type_name(value_types[i]))
			return false;
	if (has_scope_id &&
	    (kind > TRACEPROBE_KIND_SCOPE_END || flags & (RECORD_SITE_FRAME | RECORD_SITE_INLINE) ||
	     TRACEPROBE_VALUE_IS_STRING(value_types[0])))
		return false;
	if (flags & (TRACEPROBE_SITE_DYNAMIC_NAME | RECORD_SITE_INLINE) &&
	    !TRACEPROBE_VALUE_IS_STRING(value_types[has_scope_id]))
		return false;
	if (shape_has_id(kind) && TRACEPROBE_VALUE_IS_STRING(value_types[lead - 1]))
		return false;
	return kind != TRACEPROBE_KIND_COUNTER ||
	       (count > lead && value_types[count - 1] < TRACEPROBE_VALUE_POINTER);
}
