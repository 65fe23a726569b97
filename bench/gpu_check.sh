#!/usr/bin/env bash
# Does everything that needs a GPU, goes on after a failure, and writes one report. See docs/gpu.md.
set -uo pipefail

usage() {
  cat <<'END'
Usage: bench/gpu_check.sh [--out DIR] [--seconds N] [--batch N] [PART ...]

  --out DIR    For report.txt and what goes with it (default: build-gpu/report)
  --seconds N  Stop whatever still runs after this long (default: 570)
  --batch N    For the timings (default: 1)

Parts (default: tests parity sanitizer demo 1 3j):
  tests        The GPU tests
  parity       Parity with PyTorch in both precisions: the cascade, pix2pixHD and PS-GAN
  sanitizer    The hand-written kernels under compute-sanitizer
  demo         Train the demo, sample from it, and resume a run
  1 2 2j 3 3j  Time that phase of the paper's model beside the peer; j is joint
  sample       Time sampling at stage 3 beside the peer
  levers       Time phases 1 and 3 joint with each of the back end's levers off
  blocks       Time each block, each launch of phases 1 and 3 joint, and every candidate for every layer
  ranks        NCCL, resuming after faults and, with two GPUs and mpirun, training on both
  build        Only build
END
}

out=build-gpu/report seconds=570 batch=1 parts=()
while (($#)); do
  case $1 in
    --out) out=$(realpath -m "${2:?--out needs a folder}") && shift ;;
    --seconds | --batch)
      [[ ${2:-} =~ ^[1-9][0-9]*$ ]] || { echo "$1 needs a positive number" >&2 && exit 2; }
      declare "${1#--}=$2" && shift
      ;;
    tests | parity | sanitizer | demo | 1 | 2 | 2j | 3 | 3j | sample | levers | blocks | ranks | build) parts+=("$1") ;;
    -h | --help) usage && exit 0 ;;
    *) echo "there is no part or option $1" >&2 && usage >&2 && exit 2 ;;
  esac
  shift
