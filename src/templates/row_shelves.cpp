#include "templates/row_shelves.hpp"

#include <algorithm>

namespace lanefuse::templates {

RowShelves::RowShelves(const Frame& frame, const RowSteps& steps, Expr team)
    : frame_(frame), steps_(steps), team_(team) {
  const Structure& structure = frame.structure();
  for (int shelf = 0; shelf < std::ssize(steps.shelves); ++shelf) {
    const std::int64_t count = std::int64_t{structure.rows_in_flight()} * sweep(shelf).held;
    memory_.push_back(lang::allocate(ir::Space::Local, steps.shelves[shelf].type, count, "row"));
  }
}

const Sweep& RowShelves::sweep(int shelf) const {
  return frame_.structure().sweeps[steps_.shelves[shelf].dimension];
}

Expr RowShelves::address(int shelf, int row, Expr position) const {
  const Expr line = plus(times(team_, frame_.structure().unroll), row);
  return advance(memory_[shelf], plus(times(line, sweep(shelf).held), position),
                 steps_.shelves[shelf].type);
}

int RowShelves::alignment(int shelf) const {
  return std::min(frame_.instance().access_bytes,
                  sweep(shelf).width * itemsize(steps_.shelves[shelf].type));
}

void RowShelves::recall(const Pass& pass, int row, Expr position, PointEvaluator& values) const {
  const int width = frame_.structure().sweeps[pass.dimension].width;
  for (const int at : pass.recalled) {
    std::vector<Exprs> elements(width);
    for (const int shelf : steps_.shelves_of.at(at)) {
      const Expr run = load(ir::Type(steps_.shelves[shelf].type, width),
                            address(shelf, row, position), alignment(shelf));
      for (int element = 0; element < width; ++element)
        elements[element].push_back(extract(run, element));
    }
    values.supply_tuples(at, std::move(elements));
  }
}

void RowShelves::save(const Pass& pass, int row, Expr position,
                      const PointEvaluator& values) const {
  Exprs run(frame_.structure().sweeps[pass.dimension].width);
  for (const int at : pass.saved) {
    int result = 0;
    for (const int shelf : steps_.shelves_of.at(at)) {
      for (int element = 0; element < std::ssize(run); ++element)
        run[element] = values.value({at, result}, element);
      store(address(shelf, row, position), pack(run), alignment(shelf));
      ++result;
    }
  }
}

}  // namespace lanefuse::templates
