#include "array/scalar_function.hpp"

#include <mutex>
#include <unordered_map>

#include "ir/text.hpp"

namespace lanefuse::graph {

ScalarFunctionRef make_function(ir::Function code) {
  constexpr int library_call_size = 24;
  auto function = std::make_shared<ScalarFunction>();
  function->identity = digest(ir::print(code, {.locations = false}));
  ir::walk(code.body, [&](const ir::Instruction& instruction) {
    const ir::Op op = instruction.op;
    if (has(op, ir::Pure) && op != ir::Op::Const) {
      function->size += has(op, ir::Library) ? library_call_size : 1;
    }
    function->needs_guard |= op == ir::Op::Loop || op == ir::Op::Print || op == ir::Op::Alloc;
  });
  function->code = std::move(code);
  return function;
}

ScalarFunctionRef record_function(std::string_view name, std::span<const DType> parameters,
                                  ScalarBody body) {
  return make_function(lang::record(std::string(name), [&] {
    lang::Exprs arguments;
    for (const DType type : parameters) {
      arguments.push_back(lang::parameter(type, {.name = "x" + std::to_string(arguments.size())}));
    }
    return lang::values_of(body(arguments));
  }));
}

ScalarFunctionRef builtin_function(std::string_view name, std::span<const DType> parameters,
                                   ScalarBody body) {
  struct Table {
    std::recursive_mutex mutex;
    std::unordered_map<std::string, ScalarFunctionRef> functions;
  };
  // Never destroyed, so that arrays still work in other destructors at exit.
  static Table& table = *new Table;

  std::string key(name);
  for (const DType type : parameters) key += static_cast<char>(type);
  const std::scoped_lock lock(table.mutex);
  ScalarFunctionRef& function = table.functions[key];
  if (!function) function = record_function(name, parameters, body);
  return function;
}

}  // namespace lanefuse::graph
