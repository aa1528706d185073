#include "compiler.h"

struct process *compile(const char *command)
{
	require_program(format("%.*s", (int)strcspn(command, " "), command));
	return RUN("sh", "-c", format("FIXTURES=$1; LC_ALL=C %s -I\"$0\"", command),
		   source_path("usdt"), source_path("tests/fixtures"));
}

struct process *compile_code(const char *command, const char *code)
{
	const char *text = format("#include <traceprobe.h>\n%s\n", code);

	file_write("case", text, strlen(text));
	return compile(format("%s case", command));
}
