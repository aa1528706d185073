# shellcheck shell=bash
# Sourced by ./dev and the scripts behind it: privileges, packages and build folders.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

die() {
	echo "dev: $*" >&2
	exit 1
}

# Where there is a terminal, sudo may ask for a password, once.
can_be_root() {
	if [ -z "${root_is_possible-}" ]; then
		root_is_possible=false
		if [ "$EUID" = 0 ] || sudo -n true 2>/dev/null ||
			{ [ -t 0 ] && command -v sudo >/dev/null && sudo -v; }; then
			root_is_possible=true
		fi
	fi
	$root_is_possible
}

as_root() {
	can_be_root || die "\"$1\" needs root, and sudo does not give it: run this as root"
	if [ "$EUID" = 0 ]; then "$@"; else sudo "$@"; fi
}

# shellcheck source=.ci/packages.sh
. .ci/packages.sh

# configure FOLDER [MESON OPTION...]: Meson finds tests by file name and notices no new file or
# package by itself, so it runs again when either list has changed. A warning fails the lint's
# build, which in .ci/run is the main one, and never a user's.
configure() {
	local folder=$1 werror=false inputs again=()
	case $folder:${TEST_WERROR-} in build:true | build-lint:*) werror=true ;; esac
	set -- "$@" -Dwerror=$werror
	inputs=$({
		echo "$@"
		sources -true
		stat -c %Y /var/lib/dpkg/status 2>&1 || true
	} | sha256sum)
	[ "$(cat "$folder/inputs" 2>/dev/null)" != "$inputs" ] || return 0
	[ ! -e "$folder/build.ninja" ] || again=(--reconfigure)
	mkdir -p "$folder"
	meson setup "${again[@]}" "$@" >"$folder/setup.log" 2>&1 || {
		cat "$folder/setup.log" >&2
		die "Meson could not configure $folder$lacking"
	}
	echo "$inputs" >"$folder/inputs"
}

# compile FOLDER [TARGET...]
compile() {
	local quiet=()
	[ -t 1 ] || quiet=(--quiet)
	# Meson may run again first, which is of interest only if it fails, and then it fails below too.
	ninja -C "$1" build.ninja >/dev/null 2>&1 || true
	ninja "${quiet[@]}" -C "$@" || { echo "dev: the build failed$lacking" >&2 && false; }
}

project_version() {
	sed -n "s/^  version: '\(.*\)',$/\1/p" meson.build
}

# The files of the project, in a checkout or in a source tarball.
sources() {
	find .ci dev bpf cli docs include tests usdt user \
		-type d \( -name node_modules -o -name __pycache__ -o -name build \) -prune \
		-o -type f \( "$@" \) -print | sort
}

# The same with the files at the top.
all_files() {
	find . -maxdepth 1 -type f -regex '\./\(\..*\|meson.*\|package.json\|LICENSE\|README.md\)' \
		! -name .git -printf '%P\n'
	sources -true
}

# privileged COMMAND...: run it as if root had logged in, for under sudo traceprobe would
# hand its commands to the user. What it leaves in the checkout goes back to the user.
# A user who cannot be root runs it as they are.
privileged() {
	local status=0 variables
	if ! can_be_root; then
		"$@"
		return
	fi
	mapfile -d '' variables < <(env -0 | grep -zE '^(CI|PATH|(CRITERION|TEST)_\w+|\w+SAN_OPTIONS)=')
	as_root env -u SUDO_UID -u SUDO_GID -u SUDO_USER "${variables[@]}" "$@" || status=$?
	[ "$EUID" = 0 ] || as_root chown -hR --from=0 "$EUID:$(id -g)" .
	return $status
}
