#include <algorithm>

#include "support/integers.hpp"
#include "templates/matmul_tile.hpp"

namespace lanefuse::templates {

using lang::Expr;
using lang::Exprs;
using lang::for_;
using Block = MatmulTile::Block;
using Panel = MatmulTile::Panel;
using Unit = MatmulStructure::Unit;

void multiply_in_panels(const MatmulTile& tile) {
  const MatmulStructure& s = tile.structure();
  const DType type = s.total_type();
  const int lanes = s.items.across;
  const int width = lanes * s.block.across;
  const int block_size = s.block.down * s.block.across;
  const Expr zero = tile.index(0);

  // The left operand is read one number at a time, so it keeps the order that is cheapest to copy.
  // It is copied in whole vectors, which its lines must have room for.
  const int height = static_cast<int>(round_up(s.tile.down, lanes));
  const Expr left_memory = tile.allocate(height * s.step, "left");
  const Panel left =
      s.left == Unit::Depth ? Panel{left_memory, s.step, 1} : Panel{left_memory, 1, height};
  const Panel right{tile.allocate(s.step * width, "right"), 1, width};
  const Expr totals = tile.allocate(s.tile.down * s.tile.across, "totals");
  const Expr rows =
      (min(tile.left().remaining, s.tile.down) + (s.block.down - 1)) / s.block.down * s.block.down;
  const Expr columns = min(tile.right().remaining, s.tile.across);

  const auto add_run = [&](const Block& block, Expr row, Expr column, Expr begin, Expr run) {
    const Expr first = advance(totals, column * s.tile.down + row * width, type);
    const auto home = [&](int n) {
      return advance(advance(first, tile.item(), type), tile.index(n * lanes), type);
    };
    lang::if_(begin > 0, [&] {
      for (int n = 0; n < block_size; ++n) block[n].set(block[n].get() + load(type, home(n)));
    });
    Exprs sums(block_size);
    std::ranges::transform(block, sums.begin(), &lang::Var::get);
    lang::if_(
        begin + run == tile.depth(), [&] { tile.write(sums, row, column); },
        [&] {
          for (int n = 0; n < block_size; ++n) store(home(n), sums[n]);
        });
  };

  for_(zero, tile.depth(), s.step, [&](Expr begin) {
    const Expr run = min(tile.depth() - begin, s.step);
    tile.stage(tile.left(), {zero, rows}, {begin, run}, left, lanes);
    for_(zero, columns, width, [&](Expr column) {
      tile.stage(tile.right(), {column, tile.index(width)}, {begin, run}, right, lanes);
      lang::barrier();
      for_(zero, rows, s.block.down, [&](Expr row) {
        const Block block = tile.zeros();
        for_(zero, run, 1, [&](Expr k) { tile.accumulate(block, left, right, row, k); });
        add_run(block, row, column, begin, run);
      });
      lang::barrier();
    });
  });
}

void multiply_in_steps(const MatmulTile& tile) {
  const MatmulStructure& s = tile.structure();
  const Expr zero = tile.index(0);
  const auto panel = [&](int extent, std::string name) {
    const int pitch = extent + bank_padding;
    return Panel{tile.allocate(s.step * pitch, std::move(name)), 1, pitch};
  };
  const Panel left = panel(s.tile.down, "left");
  const Panel right = panel(s.tile.across, "right");
  const auto stage = [&](const MatmulTile::Operand& from, int extent, Expr begin, const Panel& to) {
    const int width = std::min(s.group_size(), from.unit == Unit::Depth ? s.step : extent);
    tile.stage(from, {zero, tile.index(extent)}, {begin, tile.index(s.step)}, to, width);
  };

  const Block totals = tile.zeros();
  for_(zero, tile.depth(), longest_run, [&](Expr run) {
    const Block block = tile.zeros();
    for_(run, min(run + longest_run, tile.depth()), s.step, [&](Expr begin) {
      stage(tile.left(), s.tile.down, begin, left);
      stage(tile.right(), s.tile.across, begin, right);
      lang::barrier();
      for (int k = 0; k < s.step; ++k) tile.accumulate(block, left, right, zero, tile.index(k));
      lang::barrier();
    });
    for (std::size_t n = 0; n < block.size(); ++n) totals[n].set(totals[n].get() + block[n].get());
  });
  Exprs sums(totals.size());
  std::ranges::transform(totals, sums.begin(), &lang::Var::get);
  tile.write(sums, zero, zero);
}

}  // namespace lanefuse::templates
