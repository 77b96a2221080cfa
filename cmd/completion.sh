# shellcheck shell=bash
# Bash completion for madrmpp and madfabric. Commands and options come from their own --help.

# Offers the lines of standard input. They may come from a fabric, so nothing expands them.
_madrmpp_offer() {
    local word
    while IFS= read -r word; do
        [[ $word == "${COMP_WORDS[COMP_CWORD]}"* ]] && COMPREPLY+=("$(printf %q "$word")")
    done
}

_madrmpp_hosts() {
    madfabric hosts 2>/dev/null | sed -En '2,$s/( +[^ ]+){5}$//p' | uniq
}

_madrmpp_words() {
    local program=$1 current=$2 previous=$3 command=${COMP_WORDS[1]}
    if ((COMP_CWORD == 1)); then
        "$program" --help | sed -n 's/^  \([a-z]\+\) .*/\1/p'
    elif [[ $current == -* ]]; then
        "$program" "$command" --help | grep -oE -- '--[a-zA-Z][a-zA-Z_-]*' | sort -u
    else
        case $command,$previous in
        rmpp,rmpp) printf '%s\n' send recv ;;
        cm,cm) printf '%s\n' listen connect ;;
        link,link) printf '%s\n' down up ;;
        generate,generate) echo fat-tree ;;
        *,--host | *,--to | link,down | link,up | path,[!-]*) _madrmpp_hosts ;;
        esac
    fi
}

_madrmpp_complete() {
    COMPREPLY=()
    _madrmpp_offer < <(_madrmpp_words "$@" 2>/dev/null)
}

complete -o default -F _madrmpp_complete madrmpp madfabric
