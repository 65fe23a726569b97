#pragma once

#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <span>
#include <string>

#include "pmc/train/data/catalog.hpp"

// The formats that list objects, and not pixels, are all read into COCO's rows.
namespace pmc {

/// A data set's categories, with what each means to us and how many people it holds.
class Census {
 public:
  /// COCO's list. Throws nlohmann::json::exception if an entry lacks its id or name.
  explicit Census(const nlohmann::json& categories = nlohmann::json::array());

  /// For formats without ids: that of the category with this name, which is added if need be. They count from 1.
  int category_named(const std::string& name);
  /// Counts the row in, and returns its Cityscapes label. Nothing if there is no such category.
  std::optional<std::uint8_t> count(const nlohmann::json& row);

  /// Counts the rows in, and makes them a frame. `described` is its entry in COCO's "images".
  FrameSource frame(std::string name, std::filesystem::path image, std::filesystem::path file,
                    const nlohmann::json& described, const nlohmann::json& rows);

  /// Enters the categories in the catalog, and settles the split's names. Unless images suffice, throws Error, naming
  /// `origin`, if nobody can be trained on.
  void finish(Catalog& catalog, Split split, const std::filesystem::path& origin, bool images_suffice) const;

 private:
  struct Category {
    std::uint8_t label;
    std::size_t rows = 0;
  };

  void add(const nlohmann::json& category);

  nlohmann::json list_ = nlohmann::json::array();
  std::map<std::string, Category> by_id_;
  std::map<std::string, int> by_name_;
  std::size_t people_ = 0, masked_people_ = 0;
};

/// What FrameSource::coco holds. `rows` is their text, with commas between them.
std::string frame_content(const nlohmann::json& described, std::span<const int> labels, std::string_view rows);

/// A COCO row of the box around x0, y0, x1, y1, ...
nlohmann::json row_around(int category, std::span<const double> points);

}  // namespace pmc
