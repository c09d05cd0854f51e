#pragma once

// The memory that one launch can reach. Every access of every item goes through `Memory::reach`.

#include <array>
#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "ir/function.hpp"

namespace lanefuse::check {

/// Fills memory that nothing has written. It reads as a huge number in every type.
inline constexpr std::byte poison{0x7b};

struct Pointer {
  ir::Bits address = 0;
  /// Which allocation it was derived from, wherever it has strayed since; 0 for none.
  ir::Bits allocation = 0;
};

struct Allocation {
  /// Such as "buffer 'out'".
  std::string name;
  std::byte* data = nullptr;
  std::int64_t bytes = 0;
  bool writable = true;
  ir::Bits address = 0;
};

struct Access {
  enum class Kind : std::uint8_t { Read, Write, Update };

  Kind kind = Kind::Read;
  int bytes = 0;
  std::uint32_t align = 1;
  /// A lane of a vector lies this far past the pointer, which is what must be aligned.
  int displacement = 0;
};

/// What an item did wrong. The launch adds where and who.
struct Fault {
  std::string what;
};

class Memory {
 public:
  explicit Memory(int address_bits);

  /// Lets the kernel reach memory that something else owns.
  Pointer expose(Allocation allocation);
  /// Poisoned, and aligned to `align` but no better, so that a false promise shows.
  Pointer allocate(std::string name, std::int64_t bytes, std::uint32_t align, bool writable = true);
  /// Sets an allocation's contents from outside the kernel.
  [[nodiscard]] std::byte* contents(Pointer pointer) const { return of(pointer).data; }
  void refill_with_poison(Pointer pointer);

  /// The host's bytes for an access. Throws Fault.
  [[nodiscard]] std::byte* reach(Pointer pointer, Access access) const {
    const Allocation& allocation = of(pointer);
    const std::int64_t offset = offset_of(pointer, access);
    if (offset < 0 || offset > allocation.bytes - access.bytes ||
        (pointer.address & (access.align - 1)) != 0 ||
        (access.kind != Access::Kind::Read && !allocation.writable)) {
      report(pointer, access);
    }
    return allocation.data + offset;
  }

  /// Pointers keep their allocations while they are in memory.
  void write_pointer(std::byte* to, Pointer pointer);
  [[nodiscard]] Pointer read_pointer(const std::byte* from) const;
  /// Ties a bare address to the allocation that holds it or ends at it.
  [[nodiscard]] Pointer pointer_at(ir::Bits address) const;

  [[nodiscard]] int pointer_bytes() const { return pointer_bytes_; }
  [[nodiscard]] ir::Bits wrap(ir::Bits address) const { return address & address_mask_; }

 private:
  [[nodiscard]] const Allocation& of(Pointer pointer) const {
    return allocations_[pointer.allocation];
  }
  [[nodiscard]] std::int64_t offset_of(Pointer pointer, Access access) const {
    return static_cast<std::int64_t>(pointer.address + access.displacement - of(pointer).address);
  }
  [[noreturn]] void report(Pointer pointer, Access access) const;
  ir::Bits address_for(const Allocation& allocation);

  int pointer_bytes_;
  ir::Bits address_mask_;
  ir::Bits next_narrow_address_;
  std::vector<Allocation> allocations_;
  std::vector<std::vector<std::byte>> owned_;
  std::unordered_map<const std::byte*, Pointer> stored_pointers_;
};

}  // namespace lanefuse::check
