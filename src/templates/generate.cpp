#include "templates/routine.hpp"
#include "templates/skeletons.hpp"

namespace lanefuse::templates {

ir::Function generate(const Instance& instance) {
  const Structure& structure = instance.schedule.structure;
  ir::Function function = lang::record(std::string(instance.name()), [&] {
    const Frame frame(instance);
    if (instance.routine) {
      instance.routine->record(frame);
      return std::vector<ir::Value>{};
    }
    switch (structure.kind) {
      case Template::Cell: cell(frame); break;
      case Template::Items: reduce_items(frame); break;
      case Template::Rows: reduce_rows(frame); break;
      case Template::Columns: reduce_columns(frame); break;
      case Template::Row: row(frame); break;
    }
    return std::vector<ir::Value>{};
  });
  function.subgroup_size = structure.subgroup_size;
  function.group_size = {structure.group_size, 1, 1};
  function.whole_groups = true;
  return function;
}

}  // namespace lanefuse::templates
