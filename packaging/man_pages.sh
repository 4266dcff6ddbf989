#!/usr/bin/env bash
# Writes a man page for each command, from its --help.
# usage: packaging/man_pages.sh STRAIT FOLDER
set -euo pipefail
strait=$1 folder=$2

# The builder's own settings must not reach the pages.
unset "${!STRAIT_@}" "${!ROCPROFSYS_@}"
export HOME=/nonexistent
version=$("$strait" --version)

# Prints a line as roff's text. What is between backquotes is bold.
text() {
  local line=${1//\\/\\e}
  line=${line//-/\\-}
  line=${line//\'/\\(aq}
  # A long list may break after a comma.
  line=${line//,/,\\:}
  while [[ $line =~ ^([^\`]*)\`([^\`]*)\`(.*)$ ]]; do
    line="${BASH_REMATCH[1]}\\fB${BASH_REMATCH[2]}\\fR${BASH_REMATCH[3]}"
  done
  printf '\\&%s\n' "$line"
}

unindented() { text "${1#"${1%%[! ]*}"}"; }

# Starts a section, unless the page is in it.
section() {
  [[ $current_section == "$1" ]] || printf '.SH "%s"\n' "$1"
  current_section=$1
}

settings() {
  local table name flag default meaning
  table=$("$strait" settings --markdown)
  section ENVIRONMENT
  text "Flags beat the environment, which beats config files. ROCPROFSYS_X is the same setting as STRAIT_X."
  table=${table//\\|/$'\1'}
  while IFS='|' read -r _ name flag default meaning _; do
    [[ $name == *STRAIT_* ]] || continue
    echo .TP
    unindented "$name${flag# }"
    meaning=${meaning//\\/}
    unindented "${meaning//$'\1'/|}"
    [[ $default != *\`* ]] || text "Default:$default"
  done <<<"$table"
}

# usage: page SUMMARY [COMMAND...]. It also writes the pages of the commands that this one lists.
page() {
  local summary=$1 name help line head current_section='' in_usage=false prose=() related=()
  shift
  name=strait$(IFS=-; echo "${*:+-$*}")
  help=$("$strait" "$@" --help)
  {
    printf '.TH %s 1 "" "%s" "User Commands"\n.nh\n.ad l\n' "${name^^}" "$version"
    section NAME
    printf '%s \\- %s\n' "$name" "${summary//-/\\-}"
    while IFS= read -r line; do
      if [[ $line == 'usage: '* ]] || { $in_usage && [[ $line == ' '* ]]; }; then
        in_usage=true
        section SYNOPSIS
        unindented "${line#usage:}"
        echo .br
        continue
      fi
      in_usage=false
      case $line in
        '') prose=(.PP) ;;
        'example: '*) section EXAMPLE && text "${line#example: }" && echo .br ;;
        '   '*) unindented "$line" ;;
        '  '*)
          line="${line:2}  "
          head=${line%%  *}
          line=${line#*  }
          if [[ $head == -* ]]; then
            section OPTIONS
          elif [[ $help == *"usage: strait${*:+ $*} COMMAND"* ]]; then
            section COMMANDS
            related+=("$name-$head")
            line=${line#"${line%%[! ]*}"}
            page "${line%  }" "$@" "$head"
          fi
          echo .TP
          text "\`$head\`"
          [[ $line != *[!\ ]* ]] || unindented "${line%  }"
          ;;
        *)
          # What comes before the usage is the summary.
          [[ $current_section != NAME ]] || continue
          [[ $current_section != SYNOPSIS ]] || { section DESCRIPTION && prose=(); }
          ((${#prose[@]} == 0)) || echo "${prose[0]}"
          prose=()
          text "$line"
          ;;
      esac
    done <<<"$help"
    [[ $name != strait-settings ]] || settings
    section "SEE ALSO"
    (($# == 0)) || related+=(strait)
    [[ $name != strait-run ]] || related+=(strait-settings)
    printf '.BR %s (1),\n' "${related[@]}"
    text "and the manual in share/doc/strait of the installation."
  } >"$folder/$name.1.part"
  mv "$folder/$name.1.part" "$folder/$name.1"
}

mkdir -p "$folder"
rm -f "$folder"/strait*.1
page "find where an MPI or GPU program loses time moving data"
