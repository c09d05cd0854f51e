// A tile's rows lie across the inner dimension and its columns along it. Transposed operands are
// read a column at a time, which is their order in memory, and are handed out a row at a time.

#include <algorithm>

#include "lang/flow.hpp"
#include "templates/walk.hpp"

namespace lanefuse::templates {

namespace {

class TileWalker {
 public:
  TileWalker(const Frame& frame, const WalkOptions& options, Visit visit)
      : frame_(frame),
        structure_(frame.structure()),
        box_(options.reduced ? frame.instance().reduced : frame.instance().kept),
        options_(options),
        visit_(visit),
        // Padding spreads a row over the banks of a GPU, or the cache sets of a CPU.
        pitch_(structure_.tile + (structure_.simd_cores ? 4 : 1)) {
    for (const int step : frame.instance().schedule.staged_loads) {
      const DType type = frame.instance().kernel.main[step].type;
      stages_.push_back(
          {step, type, lang::allocate(ir::Space::Local, type, structure_.tile * pitch_, "tile")});
    }
  }

  void visit_tile(Expr number) {
    const int tile = structure_.tile;
    const auto [line, along] = frame_.divide(number, frame_.sizes().tiles_along);
    const auto [plane, across] = frame_.divide(line, frame_.sizes().tiles_across);
    const Expr rows = frame_[frame_.sizes().extent_across];
    const Expr first_row = times(across, tile);
    const Expr first_column = times(along, tile);
    corner_ = frame_.place(
        box_, plus(times(plus(times(plane, rows), first_row), line_length()), first_column));
    rows_left_ = minus(rows, first_row);
    columns_left_ = minus(line_length(), first_column);
    if (options_.always_masked) {
      transpose(true, options_.unroll);
    } else {
      lang::if_((rows_left_ >= tile) & (columns_left_ >= tile),
                [&] { transpose(false, options_.unroll); }, [&] { transpose(true, 1); });
    }
  }

 private:
  struct Staged {
    int step;
    DType type;
    Expr memory;
  };

  [[nodiscard]] Expr line_length() const { return frame_[box_.extents.back().value]; }

  [[nodiscard]] Point point_at(Expr row, Expr column, bool masked) const {
    Point point = options_.base;
    Place place = corner_.shifted(column);
    place.flat = plus(place.flat, times(row, line_length()));
    Expr& coordinate = place.coordinates[place.coordinates.size() - 2];
    coordinate = plus(coordinate, row);
    (options_.reduced ? point.reduced : point.kept) = std::move(place);
    if (masked) point.valid = both(point.valid, (row < rows_left_) & (column < columns_left_));
    return point;
  }

  [[nodiscard]] Expr cell(const Staged& stage, Expr row, Expr column) const {
    return advance(stage.memory, plus(times(column, pitch_), row), stage.type);
  }

  /// How much of a tile's side to pass over. A core pays even for an access that is all masked,
  /// and dearly if it points at no memory.
  [[nodiscard]] Expr side(Expr left, bool masked) const {
    const Expr whole = frame_.index(structure_.tile);
    if (!masked || !structure_.simd_cores) return whole;
    return min(whole, plus(left, structure_.group_size - 1) & -structure_.group_size);
  }

  /// Shares out `count` lines of `length` in runs of `width`. `body` gets up to `unroll` lines, and
  /// where in them this item's run starts.
  void sweep(Expr count, Expr length, int width, int unroll,
             FunctionRef<void(const Exprs&, Expr)> body) const {
    const int tile = structure_.tile;
    const int items_per_line = std::min(structure_.group_size, tile / width);
    const int lines_at_once = structure_.group_size / items_per_line;
    unroll = std::min(unroll, tile / lines_at_once);
    const Expr rank = frame_.query(ir::Op::LocalId);
    const Expr own_line = lines_at_once == 1 ? frame_.index(0) : rank / items_per_line;
    const Expr own_start = times(lines_at_once == 1 ? rank : rank & (items_per_line - 1), width);
    lang::for_(frame_.index(0), count, lines_at_once * unroll, [&](Expr first_line) {
      Exprs lines;
      for (int k = 0; k < unroll; ++k) {
        lines.push_back(plus(plus(first_line, own_line), k * lines_at_once));
      }
      lang::for_(frame_.index(0), length, items_per_line * width,
                 [&](Expr start) { body(lines, plus(start, own_start)); });
    });
  }

  void fill(const Staged& stage, bool masked) const {
    const int width = structure_.stage_width;
    const int loads_in_flight = width == 1 && !structure_.simd_cores ? 8 : 4;
    sweep(side(columns_left_, masked), side(rows_left_, masked), width, loads_in_flight,
          [&](const Exprs& columns, Expr row) {
            std::vector<Exprs> runs;
            for (const Expr column : columns) {
              const Point point = point_at(row, column, masked);
              prefetch_step(frame_, stage.step, point);
              runs.push_back(load_run(frame_, stage.step, point, width));
            }
            for (std::size_t k = 0; k < columns.size(); ++k) {
              for (int element = 0; element < width; ++element) {
                store(cell(stage, plus(row, element), columns[k]), runs[k][element]);
              }
            }
          });
  }

  void hand_out(const Staged& stage, const Exprs& rows, Expr column, Batch& batch) const {
    const int count = static_cast<int>(rows.size());
    if (structure_.simd_cores) {
      // The rows are neighbours: one short load a lane and a few shuffles beat a gather a row.
      const Expr run = load(ir::Type(stage.type, count), cell(stage, rows.front(), column));
      for (int k = 0; k < count; ++k) batch.points[k].staged.push_back({extract(run, k)});
      return;
    }
    for (int k = 0; k < count; ++k) {
      Exprs& elements = batch.points[k].staged.emplace_back();
      for (int element = 0; element < batch.width; ++element) {
        elements.push_back(load(stage.type, cell(stage, rows[k], plus(column, element))));
      }
    }
  }

  void transpose(bool masked, int unroll) const {
    for (const Staged& stage : stages_) fill(stage, masked);
    lang::barrier();
    sweep(side(rows_left_, masked), side(columns_left_, masked), options_.width, unroll,
          [&](const Exprs& rows, Expr column) {
            Batch batch{.width = options_.width};
            for (const Expr row : rows) batch.points.push_back(point_at(row, column, masked));
            for (const Staged& stage : stages_) hand_out(stage, rows, column, batch);
            visit_(batch);
          });
  }

  const Frame& frame_;
  const Structure& structure_;
  const Box& box_;
  const WalkOptions& options_;
  Visit visit_;
  int pitch_;
  std::vector<Staged> stages_;
  Place corner_;
  Expr rows_left_;
  Expr columns_left_;
};

}  // namespace

void walk_tiles(const Frame& frame, const Range& tiles, const WalkOptions& options, Visit visit) {
  TileWalker walker(frame, options, visit);
  if (options.single_pass) {
    walker.visit_tile(tiles.begin);
    return;
  }
  lang::for_(tiles.begin, tiles.end, 1, [&](Expr number) {
    // The previous tile must have been handed out before it is overwritten.
    lang::if_(number > tiles.begin, [] { lang::barrier(); });
    walker.visit_tile(number);
  });
}

}  // namespace lanefuse::templates
