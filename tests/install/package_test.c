/* Each way to get traceprobe without this checkout. */
#include "consumer.h"

TEST(package, the_deb_and_the_tarball_install)
{
	require_privileges();
	shell("\"$SOURCE/.ci/package\" .");
	assert_contains(shell("dpkg-deb -f traceprobe_*.deb Depends"), "libbpf1");

	/* A root of its own has none of the dependencies, and leaves the machine's packages alone.
	 */
	shell("mkdir -p deb/var/lib/dpkg\n"
	      "dpkg --root=\"$PWD/deb\" --log=dpkg.log --force-depends -i traceprobe_*.deb");
	use_installation(scratch_path("deb"), "/usr");
	assert_installation_works();

	shell("rm -r deb; unset PKG_CONFIG_SYSROOT_DIR; tar -xf traceprobe-*.tar.gz; cd traceprobe-*/\n"
	      "test -x dev -a -x .ci/test -a -e .clang-format\n"
	      "meson setup build --prefix=\"$OLDPWD/opt\" --buildtype=plain -Dtests=false\n"
	      "meson install -C build");
	use_installation("", scratch_path("opt"));
	assert_installation_works();
}

/* The repository lacks the collector, and pkg-config finds no library at all. */
TEST(package, a_subproject_from_git_needs_no_dependencies_and_installs_nothing)
{
	shell("mkdir upstream && cp -r \"$SOURCE/tests/install/consumer\" .\n"
	      "tar -C \"$SOURCE\" -c --exclude=node_modules meson.build meson_options.txt usdt |\n"
	      "  tar -C upstream -x --no-same-owner\n"
	      "git -C upstream init && git -C upstream add .\n"
	      "git -C upstream -c user.name=test -c user.email=test@localhost commit -m test\n"
	      "mkdir consumer/subprojects\n"
	      "printf '%s\\n' '[wrap-git]' \"url = file://$PWD/upstream\" 'revision = HEAD' \\\n"
	      "  '[provide]' 'dependency_names = traceprobe' >consumer/subprojects/traceprobe.wrap\n"
	      "PKG_CONFIG_LIBDIR=/nowhere meson setup out consumer --prefix=\"$PWD/opt\"\n"
	      "meson install -C out");
	cr_assert_str_eq(shell("find opt -type f"), "opt/bin/app\n");
	assert_traced(cli_path(), "opt/bin/app");
}

TEST(package, a_copy_of_the_headers_is_enough)
{
	shell("mkdir copy && cp -r \"$SOURCE\"/usdt/traceprobe{,.h} copy\n"
	      "cc -I copy \"$SOURCE/tests/install/consumer/app.c\" -o app");
	assert_traced(cli_path(), "./app");
}
