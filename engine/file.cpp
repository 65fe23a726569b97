#include "pmc/engine/file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"

namespace pmc {
namespace {

constexpr std::string_view kTemporaryExtension = ".partial";

[[noreturn]] void fail(std::string_view verb, const std::filesystem::path& path, int code = errno) {
  throw Error(formatted("cannot {} {}: {}", verb, path.string(), std::generic_category().message(code)));
}

struct Descriptor {
  explicit Descriptor(const std::filesystem::path& path) : number(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    if (number < 0) fail("read", path);
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { close(number); }

  int number;
};

}  // namespace

MappedFile::MappedFile(const std::filesystem::path& path) {
  const Descriptor file(path);
  struct stat status{};
  if (fstat(file.number, &status) != 0) fail("read", path);
  if (S_ISDIR(status.st_mode)) fail("read", path, EISDIR);
  if (!S_ISREG(status.st_mode))
    throw Error(formatted("cannot read {}: it is a pipe or a device; give a file", path.string()));
  size_ = static_cast<std::size_t>(status.st_size);
  if (size_ == 0) return;  // mmap refuses an empty range.
  void* address = mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file.number, 0);
  if (address == MAP_FAILED) fail("read", path);
  data_.reset(static_cast<std::byte*>(address), [size = size_](std::byte* mapped) { munmap(mapped, size); });
}

void MappedFile::release(std::span<const std::byte> part) const {
  const auto start = static_cast<std::size_t>(part.data() - data_.get());
  const std::size_t into_page = start % static_cast<std::size_t>(getpagesize());
  madvise(data_.get() + (start - into_page), into_page + part.size(), MADV_DONTNEED);
}

AtomicFile::AtomicFile(std::filesystem::path path)
    : path_(std::move(path)),
      temporary_(formatted("{}.{}{}", path_.string(), gettid(), kTemporaryExtension)),
      file_(std::fopen(temporary_.c_str(), "wbe")) {
  if (file_ == nullptr) fail("write", path_);
}

AtomicFile::~AtomicFile() {
  if (file_ != nullptr) std::fclose(file_);
  std::error_code gone_if_committed;
  std::filesystem::remove(temporary_, gone_if_committed);
}

void AtomicFile::write(std::span<const std::byte> bytes) {
  if (!bytes.empty() && std::fwrite(bytes.data(), bytes.size(), 1, file_) != 1) fail("write", path_);
}

void AtomicFile::commit(Durability durability) {
  const bool synced = durability == Durability::synced;
  if (std::fflush(file_) != 0 || (synced && fsync(fileno(file_)) != 0)) fail("write", path_);
  if (std::fclose(std::exchange(file_, nullptr)) != 0) fail("write", path_);
  if (std::rename(temporary_.c_str(), path_.c_str()) != 0) fail("write", path_);
  // The new name is on the disk only once its folder is.
  if (synced && fsync(Descriptor(std::filesystem::absolute(path_).parent_path()).number) != 0) fail("write", path_);
}

bool AtomicFile::is_leftover(const std::filesystem::path& path) {
  const std::string thread = path.stem().extension();  // With its dot.
  return path.extension() == kTemporaryExtension && thread.size() > 1 &&
         thread.find_first_not_of("0123456789", 1) == std::string::npos;
}

AppendedFile::AppendedFile(std::filesystem::path path)
    : path_(std::move(path)), file_(std::fopen(path_.c_str(), "abe"), std::fclose) {
  if (!file_) fail("write", path_);
}

void AppendedFile::append(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size() || std::fflush(file_.get()) != 0)
    fail("write", path_);
}

std::int64_t AppendedFile::sync() {
  if (fsync(fileno(file_.get())) != 0) fail("write", path_);
  return lseek(fileno(file_.get()), 0, SEEK_END);
}

FolderLock::FolderLock(std::filesystem::path path, std::string_view program)
    : path_(std::move(path)), handle_(nullptr, std::fclose) {
  for (auto folder = std::filesystem::absolute(path_); !exists(folder); folder = folder.parent_path())
    made_.push_back(folder);
  std::error_code fault;
  create_directories(path_, fault);
  if (fault) fail("write", path_, fault.value());
  handle_.reset(std::fopen(path_.c_str(), "re"));
  if (!handle_ || access(path_.c_str(), W_OK) != 0) fail("write", path_);
  // Some cluster file systems have no locks at all, which is no reason to stop.
  if (flock(fileno(handle_.get()), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw Error(formatted("another {} is using {}; stop it, or choose another --out", program, path_.string()));
  }
}

FolderLock::~FolderLock() {
  for (const std::filesystem::path& folder : made_) rmdir(folder.c_str());
}

std::filesystem::path user_cache_folder() {
  namespace fs = std::filesystem;
  // The XDG specification says to ignore a relative path.
  if (const char* cache = std::getenv("XDG_CACHE_HOME"); cache != nullptr && cache[0] == '/')
    return fs::path(cache) / "pmc";
  if (const char* home = std::getenv("HOME"); home != nullptr && home[0] == '/') return fs::path(home) / ".cache/pmc";
  return {};
}

void write_file(const std::filesystem::path& path, std::string_view content, AtomicFile::Durability durability) {
  AtomicFile file(path);
  file.write(content);
  file.commit(durability);
}

}  // namespace pmc
