#include "pmc/train/data/crop_store.hpp"

#include <chrono>
#include <cstring>
#include <system_error>

#include "pmc/engine/random.hpp"
#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/train/bytes.hpp"

namespace pmc {
namespace {

namespace fs = std::filesystem;

/// A larger file is only sampled when it is opened, and each crop is verified when it is first used.
constexpr std::size_t kBytesVerifiedAtOpen = std::size_t{64} << 20, kCropsSampledAtOpen = 64;

struct Footer {
  std::uint64_t count, size, stamp, index_hash;
};

/// A run that was killed while cutting leaves a large file. One that is still cutting writes to its own all the time.
void remove_abandoned_files(const fs::path& folder) {
  std::error_code taken_by_another_run;
  const auto long_ago = fs::file_time_type::clock::now() - std::chrono::hours(6);
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (AtomicFile::is_leftover(entry) && entry.path().stem().stem().extension() == ".crops" &&
        entry.last_write_time(taken_by_another_run) < long_ago) {
      fs::remove(entry, taken_by_another_run);
    }
  }
}

}  // namespace

void make_cache_folder(const fs::path& folder) {
  std::error_code failure;
  fs::create_directories(folder, failure);
  if (!failure) return;
  throw Error(formatted("cannot make the cache {}: {}; give --cache a folder that can be written", folder.string(),
                        failure.message()));
}

std::shared_ptr<const CropStore> CropStore::open(const fs::path& file, int size, std::uint64_t stamp) {
  if (!fs::exists(file)) return nullptr;
  auto store = std::make_shared<CropStore>();
  std::string_view bytes = store->file_.emplace(file).text();
  Footer footer{};
  if (bytes.size() < sizeof footer) return nullptr;
  bytes.remove_suffix(sizeof footer);
  std::memcpy(&footer, bytes.data() + bytes.size(), sizeof footer);
  const std::size_t crop_bytes = sizeof(CropPixel) * size * size;
  if (footer.stamp != stamp || footer.size != static_cast<std::uint64_t>(size)) return nullptr;
  if (footer.count > bytes.size() / (crop_bytes + sizeof(std::uint64_t))) return nullptr;
  std::string_view index = bytes.substr(footer.count * crop_bytes);
  if (stable_hash(index) != footer.index_hash) return nullptr;

  store->size_ = size;
  store->path_ = file;
  store->hashes_.resize(footer.count);
  index.remove_prefix(index.copy(reinterpret_cast<char*>(store->hashes_.data()), footer.count * sizeof(std::uint64_t)));
  for (std::size_t end = 0; (end = index.find('\0')) != std::string_view::npos; index.remove_prefix(end + 1)) {
    store->names_.emplace_back(index.substr(0, end));
  }
  if (store->count() != footer.count) return nullptr;
  store->verified_ = std::vector<std::atomic<bool>>(footer.count);
  const std::size_t stride = bytes.size() < kBytesVerifiedAtOpen ? 1 : 1 + footer.count / kCropsSampledAtOpen;
  std::vector<std::string_view> sample;
  for (std::size_t at = 0; at < footer.count; at += stride) sample.push_back(bytes_of(store->unverified(at)));
  const std::vector<std::uint64_t> found = stable_hashes(sample);
  for (std::size_t at = 0; at < footer.count; at += stride) {
    if (found[at / stride] != store->hashes_[at]) return nullptr;
    store->verified_[at] = true;
  }
  return store;
}

std::span<const CropPixel> CropStore::unverified(std::size_t index) const {
  if (!file_) return in_memory_[index];
  const std::size_t pixels = static_cast<std::size_t>(size_) * size_;
  return {reinterpret_cast<const CropPixel*>(file_->bytes().data()) + index * pixels, pixels};
}

bool CropStore::verify(std::size_t index) const {
  if (!verified_.at(index)) verified_[index] = stable_hash(bytes_of(unverified(index))) == hashes_[index];
  return verified_[index];
}

std::span<const CropPixel> CropStore::crop(std::size_t index) const {
  if (verify(index)) return unverified(index);
  std::error_code already_gone;
  fs::remove(path_, already_gone);
  throw Error(
      formatted("the crop cache {} was damaged, and has been removed; run the same command again", path_.string()));
}

std::uint64_t CropStore::fingerprint() const { return stable_hash(bytes_of(hashes_), size_); }

CropWriter::CropWriter(int size, const std::optional<fs::path>& file) : store_(std::make_shared<CropStore>()) {
  store_->size_ = size;
  if (!file) return;
  store_->path_ = *file;
  make_cache_folder(file->parent_path());
  remove_abandoned_files(file->parent_path());
  file_.emplace(*file);
}

void CropWriter::add(const std::string& name, const std::vector<CropPixel>& crop) {
  const std::string_view bytes = bytes_of(crop);
  store_->names_.push_back(name);
  store_->hashes_.push_back(stable_hash(bytes));
  if (file_) {
    file_->write(bytes);
  } else {
    store_->in_memory_.push_back(crop);
  }
}

std::shared_ptr<const CropStore> CropWriter::finish(std::uint64_t stamp) {
  if (!file_) {
    store_->verified_ = std::vector<std::atomic<bool>>(store_->count());
    return store_;
  }
  std::string index(bytes_of(store_->hashes_));
  for (const std::string& name : store_->names_) index += name + '\0';
  const Footer footer{store_->count(), static_cast<std::uint64_t>(store_->size_), stamp, stable_hash(index)};
  file_->write(index);
  file_->write(bytes_of(std::span(&footer, 1)));
  file_->commit();
  if (auto stored = CropStore::open(store_->path_, store_->size_, stamp)) return stored;
  throw Error(
      formatted("another run replaced the crop cache {} with crops of other files; run the same command "
                "again once the data set has stopped changing",
                store_->path_.string()));
}

}  // namespace pmc
