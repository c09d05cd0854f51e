#include "templates/matmul_tile.hpp"

#include "templates/frame.hpp"

namespace lanefuse::templates {

using Unit = MatmulStructure::Unit;

namespace {

Expr buffer(std::string name, DType type, bool read_only) {
  return lang::parameter(ir::Type::pointer(ir::Space::Global), {.name = std::move(name),
                                                                .kind = ir::Parameter::Kind::Buffer,
                                                                .pointee = type,
                                                                .read_only = read_only,
                                                                .no_alias = true});
}

/// The place of `item` among `count` items that lie in lines of `width`: its line, then along it.
std::pair<Expr, Expr> place(Expr item, int count, int width) {
  if (width == count) return {lang::constant(item.type(), 0), item};
  return {item / width, item % width};
}

}  // namespace

MatmulTile::MatmulTile(const MatmulStructure& structure) : structure_(structure) {
  const Expr left = buffer("left", structure.type, true);
  const Expr right = buffer("right", structure.type, true);
  result_ = buffer("result", structure.result_type, false);
  depth_ = number("depth");
  left_ = declare("left", structure.left, left);
  const Expr left_batch = number("left_batch");
  right_ = declare("right", structure.right, right);
  const Expr right_batch = number("right_batch");
  const Expr result_batch = number("result_batch");
  columns_ = right_.remaining;

  const auto [down, across] = structure.tile;
  const Expr tiles_down = (left_.remaining + (down - 1)) / down;
  const Expr tiles_across = (columns_ + (across - 1)) / across;
  const Expr group = lang::query(ir::Op::GroupId, structure.index_type());
  const Expr column = group % tiles_across * across;
  const Expr row = group / tiles_across % tiles_down * down;
  const Expr batch = group / tiles_across / tiles_down;
  const auto move_to = [&](Operand& operand, Expr first, Expr batch_stride) {
    operand.pointer = advance(operand.pointer, batch * batch_stride + first * operand.outer_stride,
                              structure.type);
    operand.remaining = operand.remaining - first;
  };
  move_to(left_, row, left_batch);
  move_to(right_, column, right_batch);
  result_ = advance(result_, batch * result_batch + row * columns_ + column, structure.result_type);

  item_ = structure.simd_cores ? cast(structure.index_type(), lang::query(ir::Op::LaneId, int32))
                               : lang::query(ir::Op::LocalId, structure.index_type());
  std::tie(item_row_, item_column_) = place(item_, structure.group_size(), structure.items.across);
}

Expr MatmulTile::number(std::string name) const {
  return lang::parameter(structure_.index_type(), {.name = std::move(name)});
}

MatmulTile::Operand MatmulTile::declare(const std::string& name, Unit unit, Expr pointer) const {
  Operand operand{unit, pointer, number(name + "_extent"), number(name + "_outer"),
                  number(name + "_depth")};
  if (unit == Unit::Outer) operand.outer_stride = index(1);
  if (unit == Unit::Depth) operand.depth_stride = index(1);
  return operand;
}

Expr MatmulTile::index(std::int64_t value) const {
  return lang::constant(structure_.index_type(), value);
}

Expr MatmulTile::allocate(int count, std::string name) const {
  return lang::allocate(ir::Space::Local, structure_.total_type(), count, std::move(name));
}

void MatmulTile::stage(const Operand& from, Span outer, Span depth, const Panel& to,
                       int width) const {
  const DType type = structure_.total_type();
  const auto copy = [&](Expr i, Expr k) {
    const Expr source_i = plus(outer.first, i);
    const Expr source_k = plus(depth.first, k);
    const Exprs value = lang::if_value(
        (source_i < from.remaining) & (source_k < depth_),
        [&] {
          const Expr line =
              advance(from.pointer, times(source_i, from.outer_stride), structure_.type);
          const Expr element = advance(line, times(source_k, from.depth_stride), structure_.type);
          return Exprs{cast(type, load(structure_.type, element))};
        },
        {lang::constant(type, 0)});
    store(advance(to.pointer, plus(times(i, to.outer_stride), times(k, to.depth_stride)), type),
          value.front());
  };
  const bool along_depth = from.unit == Unit::Depth;
  const int items = structure_.group_size();
  const std::pair<Expr, Expr> own = place(item_, items, width);
  lang::for_(index(0), along_depth ? outer.count : depth.count, items / width, [&](Expr lines) {
    lang::for_(index(0), along_depth ? depth.count : outer.count, width, [&](Expr run) {
      const Expr line = plus(lines, own.first);
      const Expr along = plus(run, own.second);
      along_depth ? copy(line, along) : copy(along, line);
    });
  });
}

MatmulTile::Block MatmulTile::zeros() const {
  Block block;
  for (int n = 0; n < structure_.block.down * structure_.block.across; ++n) {
    block.emplace_back(lang::constant(structure_.total_type(), 0));
  }
  return block;
}

void MatmulTile::accumulate(const Block& block, const Panel& left, const Panel& right,
                            Expr first_row, Expr k) const {
  const DType type = structure_.total_type();
  const auto read = [&](const Panel& panel, Expr first, int distance) {
    const Expr own = advance(panel.pointer, times(first, panel.outer_stride), type);
    const Expr at_depth = advance(own, times(k, panel.depth_stride), type);
    return load(type, advance(at_depth, index(distance * panel.outer_stride), type));
  };
  Exprs columns(structure_.block.across);
  for (int j = 0; j < structure_.block.across; ++j) {
    columns[j] = read(right, item_column_, j * structure_.items.across);
  }
  auto total = block.begin();
  for (int i = 0; i < structure_.block.down; ++i) {
    const Expr row = read(left, plus(first_row, item_row_), i * structure_.items.down);
    for (const Expr column : columns) {
      total->set(structure_.uses_fma ? fma(row, column, total->get())
                                     : row * column + total->get());
      ++total;
    }
  }
}

void MatmulTile::write(const Exprs& totals, Expr first_row, Expr first_column) const {
  const DType type = structure_.result_type;
  auto total = totals.begin();
  for (int i = 0; i < structure_.block.down; ++i) {
    const Expr row = plus(plus(first_row, i * structure_.items.down), item_row_);
    for (int j = 0; j < structure_.block.across; ++j, ++total) {
      const Expr column = plus(plus(first_column, j * structure_.items.across), item_column_);
      lang::if_((row < left_.remaining) & (column < right_.remaining), [&] {
        store(advance(result_, plus(times(row, columns_), column), type), cast(type, *total));
      });
    }
  }
}

}  // namespace lanefuse::templates
