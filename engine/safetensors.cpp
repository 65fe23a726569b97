// The format: the header's length in 8 little-endian bytes, the header in JSON, then the tensors' bytes with no gaps.

#include "pmc/engine/safetensors.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <nlohmann/json.hpp>

#include "pmc/engine/convert.hpp"
#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"

namespace pmc {
namespace {

using nlohmann::json;

static_assert(std::endian::native == std::endian::little);

constexpr auto kMetadataKey = "__metadata__";

[[noreturn]] void fail(const std::filesystem::path& path, std::string_view cause) {
  throw Error(formatted("{}: {}", path.string(), cause));
}

/// 0 for a type that this reader does not know: such a tensor can be passed over, but not read.
std::size_t element_bytes(const std::string& dtype) {
  static const std::map<std::string, std::size_t> sizes{{"F64", 8}, {"I64", 8}, {"F32", 4},  {"I32", 4}, {"BF16", 2},
                                                        {"F16", 2}, {"I16", 2}, {"BOOL", 1}, {"U8", 1},  {"I8", 1}};
  return sizes.contains(dtype) ? sizes.at(dtype) : 0;
}

/// In floating point, so that an absurd shape cannot overflow into a plausible count.
double count_of(const std::vector<std::int64_t>& shape) {
  double count = 1;
  for (const std::int64_t extent : shape) count *= extent < 0 ? NAN : static_cast<double>(extent);
  return count;
}

/// IEEE binary16, which files hold and no kernel computes in.
std::vector<float> decode_halves(std::span<const std::byte> bytes) {
  std::vector<_Float16> halves(bytes.size() / sizeof(_Float16));
  std::ranges::copy(bytes, std::as_writable_bytes(std::span(halves)).begin());
  return {halves.begin(), halves.end()};
}

SafetensorsFile::Entry parse_entry(const std::filesystem::path& path, const std::string& name, const json& fields,
                                   std::span<const std::byte> data) {
  // Converting a fraction such as 1e300 to an integer is undefined.
  for (const json* list : {&fields.at("shape"), &fields.at("data_offsets")}) {
    if (std::any_of(list->begin(), list->end(), std::mem_fn(&json::is_number_float))) {
      fail(path, formatted("the header is damaged: a size of {} is not a whole number", name));
    }
  }
  SafetensorsFile::Entry entry{fields.at("dtype"), fields.at("shape")};
  const auto [begin, end] = fields.at("data_offsets").get<std::array<std::uint64_t, 2>>();
  if (end > data.size()) fail(path, formatted("the file is cut off inside {}; copy or download it again", name));
  const auto size = static_cast<double>(element_bytes(entry.dtype));
  if (begin > end || (size > 0 && count_of(entry.shape) * size != static_cast<double>(end - begin))) {
    fail(path, formatted("the file is damaged: the bytes of {} do not match its shape", name));
  }
  entry.bytes = data.subspan(begin, end - begin);
  return entry;
}

}  // namespace

SafetensorsFile::SafetensorsFile(const std::filesystem::path& path) : path_(path), file_(path) {
  std::uint64_t length = 0;
  const std::string_view text = file_.text();
  if (text.size() <= sizeof length || text[sizeof length] != '{') fail(path, "this is not a safetensors file");
  std::memcpy(&length, text.data(), sizeof length);
  if (length > kMaxHeaderBytes) fail(path, formatted("the header is over the limit of {} MiB", kMaxHeaderBytes >> 20U));
  if (length > text.size() - sizeof length) fail(path, "the file is cut off in its header; copy or download it again");

  try {
    // The parser does not recurse, and nothing below copies a value that could be nested.
    const json header = json::parse(text.substr(sizeof length, length));
    for (const auto& [name, fields] : header.items()) {
      if (name == kMetadataKey) {
        if (!fields.is_null()) metadata_ = fields.get<Metadata>();
      } else {
        entries_[name] = parse_entry(path, name, fields, file_.bytes().subspan(sizeof length + length));
      }
    }
  } catch (const json::exception& fault) {
    fail(path, formatted("the header is damaged: {}", fault.what()));
  }
}

const SafetensorsFile::Entry& SafetensorsFile::entry(const std::string& name,
                                                     const std::vector<std::int64_t>& shape) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) fail(path_, formatted("there is no tensor {}", name));
  if (found->second.shape != shape) {
    fail(path_, formatted("{} has the shape [{}], where [{}] is needed", name, joined(found->second.shape, ", "),
                          joined(shape, ", ")));
  }
  return found->second;
}

std::vector<float> SafetensorsFile::floats(const std::string& name, const std::vector<std::int64_t>& shape) const {
  const Entry& found = entry(name, shape);
  if (found.dtype == "F32") return decode(found.bytes, DType::f32);
  if (found.dtype == "F64") return decode(found.bytes, DType::f64);
  if (found.dtype == "BF16") return decode(found.bytes, DType::bf16);
  if (found.dtype == "F16") return decode_halves(found.bytes);
  fail(path_, formatted("{} is of type {}; save it as F32", name, found.dtype));
}

void SafetensorsFile::lend_floats(const std::string& name, const std::vector<std::int64_t>& shape,
                                  const std::function<void(std::span<const float>)>& use) const {
  const Entry& found = entry(name, shape);
  if (found.dtype == "F32" && reinterpret_cast<std::uintptr_t>(found.bytes.data()) % alignof(float) == 0) {
    use({reinterpret_cast<const float*>(found.bytes.data()), found.bytes.size() / sizeof(float)});
  } else {
    use(floats(name, shape));
  }
  release(found);
}

void write_safetensors(const std::filesystem::path& path, const std::vector<TensorSource>& tensors,
                       const Metadata& metadata, AtomicFile::Durability durability) {
  json header = json::object();
  if (!metadata.empty()) header[kMetadataKey] = metadata;
  std::size_t offset = 0;
  for (const TensorSource& tensor : tensors) {
    if (static_cast<double>(tensor.values.size()) != count_of(tensor.shape))
      fail(path, formatted("the values of {} do not match its shape", tensor.name));
    if (tensor.name == kMetadataKey || header.contains(tensor.name))
      fail(path, formatted("the name {} is taken", tensor.name));
    const std::size_t end = offset + tensor.values.size_bytes();
    header[tensor.name] = {{"dtype", "F32"}, {"shape", tensor.shape}, {"data_offsets", {offset, end}}};
    offset = end;
  }
  std::string text = header.dump();
  text.resize((text.size() + 7) / 8 * 8, ' ');  // Aligns the tensors.
  const std::uint64_t length = text.size();

  AtomicFile file(path);
  file.write(std::as_bytes(std::span(&length, 1)));
  file.write(text);
  for (const TensorSource& tensor : tensors) file.write(std::as_bytes(tensor.values));
  file.commit(durability);
}

}  // namespace pmc
