#!/bin/bash
# Functions, arithmetic, arrays and patterns, without starting a process.
declare -A seen
classify() {
    case $1 in
        *00) kind=round ;;
        *[13579]) kind=odd ;;
        *) kind=even ;;
    esac
}
for ((i = 0; i < 60000; i++)); do
    classify $((i * 7919 % 10007))
    key=${kind:0:3}-${i: -2}
    seen[$key]=$((${seen[$key]:-0} + 1))
done
echo "${#seen[@]} ${seen[odd-01]}"
