/* The input is a note's list of operands. */
#include "sites/operand.h"

#include <elf.h>
#include <string.h>

#include "sites/shape.h"
#include "target.h"

static bool resolve(void *context, struct traceprobe_text symbol, uint64_t *address)
{
	(void)context;
	*address = 0x4000;
	return symbol.size % 2;
}

static void list_check(const char *text, uint16_t machine, unsigned registers)
{
	struct operand_scope scope = { machine, 0x1000, resolve, NULL };
	struct operand operand;

	for (const char *before = text; operand_parse(&text, &scope, &operand); before = text) {
		REQUIRE(text > before && shape_type_name(operand.type));
		REQUIRE(operand.base == OPERAND_NO_REGISTER || operand.base < registers);
		REQUIRE(operand.index == OPERAND_NO_REGISTER || operand.index < registers);
	}
	REQUIRE(!*text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *)data, size);

	REQUIRE(text);
	list_check(text, EM_X86_64, 21);
	list_check(text, EM_AARCH64, 32);
	free(text);
	return 0;
}
