#include <lanefuse/io.hpp>

#include "nn/operands.hpp"

namespace lanefuse::nn {

void save_weights(const std::filesystem::path& path, const Weights& weights, Caller caller) {
  save_npz(path, weights, {}, caller);
}

Weights load_weights(const std::filesystem::path& path, const Layer& layer, const Device& device,
                     Caller caller) {
  const Call call{"nn::load_weights", caller};
  Weights weights = load_npz(path, device);
  if (const auto problem = mismatch(weights, layer.specs()))
    call.fail<IoError>("{} does not fit the network: {}", path.string(), *problem);
  for (const auto& [name, weight] : weights) {
    if (!is_floating(weight.dtype())) {
      call.fail<IoError>("in {}, '{}' is {}, not floating", path.string(), name,
                         to_string(weight.dtype()));
    }
  }
  return weights;
}

}  // namespace lanefuse::nn