done
((${#parts[@]})) || parts=(tests parity sanitizer demo 1 3j)

cd "$(dirname "$0")/.." || exit
build=$PWD/build-gpu
bin=$build/bin work=$build/work logs=$build/work/logs report=$out/report.txt
python=${PYTHON:-python3} device=cuda precision=bf16
rm -rf "$work"
mkdir -p "$logs" "$out" || exit
rm -f "$out"/{card.json,demo.png,logs.tar.gz}
export PYTHONUNBUFFERED=1 PYTHONDONTWRITEBYTECODE=1 TORCHINDUCTOR_CACHE_DIR=$build/inductor
# The checks tune on a busy card, so their choices reach neither the timings nor the user's cache.
export XDG_CACHE_HOME=$work/cache-of-checks

wants() { [[ " ${parts[*]} " == *" $1 "* ]]; }
verdict() { printf '%-7s %-28s %s\n' "$@" | tee -a "$report"; }
passed() { [[ -e $work/$1.passed ]]; }

# check NAME LIMIT COMMAND...: runs it for at most LIMIT seconds, and reports how that went.
check() {
  local name=$1 limit=$(($2 < seconds - SECONDS ? $2 : seconds - SECONDS)) start=$SECONDS log=$logs/$1.txt status
  shift 2
  if ((limit <= 0)); then
    verdict TIMEOUT "$name" "no time was left"
    return 1
  fi
  timeout --kill-after 5 "$limit" "$@" >"$log" 2>&1 &
  echo $! >"$work/$name.pid"
  wait $!
  status=$?
  rm "$work/$name.pid"
  if ((status == 0)); then
    verdict PASS "$name" "$((SECONDS - start)) s" && touch "$work/$name.passed"
  elif ((status == 77)) || grep -q 'Device not supported' "$log"; then
    verdict SKIP "$name" "$(grep -m1 -E 'skipped|Device not supported' "$log")"
  elif ((status == 124 || SECONDS - start >= limit)); then
    verdict TIMEOUT "$name" "after $limit s"
  else
    verdict FAIL "$name" "status $status after $((SECONDS - start)) s"
  fi
  passed "$name"
}

# timeout gives each command a process group of its own, which Ctrl-C does not reach.
stop() {
  jobs -p | cat - "$work"/*.pid 2>/dev/null | xargs -r kill 2>/dev/null
  exit 130
}
trap stop INT TERM

build_programs() {
  local options=(-DPMC_CUDA=ON -DPMC_MATIO=OFF) capability
  if [[ -f build-pack/libraries.tar.gz ]]; then
    mkdir -p "$build/libraries" && tar -xzf build-pack/libraries.tar.gz -C "$build/libraries"
    options+=("-DCMAKE_PREFIX_PATH=$build/libraries")
  fi
  capability=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | tr -d . | sort -u | paste -sd';')
  [[ $capability =~ ^[0-9\;]+$ ]] && options+=("-DCMAKE_CUDA_ARCHITECTURES=$capability")
  # Make would build the targets one after another.
  command -v ninja >/dev/null && options+=(-G Ninja)
  check configure 120 cmake -S . -B "$build" "${options[@]}" &&
    check build "$seconds" cmake --build "$build" --parallel "$(nproc)" \
      --target bench_app data_app sample_app train_app test_cuda_gpu describe_card
}

start_tests() {
  local tag
  for tag in ops kernels candidates products step inception; do
    check "test-$tag" 240 "$build/test/test_cuda_gpu" "[$tag]" &
  done
}

# parity.py takes no preset: its cases hold all their settings, which start from the paper's or from --recipe.
start_parity() {
  local type small=(--set width=16 max_width=64)
  for type in fp32 bf16; do
    local parity=(env OMP_NUM_THREADS=2 "$python" bench/parity.py --limits "$type"
      --engine "'$bin/pmc_bench' replay --device $device --precision $type")
    check "parity-1-$type" 240 "${parity[@]}" --stage 1 &
    check "parity-2j-$type" 240 "${parity[@]}" --stage 2 --joint "${small[@]}" &
    check "parity-3j-$type" 240 "${parity[@]}" --stage 3 --joint --batch 2 "${small[@]}" lambda_vgg=0 &
    check "parity-default-$type" 240 "${parity[@]}" --recipe --stage 2 --joint "${small[@]}" &
    check "parity-pix2pixhd-$type" 240 "${parity[@]}" "${small[@]}" 'system="pix2pixhd"' 'sizes=[64]' lambda_l1=0 \
      lambda_vgg=0 &
    check "parity-ps-gan-$type" 240 "${parity[@]}" "${small[@]}" 'system="ps-gan"' 'sizes=[128]' lambda_l1=100 \
      lambda_vgg=0 latent_dim=32 use_maps=false &
  done
}

start_sanitizer() {
  local tool tag sanitizer
  sanitizer=$(PATH=$PATH:/usr/local/cuda/bin command -v compute-sanitizer)
  for tool in memcheck racecheck; do
    for tag in kernels products; do
      if [[ -z $sanitizer ]]; then
        verdict SKIP "$tool-$tag" "compute-sanitizer is not installed"
      else
        check "$tool-$tag" 240 "$sanitizer" --tool "$tool" --error-exitcode 1 --report-api-errors no \
          "$build/test/test_cuda_gpu" "[$tag]" &
      fi
    done
  done
}

run_demo() {
  local train=("$bin/pmc_train" --preset demo --data "$work/data" --device "$device")
  check demo-data 60 "$bin/pmc_data" demo "$work/data" || return
  # A run that is stopped once more than its copy must still end with the same bits.
  check demo-start 90 "${train[@]}" --out "$work/run" --max-steps 20 && cp -r "$work/run" "$work/copy" &&
    check demo-resume 60 "${train[@]}" --out "$work/run" --max-steps 60 &&
    check demo-copy 60 "${train[@]}" --out "$work/copy" --max-steps 40 &&
    check demo-copy-resume 60 "${train[@]}" --out "$work/copy" --max-steps 60 &&
    check demo-same-bits 10 cmp "$work"/{run,copy}/model-32.safetensors
  check demo-train 240 "${train[@]}" --out "$work/run" &&
    check demo-sample 60 "$bin/pmc_sample" --model "$work/run" --data "$work/data" --out "$work/samples" \
      --device "$device" --rebuild --json &&
    cp "$(sed -n 's/^Samples: //p' "$logs/demo-train.txt")" "$out/demo.png"
}

run_ranks() {
  local targets=(test_faults test_ranks) cards
  cards=$(nvidia-smi --list-gpus 2>/dev/null | grep -c '^GPU')
  grep -q 'pmc: NCCL' "$logs/configure.txt" && targets+=(test_cuda_nccl)
  check build-ranks "$seconds" cmake --build "$build" --parallel "$(nproc)" --target "${targets[@]}" || return
  check test-resume 240 "$build/test/test_faults" "[resume]" &
  if [[ ${targets[*]} != *nccl ]]; then
    verdict SKIP test-nccl "the build found no NCCL"
    verdict SKIP test-ranks "the build found no NCCL"
  else
    check test-nccl 120 "$build/test/test_cuda_nccl"
    if ((cards < 2)); then
      verdict SKIP test-ranks "it needs two GPUs, and there are $cards"
    elif ! command -v mpirun >/dev/null; then
      verdict SKIP test-ranks "mpirun is not installed"
    else
      check test-ranks 300 env PMC_TEST_DEVICE=cuda "$build/test/test_ranks"
    fi
  fi
  wait
}

# The first run tunes, and the rest start from its choices. Without products, the libraries are tuned again.
time_levers() {
  local part lever name
  for lever in tuning none injection sums followers side-by-side updates overlap priority timing products; do
    for part in 1 3j; do
      commands_for "$part"
      name=lever-$part-$lever
      case $lever in
        tuning | none) check "$name" 240 "${ours[@]}" ;;
        *) check "$name" 240 env PMC_CUDA_OFF="$lever" "${ours[@]}" ;;
      esac
    done
  done
}

write_levers() {
  local log
  printf '\n== levers\n%-20s %9s %9s\n' "phase and lever off" ms launches
  for log in "$logs"/lever-*.txt; do
    [[ $log == *-tuning.txt ]] && continue
    "$python" - "$(basename "$log" .txt | cut -d- -f2-)" "$log" <<'END'
import json, sys
for row in (json.loads(line) for line in open(sys.argv[2]) if line.startswith("{")):
    print(f"{sys.argv[1]:20} {row['ms']:9.3f} {row['launches']:9}")
END
  done
}

# Merged launches are timed against their parts. With merging off, each layer's own kernels are timed against cuDNN's.
time_launches() {
  local part
  check blocks 200 "$bin/pmc_bench" blocks --device "$device" --launches
  for part in 1 3j; do
    commands_for "$part"
    check "launches-$part" 200 "${ours[@]}" --launches --rounds 3
    check "layers-$part" 200 env PMC_CUDA_OFF=injection,sums,followers,side-by-side,updates \
      "${ours[@]}" --launches --rounds 3
  done
}

# Sets `ours` and `peer` to the two commands that time this part.
commands_for() {
  local shape=(--stage "${1%j}") subcommand=step job=train
  [[ $1 == *j ]] && shape+=(--joint)
  [[ $1 == sample ]] && shape=(--stage 3) subcommand=sample job=sample
  shape+=(--batch "$batch" --device "$device" --precision "$precision")
  ours=("$bin/pmc_bench" "$subcommand" --preset paper "${shape[@]}" --json)
  peer=("$python" bench/peer_bench.py --job "$job" "${shape[@]}")
}

# The peer takes minutes to compile, so all its variants fill Inductor's cache at once while the other checks run.
# They stop early enough to leave the timings the last two fifths of the time.
start_compiling() {
  commands_for "$1"
  local limit=$((seconds * 3 / 5 - SECONDS))
  local compile=(env TORCHINDUCTOR_COMPILE_THREADS=4 nice "${peer[@]}" --modes compiled-graph --rounds 1)
  check "compile-$1" "$limit" "${compile[@]}" &
  check "compile-$1-autotuned" "$limit" "${compile[@]}" --autotune &
}

time_compiled() {
  commands_for "$1"
  if passed "compile-$1-autotuned"; then
    check "time-$1-autotuned" 150 "${peer[@]}" --modes compiled-graph --autotune
  elif passed "compile-$1"; then
    check "time-$1-compiled" 150 "${peer[@]}" --modes compiled-graph
  fi
}

write_details() {
  local kind name log
  for log in "$logs"/{configure,parity-*,demo-sample,comparison,blocks}.txt; do
    [[ -f $log ]] || continue
    printf '\n== %s\n' "$(basename "$log" .txt)"
    if [[ $log == */configure.txt ]]; then grep -E 'pmc:|identification' "$log"; else tail -n 40 "$log"; fi
  done
  while read -r kind name _; do
    [[ $kind =~ FAIL|TIMEOUT && -s $logs/$name.txt ]] || continue
    printf '\n== %s %s, the end of its log\n' "$kind" "$name"
    tail -n 30 "$logs/$name.txt" | cut -c1-300
  done <<<"$1"
}

{
  date -u
  echo "Parts: ${parts[*]}; batch $batch; $(nproc) cores; commit $(git rev-parse --short HEAD 2>/dev/null)"
  nvidia-smi --query-gpu=name,driver_version,memory.total --format=csv,noheader
  echo
} 2>&1 | tee "$report"

timed=()
for part in 1 3j 2 2j 3 sample; do wants "$part" && timed+=("$part"); done
for part in "${timed[@]}"; do start_compiling "$part"; done

if build_programs && [[ ${parts[*]} != build ]]; then
  check card 30 "$build/test/describe_card" && cp "$logs/card.txt" "$out/card.json"
  wants tests && start_tests
  wants parity && start_parity
  wants sanitizer && start_sanitizer
  if wants demo; then run_demo & fi
  if wants ranks; then run_ranks & fi
  wait
  # From here on, one process at a time has the card.
  XDG_CACHE_HOME=$work/cache-of-timings
  wants levers && time_levers
  for part in "${timed[@]}"; do
    commands_for "$part"
    check "time-$part-pmc" 120 "${ours[@]}"
    check "time-$part-graph" 120 "${peer[@]}" --modes graph
  done
  wants blocks && time_launches
fi
wait
for part in "${timed[@]}"; do time_compiled "$part"; done
# The comparison takes no time, and must not be what is left out.
((${#timed[@]})) && seconds=$((SECONDS + 10)) check comparison 10 "$python" bench/compare_timings.py "$logs" "${timed[@]}"

if grep -h '^Rejected ' "$logs"/*.txt | sort -u >"$work/rejected.txt"; then
  mv "$work/rejected.txt" "$logs/tuner.txt"
  verdict FAIL tuner "it rejected $(wc -l <"$logs/tuner.txt") candidates"
fi

verdicts=$(grep -E '^(PASS|SKIP|FAIL|TIMEOUT) ' "$report")
count() { grep -c "^$1 " <<<"$verdicts"; }
{
  write_details "$verdicts"
  passed lever-1-tuning && write_levers
  echo
  echo "$(count PASS) passed, $(count FAIL) failed, $(count TIMEOUT) out of time, $(count SKIP) skipped, in $SECONDS s"
} | tee -a "$report"
tar -czf "$out/logs.tar.gz" -C "$work" logs
echo "Report: $(realpath "$report")"
# The peer's compiled variants are for comparison only.
! grep -E '^(FAIL|TIMEOUT) ' <<<"$verdicts" | grep -vE ' (compile-|time-.*-(compiled|autotuned) )' >/dev/null
