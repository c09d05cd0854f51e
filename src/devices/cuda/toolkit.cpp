#include "devices/cuda/toolkit.hpp"

#include <cstdlib>

#include <fmt/core.h>

#include "devices/cuda/nvrtc.hpp"

namespace lanefuse::cuda {

std::vector<std::string> toolkit_paths(std::string_view library, int driver_major) {
  std::vector<std::string> roots;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const char* root = std::getenv(variable)) roots.emplace_back(root);
  }
  roots.insert(roots.end(), {"/usr/local/cuda", "/opt/cuda"});

  std::vector<std::string> paths;
  for (int major = driver_major; major >= Nvrtc::oldest_major; --major) {
    const std::string name = fmt::format("lib{}.so.{}", library, major);
    paths.push_back(name);
    for (const std::string& root : roots) {
      for (const char* folder : {"lib64", "lib"}) {
        paths.push_back(fmt::format("{}/{}/{}", root, folder, name));
      }
    }
  }
  return paths;
}

}  // namespace lanefuse::cuda
