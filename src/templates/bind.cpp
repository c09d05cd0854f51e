#include <algorithm>
#include <bit>

#include "support/integers.hpp"
#include "templates/access.hpp"
#include "templates/lead.hpp"
#include "templates/routine.hpp"

namespace lanefuse::templates {

namespace {

/// No key of its type is out of range, so none is tested.
bool names_only_bins(const Step& bin) {
  const bool is_small = bin.type == bool_ || bin.type == uint8 || bin.type == uint16;
  return is_small && ir::highest_bits(bin.type) < static_cast<ir::Bits>(bin.extent);
}

/// Every decision that reaches the generated code passes through `fact` or `argument`, which is
/// what makes the key complete.
class Binder final : Bindings {
 public:
  Binder(Instance& instance, const backend::Traits& traits)
      : instance_(instance),
        kernel_(instance.kernel),
        structure_(instance.schedule.structure),
        traits_(traits) {}

  void run() {
    const Structure& s = structure_;
    facts(s.kind, s.walk, s.simd_cores, s.wide_indices, s.group_team, s.subgroup_size, s.group_size,
          s.width, s.unroll, s.tile, s.stage_width, s.block_capacity, s.long_layers);
    facts(kernel_.in_place, kernel_.rank(), kept_rank(), inner(),
          instance_.schedule.staged_loads.size());
    for (const int step : instance_.schedule.staged_loads) fact(step);
    instance_.access_bytes = fact(traits_.access_bytes);
    if (instance_.routine) {
      instance_.key += instance_.routine->name();
      fact('\0');
      instance_.routine->bind(*this);
      if (kernel_.main.empty()) return;
    }
    instance_.kept = box(0, kept_rank());
    if (kernel_.by_rows) {
      bind_sweeps();
    } else {
      instance_.reduced = box(kept_rank(), kernel_.rank());
      bind_sizes();
    }
    instance_.main = stage(kernel_.main);
    instance_.epilogue = stage(kernel_.epilogue);
    for (const Reduction& reduction : kernel_.reductions) {
      note(*reduction.reducer);
      for (const Ref input : reduction.inputs) facts(input.step, input.result);
    }
  }

 private:
  [[nodiscard]] int kept_rank() const { return instance_.arrangement.kept_rank; }
  [[nodiscard]] int inner() const { return instance_.arrangement.inner; }
  [[nodiscard]] std::int64_t extent(int d) const { return kernel_.dimensions[d].extent; }

  template <class T>
  T fact(T value) {
    instance_.key.append(reinterpret_cast<const char*>(&value), sizeof value);
    return value;
  }

  template <class... T>
  void facts(T... values) {
    (fact(values), ...);
  }

  void function(const graph::ScalarFunction& function) {
    facts(function.identity.high, function.identity.low);
  }

  void note(std::int64_t value) override { fact(value); }

  void note(const graph::Reducer& reducer) override {
    function(*reducer.combine);
    function(*reducer.append);
    fact(reducer.commutative);
    for (const ir::Bits neutral : reducer.neutral) fact(neutral);
  }

  int argument(Argument argument) {
    fact('a');
    instance_.arguments.push_back(argument);
    return static_cast<int>(instance_.arguments.size()) - 1;
  }

  int pointer(int slot, DType type, bool is_written) override {
    facts(type, is_written);
    return argument({.type = type, .slot = slot, .is_pointer = true, .is_written = is_written});
  }

  int scalar(int slot, DType type) override { return argument({.type = fact(type), .slot = slot}); }

  Number variable(std::int64_t value) override {
    const DType type = instance_.index_type();
    return {.parameter = argument({.type = type, .bits = ir::integer_bits(type, value)})};
  }

  Number fixed(std::int64_t value) {
    facts('c', value);
    return {.constant = value};
  }

  /// These three decide how memory is accessed; any other stride is just a number.
  Number stride(std::int64_t value) {
    return std::abs(value) <= 1 ? fixed(value) : variable(value);
  }

  /// Granlund and Montgomery's round-up method, for dividends below 2^31.
  Divisor divisor(std::int64_t value) override {
    Divisor result{.value = variable(value)};
    if (structure_.wide_indices) return result;
    const auto d = static_cast<std::uint64_t>(value);
    const int shift = static_cast<int>(std::bit_width(d - 1));
    result.multiplier = variable(static_cast<std::int64_t>((((1ULL << shift) - d) << 32) / d + 1));
    result.shift = variable(shift);
    return result;
  }

