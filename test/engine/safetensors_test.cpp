#include "pmc/engine/safetensors.hpp"

#include <cmath>
#include <cstdint>

#include "pmc/kernels/error.hpp"
#include "pmc/test/support/catch.hpp"
#include "pmc/test/support/scratch.hpp"

namespace pmc::test {
namespace {

std::string file_of(const std::string& header, const std::string& data = "") {
  const std::uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof length) + header + data;
}

}  // namespace

TEST_CASE("safetensors keep values, shapes and metadata") {
  const Scratch folder;
  std::vector<float> values{1, -2, 3.5F, 1e-30F, 5, 6};
  write_safetensors(folder / "a", {{"matrix", {2, 3}, values}, {"scalar", {}, std::vector{7.0F}}},
                    {{"note", "größe \"x\""}});
  const SafetensorsFile file(folder / "a");
  CHECK(file.floats("matrix", {2, 3}) == values);
  CHECK(file.floats("scalar", {}) == std::vector{7.0F});
  CHECK(file.metadata().at("note") == "größe \"x\"");
  CHECK_THROWS_WITH(file.floats("matrix", {3, 2}), says("matrix has the shape [2, 3], where [3, 2] is needed"));
  CHECK_THROWS_WITH(file.floats("absent", {}), says("no tensor absent"));
}

TEST_CASE("bf16 tensors are read, aligned or not, and unknown types are passed over") {
  const Scratch folder;
  write_file(folder / "a", file_of(R"({"odd":{"dtype":"F8_E4M3","shape":[1],"data_offsets":[0,1]},)"
                                   R"("x":{"dtype":"BF16","shape":[2],"data_offsets":[1,5]}})",
                                   "?\x80\x3f\x20\xc0"));
  const SafetensorsFile file(folder / "a");
  CHECK(file.floats("x", {2}) == std::vector{1.0F, -2.5F});
  CHECK_THROWS_WITH(file.floats("odd", {1}), says("odd is of type F8_E4M3"));
}

TEST_CASE("f16 tensors are read, from the least value to infinity") {
  const Scratch folder;
  write_file(folder / "a", file_of(R"({"x":{"dtype":"F16","shape":[4],"data_offsets":[0,8]}})",
                                   std::string("\x01\0\0\xc1\xff\x7b\0\x7c", 8)));
  CHECK(SafetensorsFile(folder / "a").floats("x", {4}) == std::vector{0x1p-24F, -2.5F, 65504.0F, INFINITY});
}

TEST_CASE("floats are lent, aligned or not, and can be read again afterwards") {
  const Scratch folder;
  for (const std::string indent : {"", " ", "  ", "   "}) {
    write_file(folder / "a", file_of(R"({"x":{"dtype":"F32","shape":[1],"data_offsets":[0,4]}})" + indent,
                                     std::string("\0\0\x20\xc0", 4)));
    const SafetensorsFile file(folder / "a");
    std::vector<float> lent;
    file.lend_floats("x", {1}, [&](std::span<const float> values) { lent.assign(values.begin(), values.end()); });
    CHECK(lent == std::vector{-2.5F});
    CHECK(file.floats("x", {1}) == lent);
  }
}

TEST_CASE("a damaged safetensors file is refused with its name and the cause") {
  const std::string header = R"({"x":{"dtype":"F32","shape":[2],"data_offsets":[0,8]}})";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "not a safetensors file"},
      {"<!DOCTYPE html><html></html>", "not a safetensors file"},
      {file_of(header).substr(0, 20), "cut off in its header"},
      {file_of(header, "1234"), "cut off inside x"},
      {file_of(R"({"x":{"dtype":"F32","shape":[3],"data_offsets":[0,8]}})", "12345678"), "do not match its shape"},
      {file_of(R"({"x":{"dtype":"F32","shape":[-1,-2],"data_offsets":[0,8]}})", "12345678"), "do not match its shape"},
      {file_of(R"({"x":{"dtype":"F32"}})"), "header is damaged"},
      {file_of("{\"x\":" + std::string(200'000, '[') + std::string(200'000, ']') + "}"), "header is damaged"},
      {std::string(8, '\x7f') + "{}", "over the limit"}};
  const Scratch folder;
  for (const auto& [content, cause] : cases) {
    write_file(folder / "bad", content);
    CHECK_THROWS_WITH(SafetensorsFile(folder / "bad"), says("bad: ") && says(cause));
  }
}

TEST_CASE("a failed write leaves the old safetensors file") {
  const Scratch folder;
  write_file(folder / "a", "old");
  CHECK_THROWS_AS(write_safetensors(folder / "a", {{"x", {1}, std::vector<float>(2)}}), Error);
  const std::vector<float> one{1};
  CHECK_THROWS_WITH(write_safetensors(folder / "a", {{"x", {1}, one}, {"x", {1}, one}}), says("x is taken"));
  CHECK(contents(folder / "a") == "old");
}

}  // namespace pmc::test
