/* docs/install.md: each way to get traceprobe, followed outside the checkout. */
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "section.h"
#include "user.h"

#define PAGE "docs/install.md"

/* From here on, what is installed goes to memory that only this test sees. */
static void enter_disposable_system(void)
{
	cr_assert_eq(unshare(CLONE_NEWNS), 0);
	shell("mount --make-rprivate /; mount -t tmpfs none /run\n"
	      "for folder in /usr /etc /var; do\n"
	      "  layer=/run/layers$folder; mkdir -p $layer/{upper,work}\n"
	      "  mount -t overlay -o lowerdir=$folder,upperdir=$layer/upper,workdir=$layer/work \\\n"
	      "    none $folder\n"
	      "done");
}

static void assert_installed_in(const char *prefix)
{
	setenv("TREE", prefix, 1);
	assert_installation_works();
}

static void assert_self_contained_file_records(void)
{
	shell("mkdir -p empty/{proc,sys}; cp build-package/traceprobe-*-$(uname -m) empty/traceprobe\n"
	      "cc -static -Iusdt tests/install/consumer/app.c -o empty/app\n"
	      "mount --rbind /proc empty/proc; mount --rbind /sys empty/sys");
	struct process *recorder = process_finish(shell_start(
		"trap 'umount -l empty/{proc,sys}' EXIT\n"
		"chroot empty /traceprobe record -o t.json -- /app && mv empty/t.json ."));

	assert_totals(record_finish(recorder, "t.json"), 3, 0);
	const char *notices = shell("cat build-package/*.notices");

	assert_contains(notices, "Code from libcapstone-dev ");
	assert_contains(notices, "GNU LESSER GENERAL PUBLIC LICENSE");
}

SECTION_TEST(packages, and_the_tarball_install_and_uninstall, PAGE, "Packages", "From source")
{
	user_check_out(".");
	enter_disposable_system();
	shell(block("sh"));
	assert_contains(shell("dpkg-query -Wf '${Depends}' traceprobe"), "libbpf1");
	assert_contains(file_read("/usr/share/doc/traceprobe/copyright", NULL),
			"Code from libiberty-dev ");
	assert_installed_in("/usr");
	assert_self_contained_file_records();
	shell(format("echo y | %s", quoted("sudo apt-get remove")));
	cr_assert(access("/usr/bin/traceprobe", F_OK));

	shell("tar -xf build-package/traceprobe-*.tar.gz; mv traceprobe-*/ unpacked");
	cr_assert_eq(chdir("unpacked"), 0);
	shell("test -x dev -a -x .ci/test -a -e .clang-format");
	/* The optimiser has had its turn in the package, and takes most of the time. */
	setenv("CC", "sh -c 'exec cc \"$@\" -O0 -g0' cc", 1);
	shell(block("sh"));
	assert_installed_in("/usr/local");
	shell(quoted("sudo ninja"));
	assert_text(shell("find /usr/local -ipath '*traceprobe*' ! -type d"), "");
}

/* Builds and records app.c, with these lines after its target. */
static void build_with_cmake(const char *lines)
{
	save("CMakeLists.txt", format("cmake_minimum_required(VERSION 3.18)\nproject(app C)\n"
				      "add_executable(app app.c)\n%s",
				      lines));
	shell("cmake -G Ninja -B made -DCMAKE_PREFIX_PATH=\"${TREE-}\" . && cmake --build made");
	assert_traced(cli_path(), "made/app");
}

SECTION_TEST(install, the_macros_need_no_dependencies, PAGE, "The macros alone")
{
	shell("mkdir traceprobe subprojects; cp \"$SOURCE/tests/install/consumer/app.c\" .\n"
	      "tar -C \"$SOURCE\" -c --exclude=usdt/node meson.build meson_options.txt usdt |\n"
	      "  tar -C traceprobe -x --no-same-owner");
	shell(block("sh"));
	assert_traced(cli_path(), "./app");

	commit_folder("traceprobe");
	save("subprojects/traceprobe.wrap", fill(block("ini"), "/path/to", scratch_path(".")));
	save("meson.build", format("project('app', 'c')\n%s", block("meson")));
	/* The repository lacks the collector, and pkg-config finds no library at all. */
	shell("PKG_CONFIG_LIBDIR=/nowhere meson setup out --prefix=\"$PWD/opt\"\n"
	      "mkdir opt; meson install -C out");
	assert_text(shell("find opt -type f"), "");
	assert_traced(cli_path(), "out/app");

	build_with_cmake(fill(block("cmake"), "/path/to", scratch_path(".")));
}

SECTION_TEST(install, pkg_config_and_cmake_find_an_installation, PAGE,
	     "Building against an installation")
{
	install_this_build();
	shell("cp \"$SOURCE\"/tests/install/consumer/*.c .; mv lister.c agent.c");
	shell(block("sh"));
	assert_text(shell("./agent app"), "app tick\n");
	build_with_cmake(block("cmake"));
}
