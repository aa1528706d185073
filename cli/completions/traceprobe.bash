# shellcheck shell=bash
# Completion for traceprobe. Commands, options and categories are asked of the program itself.

# The categories of the processes that the line names with -p. They come from an untrusted file,
# and compgen expands its words, so only plain ones pass.
_traceprobe_categories() {
	local pid
	[[ $COMP_LINE =~ \ (-p\ *|--pid[\ =]+)([0-9,]+) ]] || return
	for pid in ${BASH_REMATCH[2]//,/ }; do
		"$1" list --json -p "$pid" 2>/dev/null
	done | grep -oE '"category": ?"[[:alnum:]_.,-]+"' | cut -d '"' -f 4 | tr , '\n' | sort -u
}

_traceprobe() {
	local program=${1/#\~/$HOME} word=$2 previous=$3 command=${COMP_WORDS[1]} words typed=''
	COMPREPLY=()
	[[ " ${COMP_WORDS[*]:0:COMP_CWORD} " != *' -- '* ]] || return 0
	[ "$previous" != = ] || previous=${COMP_WORDS[COMP_CWORD - 2]}
	case $COMP_CWORD:$command:$previous:$word in
	1:*) words=$("$program" --help | sed -nE 's/^  ([a-z]+)  +.*/\1/p') ;;
	*:-c:* | *:--categories:*)
		words=$(_traceprobe_categories "$program")
		[[ $word =~ ^(.*,)?-? ]] && typed=${BASH_REMATCH[0]}
		;;
	*:-p:* | *:--pid:*)
		words=$(printf '%s\n' /proc/[0-9]* | cut -d / -f 3)
		[[ $word =~ ^.*, ]] && typed=${BASH_REMATCH[0]}
		;;
	*:--format:*) words='json tpr perfetto ctf text ndjson pprof rows otlp' ;;
	*:--engine:*) words='auto bpf agent' ;;
	*:*:*:-*) words=$("$program" "$command" --help 2>&1 | grep -E '^ +-' | grep -oE -- '--[a-z-]+') ;;
	3:ctl:*) words='add remove set pause resume status rotate snapshot stop' ;;
	*) return 0 ;;
	esac
	mapfile -t COMPREPLY < <(compgen -P "$typed" -W "$words" -- "${word#"$typed"}")
}

complete -o default -F _traceprobe traceprobe
