#pragma once

// When each virtual register holds a value that is still needed.

#include <vector>

#include "devices/vc4/compiler/machine/code.hpp"

namespace lanefuse::vc4::compiler {

/// Operation number n of the whole code reads at time 2n and writes at 2n + 1.
struct Span {
  int begin = 0;
  int end = 0;
};

struct Life {
  /// In order, and apart.
  std::vector<Span> spans;
  /// Its reads and writes, weighted by the loops around them.
  double weight = 0;

  [[nodiscard]] int length() const;
  [[nodiscard]] bool overlaps(const Life& other) const;
  void absorb(const Life& other);
};

/// How often a block is taken to run.
double frequency(const Block& block);

std::vector<Life> find_lives(const Code& code);

}  // namespace lanefuse::vc4::compiler
