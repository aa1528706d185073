# press-tab.zsh (bash | zsh) LINE: type LINE and a tab on a terminal, and print what it became.
# The completions are those installed in $TREE.
zmodload zsh/zpty
export TERM=dumb INPUTRC=/dev/null HISTFILE=/dev/null
if [[ $1 == bash ]]; then
  zpty shell bash --norc -i
  zpty -w shell '. "$TREE/share/bash-completion/completions/traceprobe"; echo "rea"dy'
else
  zpty shell zsh -f -i
  zpty -w shell 'fpath+=$TREE/share/zsh/site-functions; autoload compinit; compinit -D -u;' \
    'bindkey -e; setopt no_auto_remove_slash; echo "rea"dy'
fi
zpty -r shell text '*ready*'
# Control-A goes to the start of the line, which so becomes the arguments of an echo.
zpty -w shell "$2"$'\t\C-aecho >line '
zpty -w shell 'echo "do"ne'
zpty -r shell text '*done*'
zpty -d shell
cat line
