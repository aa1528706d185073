/* What `meson install` puts in place. */
#include "consumer.h"
#include "support/array.h"

TEST(installed, cmake_finds_a_tree_that_was_moved)
{
	install_this_build();
	shell("cmake -G Ninja -S \"$SOURCE/tests/install/consumer\" -B out"
	      " -DCMAKE_PREFIX_PATH=\"$TREE\" && cmake --build out");
	cr_assert_str_eq(shell("out/lister out/app"), "app tick\n");
	assert_contains(shell("readelf -d out/with_agent"), "[libtraceprobe-agent.so]");
	assert_traced(cli_path(), "out/app");
}

TEST(installed, the_static_library_links_with_pkg_configs_flags)
{
	install_this_build();
	shell("cp \"$SOURCE\"/tests/install/consumer/*.c .; rm \"$LIBDIR\"/libtraceprobe.so*\n"
	      "cc app.c -o app $(pkg-config --cflags traceprobe)\n"
	      "cc lister.c -o lister $(pkg-config --static --cflags --libs libtraceprobe)");
	cr_assert_str_eq(shell("./lister app"), "app tick\n");
}

TEST(installed, both_libraries_export_exactly_what_the_headers_declare)
{
	install_this_build();
	const char *declared =
		shell("cat \"$SOURCE\"/include/traceprobe/*.h >all.c\n"
		      "gcc -I\"$TREE/include\" -fsyntax-only -aux-info declarations all.c\n"
		      "grep -oP '^[^(]*\\b\\Ktraceprobe_\\w+(?= \\()' declarations | sort -u");

	assert_contains(declared, "traceprobe_session_open\n");
	cr_assert_str_eq(shell("nm -jD --defined-only \"$LIBDIR/libtraceprobe.so\" |"
			       " grep -vx TRACEPROBE_0 | sed 's/@@TRACEPROBE_0$//' | sort"),
			 declared);
	cr_assert_str_eq(shell("nm -jg --defined-only \"$LIBDIR/libtraceprobe.a\" | sort"),
			 declared);
}

TEST(installed, the_library_neither_prints_nor_exits)
{
	install_this_build();
	const char *used = shell("nm -ju \"$LIBDIR/libtraceprobe.a\"");
	const char *const banned[] = { "stdout", "stderr", "printf", "puts", "perror", "exit" };

	assert_contains(used, "\nfree\n");
	for (size_t i = 0; i < COUNT_OF(banned); i++)
		cr_assert_eq(text_count(used, format("\n%s\n", banned[i])), 0, "%s", banned[i]);
}

TEST(installed, each_public_header_compiles_alone_as_pedantic_c_and_cpp)
{
	install_this_build();
	const char *checked = shell(
		"cd \"$SOURCE\"\n"
		"for header in usdt/traceprobe.h usdt/traceprobe/trace_event.h include/traceprobe/*.h; do\n"
		"  for compiler in {gcc,clang}' -xc -std=c11' {g++,clang++}' -xc++ -std=c++14'; do\n"
		"    printf '#include <%s>\\n' ${header#*/}{,} | cat - <(echo 'extern int a;') |\n"
		"      $compiler -I\"$TREE/include\" -Wall -Wextra -Wpedantic -Wshadow -Wconversion \\\n"
		"        -Wundef -Werror -fsyntax-only -\n"
		"  done\n"
		"  echo $header\n"
		"done");

	assert_contains(checked, "usdt/traceprobe.h\n");
	assert_contains(checked, "include/traceprobe/session.h\n");
}
