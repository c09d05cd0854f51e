#include "clc/builtins/builtins.hpp"

namespace lanefuse::clc {

const Builtin* find_builtin(std::string_view name) {
  static const BuiltinTable table = [] {
    BuiltinTable all;
    for (const auto add : {add_conversions, add_geometric, add_integer, add_maths, add_memory,
                           add_relational, add_work_item}) {
      add(all);
    }
    return all;
  }();
  const auto found = table.find(std::string(name));
  return found == table.end() ? nullptr : &found->second;
}

}  // namespace lanefuse::clc
