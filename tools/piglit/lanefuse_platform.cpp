#include <map>

#include <fmt/core.h>
#include <lanefuse/program.hpp>

#include "platform.hpp"

namespace piglit {

namespace {

namespace lf = lanefuse;
using ByteBuffer = lf::Buffer<std::uint8_t>;

lf::Extents extents_of(const std::vector<std::size_t>& values) {
  lf::Extents extents;
  for (const std::size_t value : values) {
    extents.values.at(extents.dimensions++) = static_cast<std::int64_t>(value);
  }
  return extents;
}

template <class First, class... Rest>
lf::KernelArgument viewed_as_one_of(lf::DType type, const ByteBuffer& buffer) {
  if constexpr (sizeof...(Rest) > 0) {
    if (type != lf::dtype_of<First>) return viewed_as_one_of<Rest...>(type, buffer);
  }
  return lf::reinterpret<First>(buffer.slice(0, buffer.size() - buffer.size() % sizeof(First)));
}

/// OpenCL's buffers have no type, and tests give them any that they like.
lf::KernelArgument viewed_as(lf::DType type, const ByteBuffer& buffer) {
  return viewed_as_one_of<bool, std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
                          std::uint16_t, std::uint32_t, std::uint64_t, lf::Half, float, double>(
      type, buffer);
}

class LanefusePlatform final : public Platform {
 public:
  explicit LanefusePlatform(const std::string& device) : device_(lf::device(device)) {}

  [[nodiscard]] bool has_extension(const std::string& name) const override {
    if (name.starts_with("cl_khr_int64") && lf::traits(device_).atomic_bits < 64) return false;
    const std::string probe = fmt::format("#ifdef {}\nkernel void has() {{}}\n#endif\n", name);
    return !lf::Program::from_opencl(probe, lf::options_for(device_)).kernel_names().empty();
  }

  void build(const TestFile& file) override {
    lf::ProgramOptions options = lf::options_for(device_);
    options.options = file.options;
    options.name = file.source_path.string();
    program_ = lf::Program::from_opencl(file.source, options);
  }

  void finish_building() override {
    for (const std::string& name : program_->kernel_names())
      program_->kernel(name).prepare(device_);
  }

  std::vector<Bytes> run(const Subtest& test) override {
    const lf::ProgramKernel kernel = program_->kernel(test.kernel);
    const std::vector<lf::KernelParameter> parameters = kernel.parameters();
    buffers_.clear();
    std::vector<lf::KernelArgument> arguments;
    arguments.reserve(test.arguments.size());
    for (std::size_t i = 0; i < test.arguments.size(); ++i) {
      // The launch reports an argument too many.
      const auto parameter = i < parameters.size() ? parameters[i] : lf::KernelParameter();
      arguments.push_back(convert(i, test.arguments[i], parameter));
    }
    kernel.launch(device_,
                  {extents_of(test.global), extents_of(test.local), extents_of(test.offset)},
                  arguments);
    device_.synchronize();

    std::vector<Bytes> results;
    for (const Expectation& expectation : test.expectations) {
      const ByteBuffer& buffer = buffers_.at(expectation.argument);
      Bytes& bytes = results.emplace_back(buffer.size());
      buffer.read(std::span(reinterpret_cast<std::uint8_t*>(bytes.data()), bytes.size()));
    }
    return results;
  }

 private:
  lf::KernelArgument convert(std::size_t index, const Argument& argument,
                             const lf::KernelParameter& parameter) {
    const Bytes& bytes = argument.contents;
    if (argument.kind == Argument::Kind::Value) return lf::KernelArgument::from_bytes(bytes);
    if (argument.kind == Argument::Kind::Unfilled) {
      if (parameter.kind != lf::KernelParameter::Kind::LocalMemory) return nullptr;
      return lf::local_memory(bytes.size());
    }
    const ByteBuffer buffer(
        device_, std::span(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()));
    buffers_.emplace(index, buffer);
    return viewed_as(parameter.dtype.value_or(lf::uint8), buffer);
  }

  lf::Device device_;
  std::optional<lf::Program> program_;
  std::map<std::size_t, ByteBuffer> buffers_;
};

}  // namespace

std::unique_ptr<Platform> open_lanefuse(const std::string& device) {
  return std::make_unique<LanefusePlatform>(device);
}

}  // namespace piglit
