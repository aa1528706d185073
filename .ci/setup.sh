# shellcheck shell=bash
# Sourced by ./dev and the scripts behind it: privileges, packages and build folders.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

die() {
	echo "dev: $*" >&2
	exit 1
}

as_root() {
	if [ "$EUID" = 0 ]; then
		"$@"
	elif command -v sudo >/dev/null; then
		sudo "$@"
	else
		die "\"$1\" needs root, and there is no sudo: run this as root"
	fi
}

# need LIST...: install what is missing of those lists in .ci/packages.
need() {
	local wanted missing
	wanted=$(cd .ci/packages && grep -hv '^#' "$@" | sort -u)
	if ! command -v apt-get >/dev/null; then
		echo "dev: no apt-get here; assuming that the like of these are installed:" \
			"${wanted//$'\n'/ }" >&2
		return
	fi
	mapfile -t missing < <(dpkg-query -Wf '${db:Status-Status} ${Package}\n' |
		sed -n 's/^installed //p' | sort -u | comm -13 - <(echo "$wanted"))
	[ ${#missing[@]} != 0 ] || return 0
	echo "dev: installing ${missing[*]}" >&2
	local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=300)
	# A third party's source may fail; Debian's own are missed at the install.
	as_root "${apt[@]}" update || true
	as_root "${apt[@]}" install -y --no-install-recommends "${missing[@]}"
}

# A Node from elsewhere is left in place, as Debian's would replace or hide it.
need_node() {
	command -v npm >/dev/null || need node
}

# configure FOLDER [MESON OPTION...]: Meson finds tests by file name and notices no new file or
# package by itself, so it runs again when either list has changed. In CI a warning fails the main
# build, which spares the lint a build of its own.
configure() {
	local folder=$1 inputs again=()
	if [ "$folder" = build ] && [ "${CI-}" = true ]; then set -- "$@" -Dwerror=true; fi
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
		die "Meson could not configure $folder"
	}
	echo "$inputs" >"$folder/inputs"
}

# compile FOLDER [TARGET...]
compile() {
	local quiet=()
	[ -t 1 ] || quiet=(--quiet)
	# Meson may run again first, which is of interest only if it fails, and then it fails below too.
	ninja -C "$1" build.ninja >/dev/null 2>&1 || true
	ninja "${quiet[@]}" -C "$@"
}

# The files of the project, in a checkout or in a source tarball.
sources() {
	find .ci dev bpf cli docs include tests usdt user \
		-type d \( -name node_modules -o -name __pycache__ -o -name build \) -prune \
		-o -type f \( "$@" \) -print | sort
}

# node_packages FOLDER: install its locked npm packages, unless they are there.
node_packages() {
	[ "$1/node_modules/.package-lock.json" -nt "$1/package-lock.json" ] ||
		npm ci --silent --ignore-scripts --prefix "$1"
}

# privileged COMMAND...: run it as if root had logged in, for under sudo traceprobe would
# hand its commands to the user. What it leaves in the checkout goes back to the user.
privileged() {
	local status=0 variables
	mapfile -d '' variables < <(env -0 | grep -zE '^(CI|PATH|(CRITERION|TEST)_\w+|\w+SAN_OPTIONS)=')
	as_root env -u SUDO_UID -u SUDO_GID -u SUDO_USER "${variables[@]}" "$@" || status=$?
	[ "$EUID" = 0 ] || as_root chown -hR --from=0 "$EUID:$(id -g)" .
	return $status
}
