#include <stdexcept>

#include "platform.hpp"

#if LANEFUSE_HAS_OPENCL_HOST

#include "opencl_host.hpp"

namespace piglit {

namespace {

class PoclPlatform final : public Platform {
 public:
  [[nodiscard]] bool has_extension(const std::string& name) const override {
    return (pocl_.extensions() + ' ').find(name + ' ') != std::string::npos;
  }

  void build(const TestFile& file) override {
    const bool names_version = file.options.find("-cl-std=") != std::string::npos;
    program_ = pocl_.build(file.source, file.options + (names_version ? "" : " -cl-std=CL1.2"));
  }

  std::vector<Bytes> run(const Subtest& test) override {
    std::vector<opencl_host::Argument> arguments;
    arguments.reserve(test.arguments.size());
    for (const Argument& argument : test.arguments) arguments.push_back(convert(argument));
    pocl_.run(opencl_host::Pocl::kernel(program_, test.kernel),
              {test.global, test.local, test.offset}, arguments);

    std::vector<Bytes> results;
    for (const Expectation& expectation : test.expectations) {
      Bytes& bytes = results.emplace_back(test.arguments[expectation.argument].contents.size());
      pocl_.read(bytes, std::get<opencl_host::Buffer>(arguments[expectation.argument]));
    }
    return results;
  }

 private:
  [[nodiscard]] opencl_host::Argument convert(const Argument& argument) const {
    if (argument.kind == Argument::Kind::Value) return argument.contents;
    if (argument.kind == Argument::Kind::Buffer) return pocl_.buffer(argument.contents);
    return opencl_host::Unfilled{argument.contents.size()};
  }

  opencl_host::Pocl pocl_;
  opencl_host::Program program_;
};

}  // namespace

std::unique_ptr<Platform> open_pocl() { return std::make_unique<PoclPlatform>(); }

}  // namespace piglit

#else

std::unique_ptr<piglit::Platform> piglit::open_pocl() {
  throw std::runtime_error("this build found no OpenCL (on Debian, ocl-icd-opencl-dev)");
}

#endif
