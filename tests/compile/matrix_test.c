/*
 * The same events with the same values, however the program is built. The rows cover each compiler
 * with each linker and each way of linking, and each of those at both levels and in both languages.
 */
#include "compiler.h"
#include "tour.h"

#define GCC "gcc -std=c11"
#define CLANG "clang -std=c11"
#define GXX(year) "g++ -x c++ -std=c++" #year
#define CLANGXX(year) "clang++ -x c++ -std=c++" #year
#define GC "-ffunction-sections -fdata-sections -Wl,--gc-sections"

static void assert_program(enum lane lane, const char *compiler, const char *flags)
{
	if (strstr(flags, "-static"))
		require_bpf();
	assert_tour(RECORD("--", FIXTURE("tour.c tour_values.c", lane, .compiler = compiler,
					 .flags = format(STRICT " %s", flags))));
}

static void assert_library(enum lane lane, const char *compiler, const char *flags)
{
	const char *strict = format(STRICT " %s", flags);
	const char *library = FIXTURE("tour_values.c", lane, .compiler = compiler, .flags = strict,
				      .name = "libtour.so");

	assert_tour(RECORD("--", FIXTURE("tour.c", lane, .compiler = compiler, .flags = strict,
					 .library = library)));
}

static void assert_cxx(enum lane lane, const char *compiler, const char *flags)
{
	assert_language(RECORD("--", FIXTURE("language.cc", lane, .compiler = compiler,
					     .flags = format(STRICT " %s", flags))));
}

#define ROW(name, check, compiler, flags) \
	LANE_TEST(matrix, name) \
	{ \
		check(lane, compiler, flags); \
	}

ROW(gcc_o0_no_pie_gc_gold, assert_program, GCC, "-O0 -fno-pie -no-pie " GC " -fuse-ld=gold")
ROW(gcc_static_stripped_bfd, assert_program, GCC, "-static -s -fuse-ld=bfd")
ROW(gcc_shared_gc_lld, assert_library, GCC, GC " -fuse-ld=lld")
ROW(gxx_lto_pie_gc_bfd, assert_program, GXX(20), "-flto -fPIE -pie " GC " -fuse-ld=bfd")
ROW(gxx_o0_shared_stripped_gold, assert_library, GXX(14), "-O0 -s -fuse-ld=gold")
ROW(gxx_o0_pie_lld, assert_program, GXX(17), "-O0 -fPIE -pie -fuse-ld=lld")
ROW(clang_o0_shared_bfd, assert_library, CLANG, "-O0 -fuse-ld=bfd")
ROW(clang_lto_no_pie_stripped_lld, assert_program, CLANG, "-flto -fno-pie -no-pie -s -fuse-ld=lld")
ROW(clang_pie_gold, assert_program, CLANG, "-fPIE -pie -fuse-ld=gold")
ROW(clangxx_o0_static_gc_lld, assert_program, CLANGXX(14), "-O0 -static " GC " -fuse-ld=lld")
ROW(clangxx_shared_thin_lto_lld, assert_library, CLANGXX(20), "-flto=thin -fuse-ld=lld")
ROW(clangxx_no_pie_gc_bfd, assert_program, CLANGXX(17), "-fno-pie -no-pie " GC " -fuse-ld=bfd")
ROW(language_gxx_o0_gc_gold, assert_cxx, GXX(14), "-O0 " GC " -fuse-ld=gold")
ROW(language_clangxx_gc_lld, assert_cxx, CLANGXX(20), GC " -fuse-ld=lld")
