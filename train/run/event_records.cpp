#include "pmc/train/run/event_records.hpp"

#include <isa-l/crc.h>

#include <bit>
#include <chrono>
#include <functional>
#include <protozero/pbf_writer.hpp>

#include "pmc/train/bytes.hpp"

namespace pmc::tensorboard {
namespace {

using protozero::pbf_writer;

// Field numbers, from TensorFlow's event.proto and summary.proto.
enum EventField : protozero::pbf_tag_type { kWallTime = 1, kStep = 2, kFileVersion = 3, kSummary = 5 };
enum SummaryField : protozero::pbf_tag_type { kValue = 1 };
enum ValueField : protozero::pbf_tag_type { kTag = 1, kSimpleValue = 2, kImage = 4 };
enum ImageField : protozero::pbf_tag_type { kHeight = 1, kWidth = 2, kColourSpace = 3, kEncoded = 4 };

template <class Number>
std::string stored(Number number) {
  return std::string(bytes_of(std::span(&number, 1)));
}

/// CRC-32C, rotated and offset as the record format asks.
std::string masked_checksum(std::string& bytes) {
  const std::uint32_t crc =
      ~crc32_iscsi(reinterpret_cast<unsigned char*>(bytes.data()), static_cast<int>(bytes.size()), ~0U);
  return stored(std::rotr(crc, 15) + 0xa282ead8U);
}

std::string record(const std::function<void(pbf_writer&)>& fill) {
  std::string data;
  pbf_writer event(data);
  event.add_double(kWallTime,
                   std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count());
  fill(event);
  std::string length = stored(std::uint64_t{data.size()});
  return length + masked_checksum(length) + data + masked_checksum(data);
}

std::string summary_record(std::int64_t step, const std::function<void(pbf_writer&)>& fill) {
  return record([&](pbf_writer& event) {
    event.add_int64(kStep, step);
    pbf_writer summary(event, kSummary);
    fill(summary);
  });
}

}  // namespace

std::string version_record() {
  return record([](pbf_writer& event) { event.add_string(kFileVersion, "brain.Event:2"); });
}

std::string scalars_record(std::int64_t step, const std::map<std::string, double>& values_by_tag) {
  return summary_record(step, [&](pbf_writer& summary) {
    for (const auto& [tag, number] : values_by_tag) {
      pbf_writer value(summary, kValue);
      value.add_string(kTag, tag);
      value.add_float(kSimpleValue, static_cast<float>(number));
    }
  });
}

std::string image_record(std::int64_t step, const std::string& tag, int width, int height, std::string_view png) {
  return summary_record(step, [&](pbf_writer& summary) {
    constexpr int kRgb = 3;
    pbf_writer value(summary, kValue);
    value.add_string(kTag, tag);
    pbf_writer image(value, kImage);
    image.add_int32(kHeight, height);
    image.add_int32(kWidth, width);
    image.add_int32(kColourSpace, kRgb);
    image.add_bytes(kEncoded, png.data(), png.size());
  });
}

}  // namespace pmc::tensorboard
