#pragma once

// Fashion-MNIST (Xiao, Rasul and Vollgraf, 2017): 28 x 28 grey images of ten kinds of clothing.

#include <string>

#include <lanefuse/array.hpp>

namespace fashion_mnist {

/// Where Debian's package dataset-fashion-mnist puts it.
inline constexpr const char* default_directory = "/usr/share/datasets/fashion-mnist";

inline constexpr int classes = 10;

struct Examples {
  /// uint8, one row for each image.
  lanefuse::Array pixels;
  /// uint8.
  lanefuse::Array labels;
};

/// `part` is "train" or "t10k".
Examples load(const std::string& directory, const std::string& part,
              const lanefuse::Device& device);

}  // namespace fashion_mnist
