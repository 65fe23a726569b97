#!/usr/bin/env bash
# Builds what gpu_check.sh runs, for one architecture, and packs it with the libraries that a bare server lacks.
#
#   bench/gpu_bundle.sh [ARCHITECTURE]    90a (an H100, the default), 80 (an A100), 89, 120 ...
#
# It builds in $BUILD (build-gpu) and writes build-bundle/pmc-gpu.tar.gz. See docs/gpu.md.
set -euo pipefail
cd "$(dirname "$0")/.."
architecture=${1:-90a} build=${BUILD:-build-gpu}
programs=(bench data eval sample train)

make configure BUILD="$build" MORE_PACKAGES=patchelf \
  CMAKE_OPTIONS="-DPMC_CUDA=ON -DPMC_MATIO=OFF -DPMC_MPI=OFF -DCMAKE_CUDA_ARCHITECTURES=$architecture-real"
cmake --build "$build" --parallel "${JOBS:-$(nproc)}" --target "${programs[@]/%/_app}" test_cuda_gpu test_faults describe_card

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/pmc-gpu
mkdir -p "$root"/{bin,test,lib,bench} build-bundle
cp "${programs[@]/#/$build/bin/pmc_}" "$root/bin"
cp "$build"/test/{test_cuda_gpu,test_faults,describe_card} "$root/test"
cp bench/gpu_check.sh bench/*.py "$root/bench"
echo "commit $(git describe --always --dirty), for sm_$architecture" >"$root/VERSION"

# The server has its own C library, and NVIDIA's.
ldd "$root"/{bin,test}/* | awk '$2 == "=>" && $1 !~ /^lib(c|m|dl|rt|pthread|cu[a-zA-Z_]*|nccl)\.so/ { print $3 }' | sort -u |
  xargs cp --dereference --target-directory "$root/lib"
for file in "$root"/{bin,test,lib}/*; do
  strip --strip-unneeded "$file"
  # shellcheck disable=SC2016
  patchelf --force-rpath --set-rpath '$ORIGIN/../lib' "$file"
done
tar -czf build-bundle/pmc-gpu.tar.gz -C "$work" pmc-gpu
du -h build-bundle/pmc-gpu.tar.gz
