#include "pmc/train/data/ledger.hpp"

#include <algorithm>
#include <ranges>

#include "pmc/engine/random.hpp"
#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"

namespace pmc {
namespace {

namespace fs = std::filesystem;

/// Stands for the checksum while a file is being written.
constexpr auto kUnfinished = "-";

/// A link's is that of its text: what it points to is not pmc's.
std::string checksum_of(const fs::path& file) {
  return formatted("{:016x}", fs::is_symlink(file) ? stable_hash(fs::read_symlink(file).native(), 1)
                                                   : stable_hash(MappedFile(file).text()));
}

std::vector<fs::path> files_below(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code absent;
  for (const fs::directory_entry& entry :
       fs::recursive_directory_iterator(folder, fs::directory_options::skip_permission_denied, absent)) {
    if (entry.is_symlink() || entry.is_regular_file()) files.push_back(entry);
  }
  return files;
}

}  // namespace

Ledger::Ledger(fs::path folder) : folder_(std::move(folder)) {
  if (!fs::exists(folder_ / kFile)) return;
  const MappedFile log(folder_ / kFile);
  for (const auto range : std::views::split(log.text(), '\n')) {
    const std::string_view line(range);
    const std::size_t space = line.find(' ');
    if (space == std::string_view::npos) continue;
    const fs::path relative = line.substr(space + 1);
    if (relative.is_absolute() || std::ranges::contains(relative, fs::path(".."))) continue;
    checksums_[relative] = line.substr(0, space);
  }
}

std::string Ledger::key_of(const fs::path& file) const { return file.lexically_relative(folder_); }

void Ledger::require_replaceable(const fs::path& file) const {
  const fs::file_status status = fs::symlink_status(file);
  if (!fs::exists(status)) return;
  std::string listed;
  {
    const std::scoped_lock lock(mutex_);
    if (const auto found = checksums_.find(key_of(file)); found != checksums_.end()) listed = found->second;
  }
  if (listed.empty() || fs::is_directory(status)) {
    throw Error(formatted("{} is in the way, and nothing shows that pmc wrote it; move it, or give another folder",
                          file.string()));
  }
  // A power cut can leave a file that was just written empty.
  if (listed == kUnfinished || (fs::is_regular_file(status) && fs::is_empty(file)) || listed == checksum_of(file))
    return;
  throw Error(formatted("{} has been changed since pmc wrote it, and would be lost; move it, or give another folder",
                        file.string()));
}

void Ledger::enter(const fs::path& file, const std::string& checksum) {
  const std::string key = key_of(file);
  const std::scoped_lock lock(mutex_);
  // After a power cut the log may end in half a line.
  if (!log_) log_.emplace(folder_ / kFile).append("\n");
  log_->append(formatted("{} {}\n", checksum, key));
  checksums_[key] = checksum;
}

void Ledger::write(const std::vector<fs::path>& files, const std::function<void()>& produce) {
  for (const fs::path& file : files) require_replaceable(file);
  for (const fs::path& file : files) {
    fs::create_directories(file.parent_path());
    enter(file, kUnfinished);
  }
  produce();
  for (const fs::path& file : files) enter(file, checksum_of(file));
}

fs::path Ledger::announce(const fs::path& file) {
  require_replaceable(file);
  fs::create_directories(file.parent_path());
  // No file has this checksum, so the entry gives no right to one that appears there meanwhile.
  if (!fs::exists(file)) enter(file, "none");
  return file;
}

void Ledger::adopt(const Filter& chosen) {
  for (const fs::path& file : files_below(folder_)) {
    if (chosen(key_of(file))) checksums_[key_of(file)] = checksum_of(file);
  }
  compact();
}

void Ledger::remove(const Filter& chosen) {
  const auto keys = checksums_ | std::views::keys | std::views::filter(chosen) | std::ranges::to<std::vector>();
  for (const std::string& key : keys) require_replaceable(folder_ / key);
  for (const std::string& key : keys) {
    fs::remove(folder_ / key);
    checksums_.erase(key);
  }
  if (!keys.empty()) compact();
}

void Ledger::remove_leftovers() const {
  for (const fs::path& file : files_below(folder_)) {
    const std::string whole = key_of(file.parent_path() / file.stem().stem());
    if (AtomicFile::is_leftover(file) && (whole == kFile || checksums_.contains(whole))) fs::remove(file);
  }
}

void Ledger::compact() {
  log_.reset();
  std::string lines;
  for (const auto& [key, checksum] : checksums_) lines += formatted("{} {}\n", checksum, key);
  write_file(folder_ / kFile, lines);
}

}  // namespace pmc
