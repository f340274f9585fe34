# Sourced by the scripts that run the manual's programs.

# The first block in the language $2 of the page $1.
block() { awk -v fence='```'"$2" 'on && /^```/ { exit } on; index($0, fence) == 1 { on = 1 }' "$1"; }

# Runs a command that is the README's program, which must print a small error.
assert_solves() { "$@" | tee output && grep -qE 'L2 error on .*e-([6-9]|1[0-9])$' output; }
