#compdef traceprobe
# Completion for traceprobe. Commands, options and categories are asked of the program itself.

local program=${(Q)words[1]/#\~/$HOME} previous=$words[CURRENT-1] pid
local -a found match mbegin mend
local -i dashes=$words[(i)--]

if (( dashes < CURRENT )); then
  shift $dashes words
  (( CURRENT -= dashes ))
  _normal
  return
fi
if (( CURRENT == 2 )); then
  found=(${(f)"$($program --help | sed -nE 's/^  ([a-z]+)  +/\1:/p')"})
  _describe command found
  return
fi
compset -P '--[a-z-]##=' && previous=${IPREFIX%=}

case $previous in
-c | --categories)
  [[ " $words" =~ ' (-p *|--pid[ =]+)([0-9,]+)' ]] || return
  for pid in ${(s:,:)match[2]}; do
    found+=($($program list --json -p $pid 2>/dev/null |
      grep -oE '"category": ?"[[:alnum:]_.,-]+"' | cut -d '"' -f 4 | tr , '\n'))
  done
  compset -P '*,'
  compset -P -
  compadd -a found
  ;;
-p | --pid)
  compset -P '*,'
  _pids
  ;;
--format)
  compadd json tpr perfetto ctf text ndjson pprof rows otlp
  ;;
--engine)
  compadd auto bpf agent
  ;;
*)
  if [[ $PREFIX == -* ]]; then
    compadd -- $($program $words[2] --help 2>&1 | grep -E '^ +-' | grep -oE -- '--[a-z-]+')
  elif [[ $words[2] == ctl ]] && (( CURRENT == 4 )); then
    compadd add remove set pause resume status rotate snapshot stop
  else
    _files
  fi
  ;;
esac
