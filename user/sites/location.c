#include "sites/location.h"

#include <sys/param.h>

#include "sites/operand.h"

struct piece piece_of_register(uint16_t machine, uint64_t number)
{
	return (struct piece){ operand_of_register(machine, number, 0), sizeof(uint64_t), false };
}

struct piece piece_of_memory(uint16_t machine, uint64_t number, int64_t offset)
{
	return (struct piece){ operand_of_register(machine, number, offset), UINT64_MAX, true };
}

/* The piece that holds all `size` bytes, or NULL. */
static const struct piece *piece_find(const struct location *location, uint64_t size,
				      uint64_t *offset)
{
	*offset = location->offset;
	for (size_t i = 0; i < location->piece_count; i++) {
		const struct piece *piece = &location->pieces[i];

		if (*offset < piece->size)
			return size <= piece->size - *offset ? piece : NULL;
		*offset -= piece->size;
	}
	return NULL;
}

struct operand location_read(const struct location *location, uint8_t type)
{
	const struct operand unreadable = { .type = type };
	uint64_t size = TRACEPROBE_VALUE_SIZE(type), offset;
	const struct piece *piece = piece_find(location, size, &offset);
	struct operand operand;

	if (!piece || piece->operand.mode == OPERAND_UNREADABLE ||
	    location->bit_offset + location->bit_size > 8 * size)
		return unreadable;
	operand = piece->operand;
	operand.type = type;
	operand.bit_offset = location->bit_offset;
	operand.bit_size = location->bit_size;
	if (piece->is_in_memory) {
		if (operand.load_count == OPERAND_MAX_LOADS || offset > UINT32_MAX)
			return unreadable;
		operand.offsets[operand.load_count++] = (__u32)offset;
	} else if (offset + size > sizeof(uint64_t)) {
		return unreadable;
	} else {
		operand.bit_offset += 8 * offset;
		operand.bit_size = operand.bit_size ?: 8 * size % 64;
	}
	return operand;
}

struct operand location_read_array(const struct location *location)
{
	Dwarf_Die type = location->type;
	struct operand operand = location_read(location, TRACEPROBE_VALUE_SIGNED);
	uint64_t size = type_size(&type);

	if (!operand.load_count)
		return (struct operand){ .type = TRACEPROBE_VALUE_STRING };
	operand.type = TRACEPROBE_VALUE_STRING;
	/* An array of one char or none ends a struct, and runs on past it. */
	operand.array_size =
		size > 1 ? (__u16)MIN(size, OPERAND_ENDLESS_ARRAY) : OPERAND_ENDLESS_ARRAY;
	return operand;
}

void location_follow(struct location *location)
{
	struct piece target = { location_read(location, TRACEPROBE_VALUE_POINTER), UINT64_MAX,
				true };

	*location = (struct location){ location->type, { target }, .piece_count = 1 };
}

void location_enter(struct location *location, const struct field *field)
{
	location->type = field->type;
	location->offset += field->offset;
	location->bit_offset = field->bit_offset;
	location->bit_size = field->bit_size;
}
