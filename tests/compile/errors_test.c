/* A misused macro is a compile error, and the first one that is printed says what is wrong. */
#include "compiler.h"
#include "support/array.h"

#define EIGHT "\"1\", 1, \"2\", 2, \"3\", 3, \"4\", 4, \"5\", 5, \"6\", 6, \"7\", 7, \"8\", 8"

static const struct {
	const char *statement;
	const char *said; /* NULL where the compiler's own words are enough */
} mistakes[] = {
	{ "TP_INSTANT(\"c\", \"n\", \"key\", point)", "traceprobe" },
	{ "TP_INSTANT(\"c\", \"n\", \"key\", 1.0L)", "traceprobe" },
	{ "TP_INSTANT(\"c\", \"n\", \"key\")", "pairs" },
	{ "TP_INSTANT(\"c\", \"n\", " EIGHT ", \"9\", 9)", "eight" },
	{ "TP_INSTANT(\"c\", text)", "TP_DYNAMIC" },
	{ "TP_COUNTER(\"c\", \"n\", text)", "counter" },
	{ "TP_ASYNC_BEGIN(\"c\", \"n\", 0.5)", "an id" },
	{ "TP_SPAN_AT(\"c\", \"n\", text, 0.5, 1)", "a time" },
	{ "TP_INSTANT(\"c\", \"n\", text, 1)", NULL },
	{ "TP_INSTANT(\"c\", TP_DYNAMIC(1))", "TP_DYNAMIC" },
	{ "TP_INSTANT(text, \"n\")", NULL },
};

static struct process *compile_statement(const char *command, const char *statement)
{
	return compile_code(format("%s -fsyntax-only", command),
			    format("struct point { int x; };\n"
				   "void f(struct point point, const char *text) { %s; }",
				   statement));
}

static void assert_mistakes_are_caught(const char *command)
{
	process_expect(compile_statement(command, "TP_INSTANT(\"c\", \"n\", " EIGHT ")"), 0);
	for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
		const struct process *compiler = compile_statement(command, mistakes[i].statement);
		const char *first = strstr(compiler->err.text, "error: ");

		cr_assert(compiler->status == 1 && first, "%s accepts %s", command,
			  mistakes[i].statement);
		if (mistakes[i].said)
			assert_contains(format("%.*s", (int)strcspn(first, "\n"), first),
					mistakes[i].said);
	}
}

#define ROW(name, command) \
	TEST(errors, name) \
	{ \
		assert_mistakes_are_caught(command); \
	}

ROW(gcc_direct, "gcc -x c")
ROW(gcc_disabled, "gcc -x c -DTRACEPROBE_DISABLE")
ROW(clang_buffered, "clang -x c -DTRACEPROBE_BUFFERED")
ROW(gxx_buffered, "g++ -x c++ -std=c++14 -DTRACEPROBE_BUFFERED")
ROW(clangxx_disabled, "clang++ -x c++ -std=c++14 -DTRACEPROBE_DISABLE")

TEST(errors, a_category_that_the_assembler_would_change_is_refused)
{
	for (const char *const *command = ARGV("gcc -x c", "clang -x c -DTRACEPROBE_BUFFERED");
	     *command; command++)
		assert_contains(compile_statement(*command, "TP_INSTANT(\"{a}\", \"n\")")->err.text,
				"a traceprobe category cannot have");
}
