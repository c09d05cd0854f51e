// vloadn and vstoren, and the atomics.

#include "clc/builtins/builtins.hpp"

namespace lanefuse::clc {

using namespace lang;
using ir::Combine;

namespace {

Expr vector_at(ir::Type type, Expr index, Expr first) {
  return builder().ptr_add(first.value(), index.value(), type.lanes * itemsize(type.element));
}

void add_atomics(BuiltinTable& table, const std::string& prefix) {
  for (const auto& [name, combine] : {std::pair{"add", Combine::Add},
                                      {"min", Combine::Min},
                                      {"max", Combine::Max},
                                      {"and", Combine::And},
                                      {"or", Combine::Or},
                                      {"xor", Combine::Xor},
                                      {"xchg", Combine::Exchange}}) {
    table[prefix + name] = [how = combine](const Call& call) {
      return atomic(how, call[0], call[1]);
    };
  }
  const auto counting_by = [](int step) {
    return [step](const Call& call) {
      return atomic(Combine::Add, call[0], constant(call.result, step));
    };
  };
  table[prefix + "inc"] = counting_by(1);
  table[prefix + "dec"] = counting_by(-1);
  table[prefix + "sub"] = [](const Call& call) { return atomic(Combine::Add, call[0], -call[1]); };
  table[prefix + "cmpxchg"] = [](const Call& call) {
    return atomic_cas(call[0], call[1], call[2]);
  };
}

}  // namespace

void add_memory(BuiltinTable& table) {
  for (const std::string lanes : {"2", "3", "4", "8", "16"}) {
    table["vload" + lanes] = [](const Call& call) {
      return load(call.result, vector_at(call.result, call[0], call[1]));
    };
    table["vstore" + lanes] = [](const Call& call) {
      store(vector_at(call[0].type(), call[1], call[2]), call[0]);
      return Expr();
    };
  }
  add_atomics(table, "atomic_");
  add_atomics(table, "atom_");
}

}  // namespace lanefuse::clc
