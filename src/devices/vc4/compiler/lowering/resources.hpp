#pragma once

#include <algorithm>

#include "devices/vc4/binary.hpp"
#include "lang/expr.hpp"

namespace lanefuse::vc4::compiler {

/// What a kernel asks of its launch, gathered while it is lowered.
struct Resources {
  /// Its uniforms describe the function's parameters.
  Binary binary;
  /// As `compile` was given them.
  std::vector<int> overlaps;
  /// A QPU's rows of the VPM: first those for stores, then those for loads.
  int store_rows = 1;
  int load_rows = 0;

  /// A u32 parameter of the function being recorded, which is added if it is new.
  lang::Expr uniform(Uniform::Kind kind, int index = 0) {
    const Uniform wanted = {kind, index};
    const auto found = std::ranges::find(binary.uniforms, wanted);
    if (found != binary.uniforms.end()) {
      return lang::builder().function().parameters[found - binary.uniforms.begin()].value;
    }
    binary.uniforms.push_back(wanted);
    return lang::parameter(uint32, {});
  }
};

}  // namespace lanefuse::vc4::compiler
