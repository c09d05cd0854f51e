#include "contender.hpp"

#include <functional>

#include <lanefuse/program.hpp>

#include "opencl_host.hpp"

namespace bench {

namespace {

namespace lf = lanefuse;

lf::Extents extents_of(const std::vector<std::size_t>& sizes) {
  return sizes.size() == 1 ? lf::Extents(sizes[0]) : lf::Extents(sizes[0], sizes[1]);
}

class OnLanefuse final : public Contender {
 public:
  explicit OnLanefuse(const Workload& workload)
      : grid_{extents_of(workload.global), extents_of(workload.local)} {
    for (const Argument& each : workload.arguments) {
      std::visit([this](const auto& argument) { this->add(argument); }, each);
    }
  }

  [[nodiscard]] std::string description() const override { return device_.description(); }

  void build(const std::string& source, const std::string& options,
             const std::string& kernel) override {
    kernel_ = lf::Program::from_opencl(source, {.options = options}).kernel(kernel);
  }

  void run() override {
    kernel_->launch(device_, grid_, arguments_);
    device_.synchronize();
  }

  [[nodiscard]] std::vector<double> result() const override { return read_last_buffer_(); }

 private:
  void add(lf::Scalar number) { arguments_.emplace_back(number); }
  void add(LocalBytes local) { arguments_.emplace_back(lf::local_memory(local.bytes)); }
  template <class T>
  void add(const std::vector<T>& contents) {
    const lf::Buffer<T> buffer(device_, contents);
    arguments_.emplace_back(buffer);
    read_last_buffer_ = [buffer] {
      const std::vector<T> elements = buffer.to_vector();
      return std::vector<double>(elements.begin(), elements.end());
    };
  }

  lf::Device device_ = lf::device("cpu");
  lf::LaunchOptions grid_;
  std::vector<lf::KernelArgument> arguments_;
  std::function<std::vector<double>()> read_last_buffer_;
  std::optional<lf::ProgramKernel> kernel_;
};

class OnPocl final : public Contender {
 public:
  explicit OnPocl(const Workload& workload) : range_{workload.global, workload.local} {
    for (const Argument& each : workload.arguments) {
      std::visit([this](const auto& argument) { this->add(argument); }, each);
    }
  }

  [[nodiscard]] std::string description() const override { return "PoCL " + pocl().version(); }

  void build(const std::string& source, const std::string& options,
             const std::string& kernel) override {
    kernel_ = opencl_host::Pocl::kernel(pocl().build(source, options), kernel);
  }

  void run() override { pocl().run(kernel_, range_, arguments_); }

  [[nodiscard]] std::vector<double> result() const override { return read_last_buffer_(); }

 private:
  /// One for all workloads, as Lanefuse's device is, so that it sets its compiler up only once.
  static const opencl_host::Pocl& pocl() {
    static const auto& shared = *new opencl_host::Pocl;
    return shared;
  }

  template <class Number>
  void add(Number number) {
    const std::span bytes = std::as_bytes(std::span(&number, 1));
    arguments_.emplace_back(std::vector<std::byte>(bytes.begin(), bytes.end()));
  }
  void add(LocalBytes local) { arguments_.emplace_back(opencl_host::Unfilled{local.bytes}); }
  template <class T>
  void add(const std::vector<T>& contents) {
    const opencl_host::Buffer buffer = pocl().buffer(std::as_bytes(std::span(contents)));
    arguments_.emplace_back(buffer);
    read_last_buffer_ = [buffer, count = contents.size()] {
      std::vector<T> elements(count);
      pocl().read(std::as_writable_bytes(std::span(elements)), buffer);
      return std::vector<double>(elements.begin(), elements.end());
    };
  }

  opencl_host::Range range_;
  std::vector<opencl_host::Argument> arguments_;
  std::function<std::vector<double>()> read_last_buffer_;
  opencl_host::Kernel kernel_;
};

}  // namespace

std::unique_ptr<Contender> on_lanefuse(const Workload& workload) {
  return std::make_unique<OnLanefuse>(workload);
}

std::unique_ptr<Contender> on_pocl(const Workload& workload) {
  return std::make_unique<OnPocl>(workload);
}

}  // namespace bench
