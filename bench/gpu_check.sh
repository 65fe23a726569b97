#!/usr/bin/env bash
# Does everything that needs a GPU, one thing at a time and the most valuable first. Each result is written at once, and
# it goes on after a failure. See docs/gpu.md.
set -uo pipefail

usage() {
  cat <<'END'
Usage: bench/gpu_check.sh [OPTION ...] [PART ...]

  --out DIR        For report.txt and what goes with it (default: gpu-report)
  --seconds N      Stop whatever still runs after this long (default: 570)
  --programs DIR   A build or an unpacked bundle (default: this bundle, build-bundle's, or build)
  --preset NAME    For the timings: paper (the default) or default
  --batch N        For the timings and for train (default: 1)
  --rehearse       Everything scaled down, for the emulator's programs: --programs build/emulated

Parts run in the order given (default: smoke 1 3j tests parity demo memcheck):
  smoke            Describe the card, take a few steps, and check one case against PyTorch
  1 2 2j 3 3j      Time that phase beside PyTorch's graph mode; j is joint
  sample           Time sampling at stage 3 likewise
  compiled         Also time torch.compile in the phases before it, which takes minutes each
  tests            The GPU tests
  parity           Parity with PyTorch in each precision: the cascade, pix2pixHD and PS-GAN
  demo             Train the demo, sample from it, and resume a run
  memcheck         The hand-written kernels under compute-sanitizer
  racecheck        The same, for races in shared memory
  levers           Time phases 1 and 3 joint with each of the back end's levers off
  blocks           Time each block, each launch of phases 1 and 3 joint, and every candidate for each
  faults           Resuming after kills and damage
  ranks            Training on two GPUs. It needs a build with MPI and NCCL, which a bundle is not
  train            Train the default recipe through all its phases, and bring back sheets and scores:
    --data DIR       The data set
    --minutes N      About how long to train (default: 5)
    --vgg FILE       Without it, there is no perceptual loss
    --inception FILE Without it, the only scores are the validation error and the spread
END
}

here=$(realpath "$(dirname "$0")")
out=gpu-report seconds=570 programs="" preset=paper batch=1 rehearse="" data="" minutes=5 vgg="" inception="" parts=()
while (($#)); do
  case $1 in
    --out | --programs | --data | --vgg | --inception) declare "${1#--}=$(realpath -m "${2:?$1 needs a path}")" && shift ;;
    --seconds | --batch | --minutes)
      [[ ${2:-} =~ ^[1-9][0-9]*$ ]] || { echo "$1 needs a positive number" >&2 && exit 2; }
      declare "${1#--}=$2" && shift
      ;;
    --preset)
      [[ ${2:-} =~ ^(paper|default)$ ]] || { echo "--preset is paper or default" >&2 && exit 2; }
      preset=$2 && shift
      ;;
    --rehearse) rehearse=1 ;;
    smoke | 1 | 2 | 2j | 3 | 3j | sample | compiled | tests | parity | demo | memcheck | racecheck | levers | blocks | \
      faults | ranks | train) parts+=("$1") ;;
    -h | --help) usage && exit 0 ;;
    *) echo "there is no part or option $1" >&2 && usage >&2 && exit 2 ;;
  esac
  shift
