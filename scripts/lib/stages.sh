# shellcheck shell=bash
# Runs checks one after another, and ends with their totals. When one script calls another, they
# share a ledger, and the outer one prints it.

if [[ -z ${OPTLUA_LEDGER:-} ]]; then
  OPTLUA_LEDGER=$(mktemp)
  export OPTLUA_LEDGER
  owns_ledger=true
else
  owns_ledger=false
fi
any_failed=false

# Reads a stage's output, and prints its passed, failed and pending counts. A stage that reports no
# counts is one check; one that exits badly has a failure, whatever it reported.
count_outcomes() {
  awk -v status="$1" '
    /^[0-9]+ success(es)? \/ [0-9]+ failures? \// { passed += $1; failed += $4 + $7; pending += $10 }
    /^[0-9]+% tests passed, / { passed += $NF - $4; failed += $4 }
    END {
      if (status != 0 && failed == 0) failed = 1
      if (passed + failed + pending == 0) passed = 1
      print passed + 0, failed + 0, pending + 0
    }'
}

# stage NAME COMMAND...: runs the command, which stops at its first failure, and records the result.
# Bash would ignore `set -e` in a stage that is called as a condition, so it sets $stage_status.
stage() {
  local name=$1 start=$SECONDS log
  shift
  log=$(mktemp)
  printf '\n== %s\n' "$name"
  set +e
  (set -e; "$@") 2>&1 | tee "$log"
  stage_status=${PIPESTATUS[0]}
  set -e
  echo "$(count_outcomes "$stage_status" <"$log") $((SECONDS - start)) $name" >>"$OPTLUA_LEDGER"
  rm "$log"
  ((stage_status == 0)) || any_failed=true
}

finish() {
  if $owns_ledger; then
    awk '
      BEGIN { print "" }
      { passed += $1; failed += $2; pending += $3; name = $0; sub(/^([0-9]+ )+/, "", name)
        printf "%-6s %4d s  %s\n", $2 ? "FAILED" : "ok", $4, name }
      END {
        if (pending) printf "\n%d skipped: each says above what it needs\n", pending
        printf "\n%d passed, %d failed\n", passed, failed
        exit failed > 0
      }' "$OPTLUA_LEDGER" || any_failed=true
    rm "$OPTLUA_LEDGER"
  fi
  if $any_failed; then exit 1; fi
  exit 0
}