  Divisor divisor_unless(std::int64_t value, std::int64_t trivial) {
    return value == trivial ? Divisor{.value = fixed(value)} : divisor(value);
  }

  Box box(int begin, int end) {
    Box result;
    std::int64_t count = begin < end ? extent(begin) : 1;
    for (int d = begin + 1; d < end; ++d) {
      result.extents.push_back(divisor(extent(d)));
      count *= extent(d);
    }
    result.count = variable(count);
    return result;
  }

  void bind_sizes() {
    const Sizes& sizes = instance_.schedule.sizes;
    BoundSizes& bound = instance_.sizes;
    bound.chunk = variable(sizes.chunk);
    bound.splits = divisor_unless(sizes.splits, 1);
    if (structure_.kind == Template::Rows && structure_.simd_cores) {
      bound.rows_per_group = variable(sizes.rows_per_group);
    } else if (structure_.kind == Template::Rows && !structure_.group_team) {
      // With a known team, an item's accesses differ by constants.
      const int shift = std::countr_zero(static_cast<std::uint64_t>(sizes.team_size));
      bound.team_shift =
          sizes.team_size == structure_.subgroup_size ? fixed(shift) : variable(shift);
    } else if (structure_.kind == Template::Columns) {
      bound.block = variable(sizes.block);
      bound.blocks = divisor(sizes.groups / sizes.splits);
      bound.items_across = divisor(sizes.block / structure_.width);
      bound.depth = variable(sizes.depth);
    }
    if (structure_.walk == Walk::Tiled) {
      bound.tiles = variable(tile_count(kernel_, instance_.arrangement, structure_.tile));
      bound.tiles_along = divisor(ceil_div(extent(inner()), structure_.tile));
      bound.tiles_across = divisor(ceil_div(extent(inner() - 1), structure_.tile));
      bound.extent_across = variable(extent(inner() - 1));
    }
  }

  void bind_sweeps() {
    facts(structure_.team_size, structure_.single_pass, structure_.deals_rows);
    fact(instance_.schedule.staged_outputs.size());
    for (const StagedOutput& output : instance_.schedule.staged_outputs) {
      facts(output.capacity, output.alignment, output.has_gaps, output.stores.size());
      for (const int step : output.stores) fact(step);
    }
    instance_.sizes.chunk = variable(instance_.schedule.sizes.chunk);
    instance_.sizes.extents = {instance_.kept.count};
    for (int d = 1; d < kernel_.rank(); ++d) {
      const Sweep& sweep = structure_.sweeps[d];
      facts(sweep.width, sweep.runs, sweep.whole_runs, sweep.unroll, sweep.blocked, sweep.held);
      instance_.sizes.extents.push_back(variable(extent(d)));
    }
  }

  /// SIMD lanes that take a narrow row each can load whole vectors, if they know its width.
  Projection row_projection(const Form& form, int sweep) {
    const std::int64_t step = form.strides.front();
    const bool is_along_lanes = structure_.team_size == 1 || (structure_.deals_rows && sweep == 0);
    const bool is_short =
        structure_.simd_cores && is_along_lanes && std::abs(step) <= structure_.subgroup_size;
    return {.strides = {is_short ? fixed(step) : stride(step)}};
  }

  Projection sweep_projection(const Form& form) {
    for (int d = 1; d < kernel_.rank(); ++d) {
      if (form.strides[d] != 0) return projection(form, fact(d), d + 1);
    }
    return {};
  }

  Projection projection(const Form& form, int begin, int end) {
    Projection result;
    for (int d = begin + 1; d < end; ++d) {
      result.is_flat = result.is_flat && form.strides[d - 1] == form.strides[d] * extent(d);
    }
    for (int d = fact(result.is_flat) ? std::max(begin, end - 1) : begin; d < end; ++d) {
      result.strides.push_back(stride(form.strides[d]));
    }
    return result;
  }

  /// An output too large to be found in the cache again need not be fetched into it.
  [[nodiscard]] bool should_stream(const Step& step, int along,
                                   const std::vector<bool>& varies) const {
    const int lanes = structure_.subgroup_size;
    if (!kernel_.histograms.empty()) return false;
    const bool is_dense_output = kernel_.by_rows ? along > 0 && structure_.sweeps[along].runs <= 1
                                                 : structure_.kind == Template::Cell;
    return structure_.simd_cores && is_dense_output && !kernel_.in_place &&
           step.kind == Step::Kind::Store && itemsize(step.type) >= 4 &&
           kernel_.footprint(kernel_.main, step) > traits_.last_level_cache_bytes &&
           (kernel_.rank() == 1 || extent(along) % lanes == 0) &&
           is_aligned_run(step, along, lanes, lanes * itemsize(step.type), varies);
  }

