#pragma once

#include <isa-l/igzip_lib.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace pmc {

/// Reads one zlib stream, which is stored in parts. They outlive this.
class Inflater {
 public:
  explicit Inflater(std::span<const std::span<const std::uint8_t>> parts) : parts_(parts) {
    isal_inflate_init(state_.get());
    state_->crc_flag = ISAL_ZLIB;
  }

  /// Returns how many bytes it gave: too few if the stream is damaged, or has ended.
  std::size_t read(std::span<std::uint8_t> bytes) {
    state_->next_out = bytes.data();
    state_->avail_out = bytes.size();
    while (state_->avail_out > 0 && !has_ended()) {
      if (state_->avail_in == 0 && !parts_.empty()) {
        state_->next_in = const_cast<std::uint8_t*>(parts_.front().data());  // It is only read.
        state_->avail_in = parts_.front().size();
        parts_ = parts_.subspan(1);
      }
      failed_ = isal_inflate(state_.get()) != ISAL_DECOMP_OK;
      if (failed_) return 0;
      if (state_->avail_in == 0 && parts_.empty()) break;
    }
    return bytes.size() - state_->avail_out;
  }

  /// With the right checksum.
  bool has_ended() const { return !failed_ && state_->block_state == ISAL_BLOCK_FINISH; }

 private:
  std::span<const std::span<const std::uint8_t>> parts_;
  std::unique_ptr<inflate_state> state_ = std::make_unique<inflate_state>();
  bool failed_ = false;
};

}  // namespace pmc
