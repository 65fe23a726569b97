#include "pmc/train/data/dataset.hpp"

#include <sys/stat.h>

#include <optional>

#include "pmc/engine/random.hpp"
#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/train/data/catalog.hpp"
#include "pmc/train/data/coco.hpp"
#include "pmc/train/data/listing.hpp"
#include "pmc/train/data/maps.hpp"
#include "pmc/train/data/masks.hpp"
#include "pmc/train/image/read.hpp"

namespace pmc {
namespace {

namespace fs = std::filesystem;

/// Run by run, since a label takes a division.
LabelMap labels_of(const InstanceMap& instances) {
  LabelMap labels(instances.width, instances.height);
  for_each_run(instances, [&](const Box& run, std::uint16_t id) {
    if (id != label::kUnlabeled) fill(labels, run, label_of(id));
  });
  return labels;
}

/// Reads one frame's files, going on after a fault so that each faulty file is named.
class FrameReader {
 public:
  FrameReader(const Catalog& catalog, const FrameSource& source, std::vector<std::string>& faults)
      : catalog_(catalog), source_(source), faults_(faults) {}

  Frame read(Dataset::Parts parts) && {
    const bool has_maps = !source_.labels.empty() || !source_.instances.empty() || !source_.coco_file.empty();
    if (parts == Dataset::Parts::all || !has_maps) attempt(source_.image, &FrameReader::read_picture);
    attempt(source_.labels, &FrameReader::read_labels);
    attempt(source_.instances, &FrameReader::read_instances);
    // A file that could not be parsed has no content, and its fault is known.
    if (!source_.coco.empty() && (source_.faults.empty() || !size_.empty()))
      attempt(source_.coco_file, &FrameReader::read_coco);
    if (frame_.labels.empty()) {
      frame_.labels = labels_of(frame_.instances);
    } else if (frame_.instances.empty()) {
      frame_.instances = convert_pixels<std::uint16_t>(frame_.labels, std::identity{});
    }
    if (frame_.regions.empty()) frame_.regions = find_regions(frame_.instances);
    return std::move(frame_);
  }

 private:
  void attempt(const fs::path& file, void (FrameReader::*step)(const fs::path&)) {
    if (file.empty()) return;
    try {
      (this->*step)(file);
    } catch (const Error& fault) {
      faults_.emplace_back(fault.what());
    }
  }

  void check_size(const fs::path& file, const Box& size) {
    if (size_.empty()) {
      size_ = size;
      sized_by_ = file;
    } else if (size != size_) {
      throw Error(formatted("{} is {}x{}, but {} is {}x{}; a frame's maps must have the size of its image",
                            file.string(), size.width, size.height, sized_by_.string(), size_.width, size_.height));
    }
  }

  StoredMap read_map(const fs::path& file) {
    StoredMap stored = read_png_map(file);
    check_size(file, stored.numbers.bounds());
    return stored;
  }

  void read_picture(const fs::path& file) {
    frame_.image = read_image(file);
    check_size(file, frame_.image.bounds());
  }

  void read_labels(const fs::path& file) {
    const StoredMap stored = read_map(file);
    frame_.labels = catalog_.mapping ? catalog_.mapping->apply(stored, file) : cityscapes_labels(stored, file);
  }

  void read_instances(const fs::path& file) {
    StoredMap stored = read_map(file);
    if (catalog_.mapping && !source_.labels.empty()) {
      if (frame_.labels.empty()) return;
      const int usual = catalog_.cityscapes_instances ? kInstancesPerClass : 1;
      frame_.instances = objects_from_mask(stored, catalog_.mapping->first_instance().value_or(usual), frame_.labels,
                                           catalog_.trust_masks, file);
    } else if (catalog_.cityscapes_instances) {
      set_cityscapes_instances(frame_, std::move(stored), file);
      if (!frame_.labels.empty()) check_agreement(frame_, source_.labels);
    } else {
      frame_.instances = people_from_mask(std::move(stored), catalog_.trust_masks, file);
    }
  }

  void read_coco(const fs::path&) { read_coco_instances(source_, size_, frame_); }

  const Catalog& catalog_;
  const FrameSource& source_;
  std::vector<std::string>& faults_;
  Frame frame_;
  Box size_;
  fs::path sized_by_;
};

}  // namespace

Dataset Dataset::open(const fs::path& path, const DatasetOptions& options) {
  return Dataset(std::make_shared<const Catalog>(find_catalog(path, options)));
}

const fs::path& Dataset::root() const { return catalog_->root; }

std::string Dataset::description() const {
  return formatted("{}, {} training and {} validation frames{}", catalog_->layout, frames(Split::train).size(),
                   frames(Split::val).size(), has_labels() ? "" : ", no label maps");
}

std::span<const std::string> Dataset::notes() const { return catalog_->notes; }

bool Dataset::has_labels() const { return catalog_->has_labels; }

bool Dataset::is_coco() const {
  return std::ranges::any_of(catalog_->categories, [](const Catalog::Categories& of) { return !of.list.empty(); });
}

std::span<const FrameSource> Dataset::frames(Split split) const { return catalog_->frames(split); }

void Dataset::require_files(Split split) const {
  for (const FrameSource& source : frames(split)) {
    if (!source.faults.empty()) throw Error(source.faults.front());
    if (!source.image.empty()) continue;
    throw Error(formatted(
        "{} has the maps of {} {} frames, but none of their images; {}", root().string(), frames(split).size(),
        split_name(split),
        is_coco() ? "put their folder there too" : "for Cityscapes, unpack leftImg8bit_trainvaltest.zip there too"));
  }
}

std::uint64_t Dataset::stamp(Split split) const {
  std::uint64_t hash = stable_hash(catalog_->layout, catalog_->mapping_fingerprint() + catalog_->trust_masks);
  hash = stable_hash(catalog_->categories_of(split).list, hash);
  for (const FrameSource& source : frames(split)) {
    hash = stable_hash(source.name, hash);
    for (const fs::path* file : {&source.image, &source.labels, &source.instances, &source.coco_file}) {
      struct stat status{};
      if (file->empty() || stat(file->c_str(), &status) != 0) continue;
      // `cp -p` and `tar` can keep a file's size and date, but nothing keeps the time of its inode's last change.
      hash = stable_hash(
          formatted("{} {} {} {}.{} {}.{}", file->filename().string(), status.st_size, status.st_ino,
                    status.st_mtim.tv_sec, status.st_mtim.tv_nsec, status.st_ctim.tv_sec, status.st_ctim.tv_nsec),
          hash);
    }
  }
  return hash;
}

Frame Dataset::read(const FrameSource& source, Parts parts) const {
  std::vector<std::string> faults;
  Frame frame = inspect(source, parts, faults);
  if (!faults.empty()) throw Error(faults.front());
  return frame;
}

Frame Dataset::inspect(const FrameSource& source, Parts parts, std::vector<std::string>& faults) const {
  faults.insert(faults.end(), source.faults.begin(), source.faults.end());
  return FrameReader(*catalog_, source, faults).read(parts);
}

}  // namespace pmc
