#!/bin/sh
# Stands in for the program that it is linked as: it notes the call, and runs what the test gave for that name.
echo "${0##*/} $*" >>"$ROOT/calls"
# shellcheck source=/dev/null
. "$ROOT/stubs/${0##*/}"
