# shellcheck shell=bash
# Bash completion for offcpu-tools. Options and their values are read from each command's --help.

# Where --help has no room for the words that an option takes, its refusal of another lists them.
_offcpu_tools_words() {
	local command=$1 option=$2 last=${3##*,} words
	words=$("$command" "$option" '?' --help 2>&1 |
		sed -En 's/.* is not one of (.*) \(see .*/\1/; T; s/, | or |\|/ /gp')
	mapfile -t COMPREPLY < <(compgen -P "${3%"$last"}" -W "$words" -- "$last")
}

_offcpu_tools() {
	local command=$1 current=$2 previous=$3
	local pattern='^ +((-[[:alpha:]]), )?(--[[:alnum:]-]+)( ([^ ]+))?'
	local line options=() argument=

	# Bash splits --format=js into three words.
	[[ $current == = ]] && current=
	[[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}

	while IFS= read -r line; do
		# Wrapped descriptions are indented further than options are.
		[[ $line != '       '* && $line =~ $pattern ]] || continue
		options+=("${BASH_REMATCH[3]}")
		if [[ $previous == "${BASH_REMATCH[2]}" || $previous == "${BASH_REMATCH[3]}" ]]; then
			argument=${BASH_REMATCH[5]}
		fi
	done < <("${command/#\~/$HOME}" --help 2>/dev/null)

	# An empty reply leaves it to bash, which offers file names.
	COMPREPLY=()
	case $argument in
	[[:lower:]]*'|'*) mapfile -t COMPREPLY < <(compgen -W "${argument//|/ }" -- "$current") ;;
	STATE,... | REASON,... | PALETTE) _offcpu_tools_words "${command/#\~/$HOME}" "$previous" "$current" ;;
	DIR) compopt +o default -o dirnames 2>/dev/null ;;
	FILE | FILE... | PATH | CAPTURE) ;;
	'') [[ $current != -* ]] || mapfile -t COMPREPLY < <(compgen -W "${options[*]}" -- "$current") ;;
	*) compopt +o default 2>/dev/null ;;
	esac
	return 0
}

complete -o default -F _offcpu_tools critical-path flamesvg fold-diff fold-filter fold-top \
	lock-report offcpu-fold oncpu-fold request-report thread-states trace-info trace-pack \
	trace-diff trace-record trace-report wait-hist wall-fold what-if
