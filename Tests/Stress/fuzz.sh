#!/bin/sh
# fuzz.sh SECONDS [TARGET...]: runs libFuzzer with ASan on each reader, as many at once as there are cores.
set -eu
seconds=$1
shift
scratch=.build/fuzz
FRESHET_FUZZ=1 swift build -c release --scratch-path $scratch --product Fuzzer \
  --sanitize=fuzzer --sanitize=address -Xswiftc -parse-as-library

# Swift's own crash handler would get in libFuzzer's way.
export SWIFT_BACKTRACE=enable=no
echo "${@:-json csv xml html workbook marks pattern config duration cron window link manifest env singer query}" | xargs -n 1 -P "${JOBS:-$(nproc)}" sh -c '
  corpus=$0/corpus/$2
  if FUZZ_TARGET=$2 FUZZ_CORPUS=$PWD/$corpus sh -c "mkdir -p $corpus && $0/release/Fuzzer $corpus \
      -max_total_time=$1 -timeout=10 -max_len=4096 -artifact_prefix=$0/$2- 2>$0/$2.log"
  then echo "$2: $(tail -n 1 $0/$2.log)"
  else echo "$2 FAILED; $0/$2.log says why"; exit 1
  fi' $scratch "$seconds"
