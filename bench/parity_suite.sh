#!/usr/bin/env bash
# Runs parity.py in every phase and with every switch, on the options given to `pmc_bench replay`.
#
#   PYTHON=~/torch/bin/python bench/parity_suite.sh build/bin/pmc_bench --device cpu
#
# PMC_VGG16 names the file of pretrained VGG-16 weights. Without it, the cases on them are skipped.
# It goes on after a case that disagrees, and then exits with 1.
set -u
bench=$1
shift
engine="$(printf '%q ' "$bench" replay "$@")"
failures=0 skipped=0

check() {
  echo "== parity $*"
  "${PYTHON:-python3}" -B "$(dirname "$0")/parity.py" --engine "$engine" "$@" || failures=$((failures + 1))
}

check_pretrained() {
  if [[ -n ${PMC_VGG16:-} ]]; then
    check --vgg "$PMC_VGG16" "$@"
  else
    echo "== parity on pretrained VGG-16, $*: skipped, since PMC_VGG16 is not set"
    skipped=$((skipped + 1))
  fi
}

small=(width=16 max_width=64)
check --stage 1 --set "${small[@]}"
for stage in 2 3; do
  check --stage $stage --set "${small[@]}"
  check --stage $stage --joint --set "${small[@]}"
done
check --stage 1
check --stage 2 --joint --batch 2 --set "${small[@]}" 'sizes=[32,64]'
check --stage 1 --batch 3 --set width=5 max_width=13 latent_dim=3

for switch in 'encoder_block="none"' 'encoder_block="residual"' 'decoder_block="none"' 'decoder_block="residual"' \
  use_maps=false use_ped_discriminator=false; do
  check --stage 1 --set "${small[@]}" "$switch"
done
check --stage 2 --joint --set "${small[@]}" lambda_vgg=0 lambda_l1=3 previous_stage_factor=0.3
check --stage 1 --set "${small[@]}" 'sizes=[128]' lambda_vgg=2

check --recipe --stage 1 --set "${small[@]}"
check --recipe --stage 2 --joint --batch 2 --set "${small[@]}" 'sizes=[32,64]'
check --recipe --stage 1 --set width=5 max_width=13 use_img_discriminator=true lambda_latent=0

# The presets of docs/systems.md, narrow. Ours-4 is the first case above, and the last with VGG.
tiny=(width=8 max_width=32)
plain=('encoder_block="none"' 'decoder_block="none"')
check --set "${tiny[@]}" 'sizes=[64]' "${plain[@]}"
check --set "${tiny[@]}" 'sizes=[64]' 'encoder_block="residual"' 'decoder_block="residual"'
check --set "${tiny[@]}" 'sizes=[64]' 'decoder_block="residual"'
check --set "${tiny[@]}" 'sizes=[64]' "${plain[@]}" use_maps=false
check --set "${tiny[@]}" 'sizes=[64]' "${plain[@]}" use_ped_discriminator=false
check --set "${tiny[@]}" 'sizes=[128]' "${plain[@]}" lambda_vgg=0
check --set "${tiny[@]}" 'sizes=[64]' 'system="pix2pixhd"' lambda_l1=0 lambda_vgg=10
check --batch 2 --set width=5 max_width=13 'sizes=[64]' 'system="pix2pixhd"' lambda_vgg=0 use_maps=false
ps_gan=('system="ps-gan"' latent_dim=32 use_maps=false lambda_vgg=0)
check --set "${tiny[@]}" 'sizes=[128]' "${ps_gan[@]}" lambda_l1=100
# Boxes that differ within the batch and are grown to the least, with no L1 term to drown their gradients.
check --batch 3 --set width=5 max_width=13 'sizes=[32]' "${ps_gan[@]}" lambda_l1=0

# Weighted so that the generator's gradient is the perceptual loss's. pix2pixHD's does not normalise its images.
check_pretrained --recipe --set "${tiny[@]}" 'sizes=[128]' lambda_vgg=1000
check_pretrained --set "${tiny[@]}" 'sizes=[64]' 'system="pix2pixhd"' lambda_l1=0 lambda_vgg=1000

echo "parity: $failures cases disagree, and $skipped were skipped"
exit $((failures > 0))
