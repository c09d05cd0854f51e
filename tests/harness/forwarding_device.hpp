#pragma once

#include <memory>
#include <utility>

#include "backend/device.hpp"

namespace lanefuse::test {

/// A base for devices that change one thing about another.
class ForwardingDevice : public backend::Device {
 public:
  using Range = backend::Range;

  explicit ForwardingDevice(std::unique_ptr<backend::Device> inner) : inner_(std::move(inner)) {}

  [[nodiscard]] const backend::Traits& traits() const override { return inner_->traits(); }
  [[nodiscard]] std::string description() const override { return inner_->description(); }
  [[nodiscard]] std::string target() const override { return inner_->target(); }

  std::string compile(const ir::Function& kernel, const backend::CompileOptions& options) override {
    return inner_->compile(kernel, options);
  }
  std::shared_ptr<const backend::Executable> load(const ir::Function& kernel,
                                                  const std::string& binary) override {
    return inner_->load(kernel, binary);
  }
  void launch(const backend::Executable& kernel, const backend::Grid& grid,
              std::span<const backend::Argument> arguments) override {
    inner_->launch(kernel, grid, arguments);
  }

  void* allocate(std::int64_t bytes) override { return inner_->allocate(bytes); }
  void release(void* allocation, std::int64_t bytes) noexcept override {
    inner_->release(allocation, bytes);
  }
  void retire(Range range) noexcept override { inner_->retire(range); }
  void recycle(Range range) override { inner_->recycle(range); }

  void write(Range to, const void* from) override { inner_->write(to, from); }
  void read(void* to, Range from) override { inner_->read(to, from); }
  void copy(Range to, Range from) override { inner_->copy(to, from); }
  void zero(Range range) override { inner_->zero(range); }
  void synchronize() override { inner_->synchronize(); }

 private:
  std::unique_ptr<backend::Device> inner_;
};

}  // namespace lanefuse::test
