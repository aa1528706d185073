/* Every macro, with every type of argument, compiles with no warning in every mode. */
#include "compiler.h"

#define IN_C "#include \"tour_values.c\"\n#include \"kinds.c\"\n"
#define IN_CXX IN_C "#define main other_main\n#include \"language.cc\""

static void assert_quiet(const char *compiler, const char *code)
{
	const char *command = format("%s " STRICT " -fsyntax-only -I\"$FIXTURES\"", compiler);

	assert_text(process_expect(compile_code(command, code), 0)->err.text, "");
}

TEST(warnings, none_in_c11)
{
	for (const char *const *mode = ARGV("", "-DTRACEPROBE_BUFFERED", "-DTRACEPROBE_DISABLE");
	     *mode; mode++) {
		assert_quiet(format("gcc -x c -std=c11 %s", *mode), IN_C);
		assert_quiet(format("clang -x c -std=c11 %s", *mode), IN_C);
	}
}

/* The matrix builds both lanes in each of these standards too, with the same warnings. */
TEST(warnings, none_in_cxx_from_gcc)
{
	assert_quiet("g++ -x c++ -std=c++14 -DTRACEPROBE_DISABLE", IN_CXX);
	assert_quiet("g++ -x c++ -std=c++17 -DTRACEPROBE_BUFFERED", IN_CXX);
	assert_quiet("g++ -x c++ -std=c++20", IN_CXX);
}

TEST(warnings, none_in_cxx_from_clang)
{
	assert_quiet("clang++ -x c++ -std=c++14 -DTRACEPROBE_BUFFERED", IN_CXX);
	assert_quiet("clang++ -x c++ -std=c++17", IN_CXX);
	assert_quiet("clang++ -x c++ -std=c++20 -DTRACEPROBE_DISABLE", IN_CXX);
}

TEST(warnings, a_file_may_include_the_header_and_use_none_of_it)
{
	for (const char *const *compiler = ARGV("gcc -x c", "clang -x c", "g++ -x c++"); *compiler;
	     compiler++)
		process_expect(
			compile_code(format("%s " STRICT " -DTRACEPROBE_BUFFERED -c", *compiler),
				     "int declared;"),
			0);
}

TEST(warnings, a_program_may_have_macros_of_one_letter)
{
	for (const char *const *compiler = ARGV("gcc -x c", "g++ -x c++"); *compiler; compiler++)
		assert_quiet(format("%s -DF=1 -DN=1 -DT=1 -DX=1", *compiler),
			     "void f(int a) { TP_SCOPE(\"c\", \"n\", \"a\", a); }");
}
