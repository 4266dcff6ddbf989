# shellcheck shell=bash
# Completes strait's commands, flags and choices from what its --help says.

# Reads a help text. Prints a line for each row of its tables: the row's head, a tab and its text.
_strait_rows() {
  local line row=
  while IFS= read -r line; do
    if [[ $line == '  '[!\ ]* ]]; then
      [[ -z $row ]] || printf '%s\n' "$row"
      line="${line:2}  "
      row=${line%%  *}$'\t'${line#*  }
    elif [[ $line == '   '* && -n $row ]]; then
      row+=" $line"
    fi
  done
  [[ -z $row ]] || printf '%s\n' "$row"
}

# Adds those of the words that start with the first.
_strait_offer() {
  local word
  for word in "${@:2}"; do [[ $word != "$1"* ]] || COMPREPLY+=("$word"); done
}

_strait() {
  local IFS=$' \t\n' current=${COMP_WORDS[COMP_CWORD]} flag=${COMP_WORDS[COMP_CWORD - 1]}
  local command=("${COMP_WORDS[0]/#\~\//$HOME/}") at rows head text words word commands=() flags=(--help)
  COMPREPLY=()

  for ((at = 1; at < COMP_CWORD; ++at)); do
    [[ ${COMP_WORDS[at]} == -- ]] || continue
    if declare -F _command_offset >/dev/null; then
      _command_offset $((at + 1))
    elif ((at + 1 == COMP_CWORD)) && [[ $current != */* ]]; then
      mapfile -t COMPREPLY < <(compgen -c -- "$current")
    fi
    return 0
  done

  # Only a word that the help lists as a command is ever passed to strait.
  for ((at = 1; ; ++at)); do
    rows=$("${command[@]}" --help 2>/dev/null </dev/null | _strait_rows)
    word=${COMP_WORDS[at]}
    [[ $at -lt $COMP_CWORD && $word != -* && $'\n'$rows == *$'\n'"$word"$'\t'* ]] || break
    command+=("$word")
  done

  # The shell splits --flag=value into three words.
  [[ $flag != = ]] || flag=${COMP_WORDS[COMP_CWORD - 2]}
  [[ $current != = ]] || current=
  while IFS=$'\t' read -r head text; do
    read -r -a words <<<"${head//,/ }"
    if [[ $head != -* ]]; then
      commands+=("${words[@]:0:1}")
      continue
    fi
    for word in "${words[@]}"; do [[ $word != --* ]] || flags+=("$word"); done
    [[ $flag == -* && " ${words[*]} " == *" $flag "* && ${words[-1]} != [-[]* ]] || continue
    # A flag's value: one of its choices, or else the shell offers files.
    [[ $text == *Choices:* ]] || return 0
    text=${text#*Choices:}
    text=${text%%.*}
    read -r -a words <<<"${text//,/ }"
    _strait_offer "$current" "${words[@]/#/"${current%"${current##*,}"}"}"
    return 0
  done <<<"$rows"

  if [[ $current == -* ]]; then
    _strait_offer "$current" "${flags[@]}"
  elif ((at == COMP_CWORD && ${#commands[@]} > 0)); then
    _strait_offer "$current" "${commands[@]}"
  fi
}

complete -o default -F _strait strait
