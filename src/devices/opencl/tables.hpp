#pragma once

// Lists of buffers, on devices where the host cannot learn an address. The kernel takes a few
// "pools", each a whole allocation, and an entry says which of them it points into and how far.

#include <map>
#include <span>
#include <string>

#include "devices/opencl/interface.hpp"
#include "devices/opencl/queue.hpp"

namespace lanefuse::opencl {

/// Records the pointer that the table entry at `entry` stands for.
lang::Expr load_entry(lang::Expr entry, Interface& interface, const Hardware& hardware);

/// Where one launch finds its buffers. Allocations for which there is no pool are copied into
/// shared ones, each once, so that entries which overlap still do.
class Pools {
 public:
  Pools(Queue& queue, std::span<const ir::Parameter> parameters,
        std::span<const backend::Argument> arguments);

  /// Null if the launch does not need it.
  [[nodiscard]] cl_mem pool(int index) const;
  [[nodiscard]] backend::Range locate(backend::Range range) const;
  /// What a kernel whose pointers take `pointer_bytes` reads as `table`.
  [[nodiscard]] std::string encode(std::span<const backend::Range> table, int pointer_bytes) const;
  /// Returns to its allocation whatever the kernel may have written in a copy.
  void copy_back() const;

 private:
  struct Use {
    /// Covers all of the allocation that the launch can reach.
    backend::Range span;
    bool is_written = false;
    int pool = 0;
    /// From an offset in the allocation to one in the pool.
    std::int64_t shift = 0;
  };

  void note(backend::Range range, bool is_written);
  /// Places `uses` in new pools, and gives their sizes.
  [[nodiscard]] std::vector<std::int64_t> pack(std::span<Use* const> uses,
                                               std::size_t first_pool) const;
  void gather(std::span<Use* const> uses);
  [[nodiscard]] bool is_copied(const Use& use) const {
    return pools_[use.pool] != use.span.allocation;
  }

  Queue& queue_;
  std::map<void*, Use> uses_;
  std::vector<cl_mem> pools_;
  std::vector<Owned<cl_mem>> copies_;
};

}  // namespace lanefuse::opencl
