#pragma once

// The objects that last as long as a kernel does: constant data and local memory. Each is allocated
// once, at the kernel's start.

#include <map>
#include <optional>
#include <vector>

#include "clc/clang/unit.hpp"
#include "clc/place.hpp"

namespace lanefuse::clc {

class Statics {
 public:
  explicit Statics(Unit& unit) : unit_(unit) {}

  /// A variable in constant or local memory.
  Place variable(const clang::VarDecl& declared);
  /// What an initialiser or a string gives, in constant memory; nothing unless it is all known.
  std::optional<Place> constant(const clang::Expr& initialiser, const std::string& name);

  /// Adds the allocations to the kernel's finished body.
  void install(ir::Region& body);

 private:
  /// Data cannot hold an address, so a pointer in it is a number in a range given to its target.
  struct Target {
    ir::Value start;
    std::uint64_t first_code;
  };
  struct Object {
    Place place;
    std::size_t allocation;
  };
  using Bytes = std::span<std::uint8_t>;

  const Object& allocate(const void* key, ir::Space space, clang::QualType type, std::int64_t align,
                         std::string name);
  bool fill(const Object& object, const clang::Expr& initialiser);
  bool write(Bytes to, const clang::APValue& value, ir::Type type);
  std::optional<std::uint64_t> code_for(const clang::APValue& pointer);
  void decode_pointers(ir::Region& region);

  Unit& unit_;
  std::map<const void*, Object> objects_;
  std::vector<ir::Instruction> allocations_;
  std::vector<Target> targets_;
  std::uint64_t next_code_ = 1;
};

/// Refuses an object that is too large, or too strictly aligned, to allocate.
void check_allocation(const Layout& layout, std::int64_t align, std::string_view name);

}  // namespace lanefuse::clc
