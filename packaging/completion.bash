# SPDX-License-Identifier: GPL-3.0-or-later
# shellcheck shell=bash
# Bash completion for sfit. Commands and flags come from --help, so they are never out of date.

_sfit() {
  local word=${COMP_WORDS[COMP_CWORD]} program=${COMP_WORDS[0]/#\~/$HOME} choices=
  if ((COMP_CWORD == 1)); then
    choices="--help --version $("$program" --help | sed -nE 's/^  ([a-z]+)  .*/\1/p')"
  elif [[ $word == -* ]]; then
    choices=$("$program" "${COMP_WORDS[1]}" --help | sed -nE 's/^ +(-., )?(--[a-z-]+).*/\2/p')
  elif [[ ${COMP_WORDS[1]} == list ]]; then
    # The first word of each row, less the headings.
    choices=$("$program" list | sed -nE '/ what it is$/d; s/^([a-z0-9_]+)  .*/\1/p' | sort -u)
  fi 2>/dev/null
  # With no reply, bash completes a file name.
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _sfit sfit