done
((${#parts[@]})) || parts=(smoke 1 3j tests parity demo memcheck)
[[ " ${parts[*]} " != *" train "* || -d $data ]] || { echo "train needs --data, with a data set's folder" >&2 && exit 2; }

work=$(mktemp -d) && mkdir -p "$work/logs" "$out" || exit
trap 'rm -rf "$work"' EXIT
if [[ -z $programs && -d $here/../bin ]]; then
  programs=$here/..
elif [[ -z $programs && -f $here/../build-bundle/pmc-gpu.tar.gz ]]; then
  tar -xzf "$here/../build-bundle/pmc-gpu.tar.gz" -C "$work" && programs=$work/pmc-gpu
fi
: "${programs:=$here/../build}"
bin=$programs/bin tests=$programs/test logs=$work/logs report=$out/report.txt python=${PYTHON:-python3}
[[ -x $bin/pmc_bench ]] || { echo "$bin has no pmc_bench: run make test, or bench/gpu_bundle.sh" >&2 && exit 2; }

export PYTHONUNBUFFERED=1 PYTHONDONTWRITEBYTECODE=1 XDG_CACHE_HOME=$work/cache
# Where cuDNN, cuBLAS and NCCL came with PyTorch, both sides use the same ones.
wheels=$("$python" -c 'import glob, nvidia; print(*(d for p in nvidia.__path__ for d in glob.glob(p + "/*/lib")), sep=":")' 2>/dev/null)
[[ -z $wheels ]] || export LD_LIBRARY_PATH=$wheels${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}

# What a rehearsal scales down. PyTorch has no emulator, so there it runs on the CPU.
narrow=() few=() peer_graph=(--device cuda --modes graph) peer_compiled=(--device cuda --modes compiled-graph --autotune)
parity_device=cuda demo_steps=(20 40 60) demo_size=() demo_frames=() block_size=()
if [[ $rehearse ]]; then
  narrow=(--set width=8 max_width=8 'sizes=[16,32,64]' 'encoder_block="none"' 'decoder_block="none"') few=(--rounds 1)
  peer_graph=(--norms plain) peer_compiled=(--norms plain) parity_device=reference demo_steps=(1 2 3)
  demo_size=("${narrow[@]}" 'sizes=[16,32]' epochs=1) demo_frames=(--frames 2 --val-frames 2)
  block_size=(--filter carb --size 4 --channels 8)
fi

verdict() { printf '%-7s %-28s %s\n' "$@" | tee -a "$report"; }
note() { sed 's/^/        /' | cut -c1-300 | tee -a "$report"; }

# check NAME LIMIT COMMAND...: runs it for at most LIMIT seconds, and reports how that went.
check() {
  local name=$1 limit=$(($2 < seconds - SECONDS ? $2 : seconds - SECONDS)) start=$SECONDS log=$logs/$1.txt status
  shift 2
  ((limit > 0)) || { verdict TIMEOUT "$name" "no time was left" && return 1; }
  timeout --kill-after 5 "$limit" "$@" >"$log" 2>&1 &
  wait $!
  status=$?
  if grep -q '^Rejected ' "$log"; then
    verdict FAIL "$name" "the tuner rejected a candidate" && grep -m 5 '^Rejected ' "$log" | note
  elif ((status == 0)); then
    verdict PASS "$name" "$((SECONDS - start)) s"
  elif ((status == 77)) || grep -q 'Device not supported' "$log"; then
    verdict SKIP "$name" "$(grep -m1 -E 'skipped|Device not supported' "$log")"
  elif ((status == 124 || SECONDS - start >= limit)); then
    verdict TIMEOUT "$name" "after $limit s"
  else
    verdict FAIL "$name" "status $status after $((SECONDS - start)) s" && tail -n 20 "$log" | note
  fi
  tar -czf "$out/logs.tar.gz" -C "$work" logs
  return $((status != 0))
}

# timeout gives its command a process group of its own, which Ctrl-C does not reach.
trap 'jobs -p | xargs -r kill; exit 130' INT TERM

# pmc's own choice for this card and build: bf16, or fp32 before Ampere.
find_precision() {
  check steps 120 "$bin/pmc_bench" step --device cuda --json --rounds 1 --set width=8 max_width=8 sizes=16 || return
  precision=$(sed -n 's/.*"precision":"\([a-z0-9]*\)".*/\1/p' "$logs/steps.txt")
  head -n 1 "$logs/steps.txt" | note
}

# parity NAME PRECISION DEVICE OPTION...: a case holds all its settings, which start from the paper's or from --recipe.
parity() {
  check "parity-$1-$2" 600 "$python" "$here/parity.py" --limits "$2" \
    --engine "${bin@Q}/pmc_bench replay --device $3 --precision $2" "${@:4}" && grep ' limit ' "$logs/parity-$1-$2.txt" | note
}
small=(--set width=16 max_width=64)

part_smoke() {
  if [[ $rehearse ]]; then
    verdict SKIP card "only the real cuDNN describes a card"
  else
    check card 30 "$tests/describe_card" && cp "$logs/card.txt" "$out/card.json"
  fi
  parity smoke "$precision" cuda "${small[@]}" 'sizes=[32]'
}

part_parity() {
  local type
  for type in $(printf '%s\n' "$precision" fp32 | uniq); do
    local on=("$type" "$parity_device")
    parity 1 "${on[@]}" --stage 1 --set width=32 max_width=128
    parity 2j "${on[@]}" --stage 2 --joint "${small[@]}"
    parity 3j "${on[@]}" --stage 3 --joint --batch 2 "${small[@]}" lambda_vgg=0 'sizes=[32,64,128]'
    parity default "${on[@]}" --recipe --stage 2 --joint "${small[@]}" lambda_vgg=0
    parity pix2pixhd "${on[@]}" "${small[@]}" 'system="pix2pixhd"' 'sizes=[64]' lambda_l1=0 lambda_vgg=0
    parity ps-gan "${on[@]}" "${small[@]}" 'system="ps-gan"' 'sizes=[128]' lambda_l1=100 lambda_vgg=0 latent_dim=32 \
      use_maps=false
  done
}

part_tests() {
  local tags=(ops kernels products step candidates inception) tag
  [[ $rehearse ]] && tags=(kernels) # `make test` runs the rest on the emulator.
  for tag in "${tags[@]}"; do check "test-$tag" 240 "$tests/test_cuda_gpu" "[$tag]"; done
}

sanitize() {
  local tag sanitizer
  sanitizer=$(PATH=$PATH:/usr/local/cuda/bin command -v compute-sanitizer)
  for tag in kernels products; do
    if [[ -z $sanitizer || $rehearse ]]; then
      verdict SKIP "$1-$tag" "it needs compute-sanitizer and a real card"
    else
      check "$1-$tag" 240 "$sanitizer" --tool "$1" --error-exitcode 1 --report-api-errors no "$tests/test_cuda_gpu" "[$tag]"
    fi
  done
}
part_memcheck() { sanitize memcheck; }
part_racecheck() { sanitize racecheck; }

part_demo() {
  local train=("$bin/pmc_train" --preset demo --data "$work/data" --device cuda "${demo_size[@]}")
  check demo-data 60 "$bin/pmc_data" demo "$work/data" "${demo_frames[@]}" || return
  # A run that is stopped once more than its copy must still end with the same bits.
  check demo-start 90 "${train[@]}" --out "$work/run" --max-steps "${demo_steps[0]}" && cp -r "$work/run" "$work/copy" &&
    check demo-resume 60 "${train[@]}" --out "$work/run" --max-steps "${demo_steps[2]}" &&
    check demo-copy 60 "${train[@]}" --out "$work/copy" --max-steps "${demo_steps[1]}" &&
    check demo-copy-resume 60 "${train[@]}" --out "$work/copy" --max-steps "${demo_steps[2]}" &&
    check demo-same-bits 10 cmp "$work"/{run,copy}/model-$((rehearse ? 16 : 32)).safetensors
  check demo-train 240 "${train[@]}" --out "$work/run" &&
    check demo-sample 60 "$bin/pmc_sample" --model "$work/run" --data "$work/data" --out "$work/samples" --device cuda \
      --people 2 --rebuild --json && cp "$(sed -n 's/^Samples: //p' "$logs/demo-train.txt")" "$out/demo.png"
}

part_faults() {
  [[ $rehearse ]] && verdict SKIP faults "\`make test\` runs these on the CPU" && return
  check faults 400 "$tests/test_faults" "[resume]"
}

# One rank shows nothing: NCCL then only copies.
part_ranks() {
  if (($(nvidia-smi --list-gpus 2>/dev/null | grep -c '^GPU') < 2)) || [[ ! -x $tests/test_ranks ]]; then
    verdict SKIP ranks "it needs two GPUs, and a build with MPI and NCCL"
  else
    check ranks 300 env PMC_TEST_DEVICE=cuda "$tests/test_ranks"
  fi
}

# Sets `ours` and `peer` to the two commands that time this phase.
commands_for() {
  local shape=(--stage "${1%j}") subcommand=step job=train
  [[ $1 == *j ]] && shape+=(--joint)
  [[ $1 == sample ]] && shape=(--stage 3) subcommand=sample job=sample
  shape+=(--preset "$preset" --batch "$batch" --precision "$precision" "${few[@]}" "${narrow[@]}")
  ours=("$bin/pmc_bench" "$subcommand" --device cuda --json "${shape[@]}")
  peer=("$python" "$here/peer_bench.py" --job "$job" "${shape[@]}")
}

# timed NAME LIMIT COMMAND...
timed() { check "$@" && "$python" "$here/compare_timings.py" fastest "$logs/$1.txt" | note; }

phases=()
time_phase() {
  phases+=("$1") && commands_for "$1"
  timed "time-$1-pmc" 120 "${ours[@]}"
  timed "time-$1-graph" 120 "${peer[@]}" "${peer_graph[@]}"
}

part_compiled() {
  local phase
  for phase in "${phases[@]}"; do
    commands_for "$phase"
    timed "time-$phase-compiled" "$seconds" "${peer[@]}" "${peer_compiled[@]}"
  done
}

# A lever that leaves the candidates alone starts from the choices that the first run saved.
part_levers() {
  local phase lever levers
  levers=(wgmma prefetch early-launch injection sums followers side-by-side updates overlap priority timing products)
  [[ $rehearse ]] && levers=(products)
  for phase in 1 3j; do
    commands_for "$phase"
    timed "lever-$phase-none" 120 "${ours[@]}"
    timed "lever-$phase-32-queues" 120 env CUDA_DEVICE_MAX_CONNECTIONS=32 "${ours[@]}"
    for lever in "${levers[@]}"; do
      timed "lever-$phase-$lever" 120 env PMC_CUDA_OFF="${rehearse:+timing,checking,}$lever" "${ours[@]}"
    done
    [[ $rehearse ]] && break
  done
}

part_blocks() {
  local phase
  check blocks 200 "$bin/pmc_bench" blocks --device cuda --launches "${few[@]}" "${block_size[@]}"
  for phase in 1 3j; do
    commands_for "$phase"
    check "launches-$phase" 200 "${ours[@]}" --launches ${rehearse:+--filter down.0}
    [[ $rehearse ]] && break
  done
}

# A dry run of one epoch says how many fit into the time.
part_train() {
  local train=("$bin/pmc_train" --data "$data" --device cuda --out "$work/trained" "${demo_size[@]}" --set "batch=$batch")
  local epochs hours mins secs
  if [[ $vgg ]]; then train+=(--vgg "$vgg"); else train+=(--set lambda_vgg=0); fi
  check train-forecast 300 "${train[@]}" --set epochs=10 --dry-run || return
  IFS=: read -r hours mins secs < <(sed -n 's/^Expected time, without checkpoints: //p' "$logs/train-forecast.txt")
  epochs=$((600 * minutes / (3600 * hours + 60 * 10#$mins + 10#$secs + 1)))
  [[ $rehearse || $epochs == 0 ]] && epochs=1
  check train "$seconds" "${train[@]}" --set "epochs=$epochs"
  { echo "$epochs epochs a stage" && grep -i 'validation error' "$logs/train.txt"; } | note
  mkdir -p "$work/results" && cp -r "$work"/trained/{samples,log.jsonl,config.json} "$work/results"
  check train-sample 120 "$bin/pmc_sample" --model "$work/trained" --data "$data" --device cuda --people 8 \
    --out "$work/results/painted"
  [[ $inception ]] && check train-scores 300 "$bin/pmc_eval" fid --model "$work/trained" --data "$data" --device cuda \
    --inception "$inception" && note <"$logs/train-scores.txt"
  tar -czf "$out/training.tar.gz" -C "$work" results
}

{
  date -u
  echo "Parts: ${parts[*]}; $preset at batch $batch; $(nproc) cores; $(cat "$programs/VERSION" 2>/dev/null || echo "a build")"
  nvidia-smi --query-gpu=name,driver_version,memory.total --format=csv,noheader 2>/dev/null
  echo
} | tee "$report"

if find_precision; then
  for part in "${parts[@]}"; do
    if [[ $part =~ ^([123]j?|sample)$ ]]; then time_phase "$part"; else "part_$part"; fi
  done
fi
if ((${#phases[@]})); then
  # The comparison takes no time, and must not be what is left out. An emulator's times mean nothing.
  seconds=$((SECONDS + 10))
  check comparison 10 "$python" "$here/compare_timings.py" table "$logs" "${phases[@]}" ${rehearse:+--least 0} &&
    note <"$logs/comparison.txt"
fi

count() { grep -c "^$1 " "$report"; }
printf '\n%s\n' "$(count PASS) passed, $(count FAIL) failed, $(count TIMEOUT) out of time, $(count SKIP) skipped, in $SECONDS s" |
  tee -a "$report"
(($(count FAIL) + $(count TIMEOUT) == 0))
