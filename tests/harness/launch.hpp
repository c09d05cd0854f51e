#pragma once

// For tests that write IR directly, to reach what the public kernel language does not.

#include <string>
#include <vector>

#include "api/buffer.hpp"
#include "lang/expr.hpp"

namespace lanefuse::test {

inline lang::Expr buffer_parameter(std::string name) {
  return lang::parameter(ir::Type::pointer(ir::Space::Global),
                         {.name = std::move(name), .kind = ir::Parameter::Kind::Buffer});
}

/// One that items may skip by returning, which `lang::barrier` promises that none does.
inline void plain_barrier() { lang::builder().emit_effect(ir::Op::Barrier, {}); }

inline ir::Function record_kernel(FunctionRef<void()> body) {
  return lang::record("test", [&] {
    body();
    return std::vector<ir::Value>{};
  });
}

template <class T>
backend::Argument argument_for(const Buffer<T>& buffer) {
  return {.range = range_of(buffer.handle())};
}

inline void launch_ir(const Device& device, const ir::Function& kernel, std::int64_t items,
                      std::int64_t group_size, const std::vector<backend::Argument>& arguments) {
  runtime::Context& context = device.context();
  context.launch(kernel.name, *context.executable(kernel, {}),
                 {.global = {items, 1, 1}, .local = {group_size, 1, 1}}, arguments);
}

}  // namespace lanefuse::test
