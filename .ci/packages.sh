# shellcheck shell=bash
# Sourced by setup.sh: installs packages, or names those that it cannot install. A job then goes
# on, since a build says for itself what it lacks, and a test that lacks a tool skips aloud.
#
# The lists are in .ci/packages, and the tests' in tests/packages. There a line is a Debian package,
# or slow:PACKAGE or conda:PACKAGE for what only the slow suite and the benchmarks need.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/traceprobe
# What `need` had to leave missing, for the message of a build that fails.
lacking=

lack() {
	echo "dev: $1" >&2
	lacking+=$'\n'"dev: $1"
}

# listed COLUMN LIST...
listed() {
	local list
	for list in "${@:2}"; do
		case $list in
		test) sed '/^[a-z]*:/d' tests/packages/* ;;
		slow | conda) sed -n "s/^$list://p" tests/packages/* ;;
		*) cat ".ci/packages/$list" ;;
		esac
	done | awk -v column="$1" '!/^#/ && $column { print $column }' | sort -u
}

# A package of one release may be a part of another package, which provides it, in the next.
missing_from_dpkg() {
	dpkg-query -Wf '${db:Status-Status} ${Package},${Provides}\n' | sed -n 's/^installed //p' |
		awk -v RS='[,\n]' '{ print $1 }' | sort -u | comm -13 - <(listed 1 "$@")
}

install_with_apt() {
	local missing offered apt=(env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=300)
	mapfile -t missing < <(missing_from_dpkg "$@")
	if [ ${#missing[@]} != 0 ] && can_be_root; then
		echo "dev: installing ${missing[*]}" >&2
		# A third party's source may fail; Debian's own are missed at the install.
		as_root "${apt[@]}" update || true
		# One name that this release has dropped would fail them all.
		mapfile -t offered < <(apt-cache show "${missing[@]}" | sed -n 's/^Package: //p' | sort -u)
		as_root "${apt[@]}" install -y --no-install-recommends "${offered[@]}" || true
		mapfile -t missing < <(missing_from_dpkg "$@")
	fi
	[ ${#missing[@]} = 0 ] ||
		lack "these packages are missing, and could not be installed: apt-get install ${missing[*]}"
}

# name_for MANAGER COLUMN INSTALL QUERY...: names the build's packages that the query does not find.
name_for() {
	local package missing=()
	for package in $(listed "$2" build); do
		"${@:4}" "$package" >/dev/null 2>&1 || missing+=("$package")
	done
	[ ${#missing[@]} = 0 ] || lack "the build needs these packages: $1 $3 ${missing[*]}"
}

name_without_apt() {
	local manager others all=(dnf pacman apk) here=()
	for manager in "${all[@]}"; do
		! command -v "$manager" >/dev/null || here+=("$manager")
	done
	[ ${#here[@]} != 0 ] || here=("${all[@]}")
	if [ "$1" = build ]; then
		shift
		for manager in "${here[@]}"; do
			case $manager in
			dnf) name_for dnf 2 install rpm -q --whatprovides ;;
			pacman) name_for pacman 3 -S pacman -T ;;
			apk) name_for apk 4 add apk info -e ;;
			esac
		done
	fi
	others=$(listed 1 "$@")
	[ -z "$others" ] || echo "dev: assuming the like of these Debian packages: ${others//$'\n'/ }" >&2
}

# need LIST...: "build", if it is among them, comes first.
need() {
	if command -v apt-get >/dev/null; then install_with_apt "$@"; else name_without_apt "$@"; fi
}

# A Node from elsewhere is left in place, as Debian's would replace or hide it.
need_node() {
	local folder
	command -v npm >/dev/null || need node
	for folder in tests/node tests/views; do
		node_packages $folder || lack "the npm packages of $folder could not be installed"
	done
}

# node_packages FOLDER: install its locked npm packages, unless they are there.
node_packages() {
	[ "$1/node_modules/.package-lock.json" -nt "$1/package-lock.json" ] ||
		npm ci --silent --ignore-scripts --prefix "$1"
}

# conda_prefix NAME PACKAGE...: makes $cache/NAME from conda-forge, unless it has just those.
conda_prefix() {
	local prefix=$cache/$1
	[ "$(cat "$prefix/wanted" 2>/dev/null)" != "${*:2}" ] || return 0
	echo "dev: installing ${*:2} from conda-forge" >&2
	if command -v micromamba >/dev/null && rm -rf "$prefix" &&
		micromamba create -qy -p "$prefix" --override-channels -c conda-forge "${@:2}" >&2; then
		echo "${*:2}" >"$prefix/wanted"
	else
		lack "these packages of conda-forge are missing, and need micromamba: ${*:2}"
	fi
}

# The system's own programs come first.
need_conda() {
	local packages
	mapfile -t packages < <(listed 1 conda)
	conda_prefix conda "${packages[@]}"
	export TEST_CONDA=$cache/conda
	PATH+=:$TEST_CONDA/bin
}

# The servers and peers of the slow suite and the benchmarks.
need_peers() {
	need slow
	need_conda
}
