#pragma once

#include <span>
#include <string>

#include "backend/device.hpp"
#include "devices/cuda/compiler.hpp"
#include "devices/cuda/queue.hpp"
#include "devices/cuda/signature.hpp"

namespace lanefuse::cuda {

/// A kernel loaded on a GPU.
class Executable final : public backend::Executable {
 public:
  Executable(Queue& queue, const Hardware& hardware, const ir::Function& kernel, const Code& code);

  [[nodiscard]] int max_group_size() const override { return max_group_size_; }
  [[nodiscard]] bool takes_tables() const { return takes_tables_; }

  /// The entries of the Table arguments lie one after another at `tables`.
  void launch(Stream stream, const backend::Grid& grid,
              std::span<const backend::Argument> arguments, Address tables) const;

 private:
  struct Unload {
    Queue* queue;
    void operator()(Module module) const noexcept;
  };

  /// Gives the bytes of dynamic local memory that the launch needs.
  std::int64_t pack(std::byte* block, std::span<const backend::Argument> arguments,
                    Address tables) const;
  [[nodiscard]] LaunchBlock describe(const backend::Grid& grid) const;

  Queue& queue_;
  std::string name_;
  Signature signature_;
  std::unique_ptr<OpaqueModule, Unload> module_;
  Function function_ = nullptr;
  int max_group_size_ = 0;
  int static_local_bytes_ = 0;
  std::int64_t dynamic_local_bytes_;
  std::int64_t local_memory_limit_;
  bool takes_tables_ = false;
};

}  // namespace lanefuse::cuda