  void bind_form(const Step& step, int along, BoundStep& bound) {
    const Form& form = step.form;
    if (step.has_pointer()) {
      bound.parameter =
          argument({.type = step.type,
                    .slot = step.source,
                    .is_pointer = true,
                    .is_written = step.kind == Step::Kind::Store,
                    .bits = static_cast<ir::Bits>(form.offset * itemsize(step.type))});
    } else {
      bound.offset = step.kind == Step::Kind::Bin ? fixed(form.offset) : variable(form.offset);
    }
    bound.kept = kernel_.by_rows ? row_projection(form, along) : projection(form, 0, kept_rank());
    bound.reduced =
        kernel_.by_rows ? sweep_projection(form) : projection(form, kept_rank(), kernel_.rank());
    fact(form.terms.size());
    for (const Form::Term& term : form.terms) {
      fact(term.step);
      bound.factors.push_back(stride(term.factor));
    }
  }

  /// The leftmost store of a staged output says where all go; each other needs only its column.
  [[nodiscard]] std::int64_t staged_column(int at) const {
    const int output = staged_output_of(instance_.schedule.staged_outputs, at);
    if (output < 0) return 0;
    const int leftmost = instance_.schedule.staged_outputs[output].stores.front();
    return kernel_.main[at].form.offset - kernel_.main[leftmost].form.offset;
  }

  BoundStep bind_step(const Step& step, int along, std::int64_t column) {
    BoundStep bound;
    facts(step.kind, step.type, step.guard, step.operands.size());
    for (const Ref operand : step.operands) facts(operand.step, operand.result);
    if (column > 0) {
      fact(along);
      bound.offset = variable(column);
    } else if (step.has_form()) {
      bind_form(step, along, bound);
    }
    switch (step.kind) {
      case Step::Kind::Scalar:
        bound.parameter = argument({.type = step.type, .slot = step.source});
        break;
      case Step::Kind::Digit:
        bound.divisor = divisor_unless(step.divisor, 1);
        bound.extent = divisor_unless(step.extent, 0);
        break;
      case Step::Kind::Within:
      case Step::Kind::Coordinate: bound.extent.value = variable(step.extent); break;
      case Step::Kind::Bin:
        fact(step.source);
        bound.divisor.value = stride(step.divisor);
        bound.extent.value = names_only_bins(step) ? fixed(0) : variable(step.extent);
        break;
      case Step::Kind::Call: function(*step.function); break;
      case Step::Kind::Total: fact(step.source); break;
      case Step::Kind::Accumulate: fact(step.source); [[fallthrough]];
      case Step::Kind::Fold:
      case Step::Kind::Scan:
        facts(step.dimension, step.contracts);
        note(*step.reducer);
        break;
      default: break;
    }
    return bound;
  }

  std::vector<BoundStep> stage(const Stage& steps) {
    const bool is_main = &steps == &kernel_.main;
    std::vector<std::vector<bool>> varies_by_dimension(kernel_.rank());
    std::vector<int> sweeps;
    std::vector<BoundStep> stage;
    stage.reserve(fact(steps.size()));
    for (const Step& step : steps) {
      const int along = kernel_.by_rows ? sweeps.emplace_back(sweep_of(step, sweeps)) : inner();
      const int width = !is_main          ? 1
                        : kernel_.by_rows ? structure_.sweeps[along].width
                                          : structure_.width;
      std::vector<bool>& varies = varies_by_dimension[along];
      if (varies.empty()) varies = varies_along(steps, along);
      const int at = static_cast<int>(stage.size());
      BoundStep bound = bind_step(step, along, is_main ? staged_column(at) : 0);
      bound.varies = fact(width > 1 && varies[at]);
      bound.is_run = fact(bound.varies && step.is_access() &&
                          is_aligned_run(step, along, width, traits_.access_bytes, varies));
      bound.streaming = fact(is_main && should_stream(step, along, varies));
      const bool may_lead = is_main && !bound.streaming;
      bound.lead = stride(may_lead ? lead_of(instance_, at, along, traits_) : 0);
      stage.push_back(std::move(bound));
    }
    return stage;
  }

  Instance& instance_;
  const FusedKernel& kernel_;
  const Structure& structure_;
  const backend::Traits& traits_;
};

}  // namespace

void bind(Instance& instance, const backend::Traits& traits) { Binder(instance, traits).run(); }

}  // namespace lanefuse::templates
