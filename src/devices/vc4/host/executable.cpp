#include "devices/vc4/host/executable.hpp"

#include "devices/vc4/compiler/compiler.hpp"
#include "devices/vc4/host/overlaps.hpp"
#include "support/fail.hpp"

namespace lanefuse::vc4 {

Executable::Executable(const ir::Function& kernel, Compiled compiled)
    : kernel_(kernel), options_(std::move(compiled.options)), prints_(kernel, print_log_words) {
  variants_[{}] = std::make_shared<Binary>(std::move(compiled.binary));
}

int Executable::max_group_size() const { return chip_traits().max_group_size; }

std::shared_ptr<const Binary> Executable::variant_for(
    std::span<const backend::Argument> arguments) const {
  ensure(arguments.size() == kernel_.parameters.size(), "a launch with missing arguments");
  const std::vector<int> overlaps = find_overlaps(kernel_.parameters, arguments);
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<const Binary>& variant = variants_[overlaps];
  if (!variant) variant = std::make_shared<Binary>(compile(kernel_, options_, overlaps));
  return variant;
}

}  // namespace lanefuse::vc4
