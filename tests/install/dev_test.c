/* What ./dev says of packages that it cannot install. The package managers are stand-ins. */
#include "consumer.h"

/* Runs `need build` with only these shell functions as managers, and returns what it said. */
static const char *need_with(const char *managers)
{
	return shell(format("mkdir -p bin\n"
			    "ln -sf $(command -v awk cat comm dirname sed sort) bin\n"
			    "PATH=$PWD/bin; %s\n"
			    ". \"$SOURCE/.ci/setup.sh\"; root_is_possible=false\n"
			    "need build 2>&1; echo went on",
			    managers));
}

TEST(dev, it_names_what_dnf_pacman_or_apk_lacks)
{
	assert_text(need_with("dnf() { :; }; rpm() { [ $3 != uthash-devel ]; }"),
		    "dev: the build needs these packages: dnf install uthash-devel\nwent on\n");
	assert_text(need_with("pacman() { [[ $2 != @(bpf|libelf) ]]; }"),
		    "dev: the build needs these packages: pacman -S bpf libelf\nwent on\n");
	assert_text(need_with("apk() { [ $3 != musl-dev ]; }"),
		    "dev: the build needs these packages: apk add musl-dev\nwent on\n");
}

TEST(dev, it_says_nothing_if_all_are_there)
{
	assert_text(need_with("pacman() { :; }"), "went on\n");
}

TEST(dev, with_no_known_manager_it_gives_every_list)
{
	const char *said = need_with("");

	assert_contains(said, "dnf install binutils-devel bpftool ");
	assert_contains(said, "pacman -S binutils bpf ");
	assert_contains(said, "apk add binutils-dev bpftool ");
}

TEST(dev, without_root_it_names_what_apt_lacks)
{
	assert_text(
		need_with("apt-get() { echo ran; }\n"
			  "dpkg-query() { listed 1 build | sed '/^meson$/d; s/^/installed /'; }"),
		"dev: these packages are missing, and could not be installed: "
		"apt-get install meson\nwent on\n");
}
