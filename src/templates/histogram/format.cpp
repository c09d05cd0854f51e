#include "templates/histogram/format.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "array/reducers.hpp"
#include "array/widening.hpp"
#include "ir/evaluate.hpp"

namespace lanefuse::templates::histogram {

namespace {

using ir::Combine;

/// A float32 sum of this many equal terms is still within about 1e-5.
constexpr std::int64_t max_float32_updates = 1024;

std::optional<Combine> combine_of(ir::Op op) {
  for (const Combine combine : {Combine::Add, Combine::Mul, Combine::Min, Combine::Max,
                                Combine::And, Combine::Or, Combine::Xor}) {
    if (ir::combining_op(combine) == op) return combine;
  }
  return std::nullopt;
}

std::vector<Combine> separate_operations(const graph::Reducer& reducer) {
  const ir::Function& code = reducer.combine->code;
  const std::vector<ir::Instruction>& body = code.body.body;
  const std::size_t parts = reducer.types.size();
  if (body.back().op != ir::Op::Return || ir::returns_early(code)) return {};
  std::vector<Combine> operations;
  for (std::size_t part = 0; part < parts; ++part) {
    const auto last = std::ranges::find_if(body, [&](const ir::Instruction& instruction) {
      return instruction.results.size() == 1 && instruction.result() == body.back().operands[part];
    });
    const std::vector own = {code.parameters[part].value, code.parameters[parts + part].value};
    if (last == body.end() || !std::ranges::is_permutation(last->operands, own)) return {};
    const std::optional<Combine> combine = combine_of(last->op);
    if (!combine) return {};
    operations.push_back(*combine);
  }
  return operations;
}

bool loses_accuracy(Combine combine, DType type, std::int64_t updates) {
  if (combine != Combine::Add && combine != Combine::Mul) return false;
  return type == float16 ? updates > 1 : type == float32 && updates > max_float32_updates;
}

/// Small types widen to what atomics take, and long float sums to what keeps them accurate.
DType working_type(Combine combine, DType type, std::int64_t updates,
                   const backend::Traits& traits) {
  if (itemsize(type) < 4) type = is_floating(type) ? float32 : int32;
  return traits.has_float64 && loses_accuracy(combine, type, updates) ? float64 : type;
}

graph::ReducerRef separate_reducer(const std::vector<Combine>& operations,
                                   const std::vector<DType>& types) {
  graph::Reducer reducer{.name = "each", .types = types};
  for (std::size_t part = 0; part < types.size(); ++part) {
    const graph::ReducerRef own = graph::simple_reducer(operations[part], types[part]);
    reducer.name += "_" + own->name;
    // Only -0 leaves every float as it is.
    const bool adds_floats = operations[part] == Combine::Add && is_floating(types[part]);
    reducer.neutral.push_back(adds_floats ? ir::float_bits(types[part], -0.0) : own->neutral[0]);
  }
  std::vector<DType> parameters = types;
  parameters.insert(parameters.end(), types.begin(), types.end());
  reducer.combine = reducer.append =
      graph::builtin_function(reducer.name, parameters, [&](std::span<const lang::Expr> x) {
        lang::Exprs results;
        for (std::size_t part = 0; part < types.size(); ++part) {
          results.push_back(
              lang::apply(ir::combining_op(operations[part]), {x[part], x[types.size() + part]}));
        }
        return results;
      });
  return std::make_shared<graph::Reducer>(std::move(reducer));
}

/// In local memory, GPUs have instructions for 32-bit integers alone. Their compilers make up the
/// rest with loops that are slower than ours.
bool has_instruction(Combine combine, DType type, Sharing sharing, const backend::Traits& traits) {
  if (sharing == Sharing::InGroup && (is_floating(type) || itemsize(type) > 4)) return false;
  if (is_floating(type)) return combine == Combine::Add && traits.has_float_atomics;
  return combine != Combine::Mul;
}

bool only_selects(const graph::Reducer& reducer) {
  constexpr std::array picking = {ir::Op::Const, ir::Op::Select, ir::Op::Min, ir::Op::Max,
                                  ir::Op::And,   ir::Op::Or,     ir::Op::Cast};
  bool selects = true;
  ir::walk(reducer.combine->code.body, [&](const ir::Instruction& instruction) {
    selects = selects && (instruction.results.empty() || instruction.result().type.is_bool() ||
                          std::ranges::count(picking, instruction.op) > 0);
  });
  return selects;
}

ir::Type word_of(int bytes) { return bytes <= 4 ? ir::Type(uint32) : ir::Type(uint64, bytes / 8); }

/// `may_pack` is false for the destination, whose parts are arrays of their own.
BinFormat with_fields(BinFormat format, Sharing sharing, bool may_pack,
                      const backend::Traits& traits) {
  const std::vector<DType>& types = format.reducer->types;
  std::vector<int> parts(types.size());
  std::iota(parts.begin(), parts.end(), 0);
  const auto is_word = [&](DType type) {
    return itemsize(type) >= 4 && itemsize(type) <= traits.max_atomic_bytes;
  };
  unsigned bytes = 0;
  for (const DType type : types) bytes += itemsize(type);
  const int packed_bytes = std::max(4, static_cast<int>(std::bit_ceil(bytes)));

  format.selects = only_selects(*format.reducer);
  const auto word_update = [&](int size) {
    return size > 8 || format.selects ? Update::Swap : Update::Exchange;
  };

  const bool is_atomic = sharing != Sharing::None;
  const bool is_separate = !format.separate.empty() || types.size() == 1;
  if (is_atomic && is_separate && std::ranges::all_of(types, is_word)) {
    for (const int part : parts) {
      const DType type = types[part];
      format.fields.push_back(
          !format.separate.empty() && has_instruction(format.separate[part], type, sharing, traits)
              ? Field{type, {part}, Update::Hardware}
              : Field{word_of(itemsize(type)), {part}, word_update(itemsize(type))});
    }
  } else if (is_atomic && may_pack && packed_bytes <= traits.max_atomic_bytes) {
    std::ranges::sort(parts, {}, [&](int part) { return std::pair(-itemsize(types[part]), part); });
    format.fields.push_back({word_of(packed_bytes), parts, word_update(packed_bytes)});
  } else {
    for (const int part : parts)
      format.fields.push_back({types[part], {part}, is_atomic ? Update::Lock : Update::Plain});
  }
  return format;
}

}  // namespace

Update BinFormat::update() const { return std::ranges::max(fields, {}, &Field::update).update; }

bool BinFormat::contends() const { return update() > (selects ? Update::Swap : Update::Hardware); }

int BinFormat::bytes() const {
  int sum = 0;
  for (const Field& field : fields) sum += itemsize(field.word.element) * field.word.lanes;
  return sum;
}

std::string_view BinFormat::description() const {
  static constexpr std::array<std::string_view, 5> words = {
      "no atomics", "hardware atomics", "compare-and-swap", "atomic exchanges", "locks"};
  return words.at(static_cast<std::size_t>(update()));
}

void BinFormat::bind(Bindings& bindings) const {
  bindings.note(*reducer);
  bindings.note(std::ssize(separate));
  bindings.note(std::ssize(fields));
  for (const Field& field : fields) bindings.note(static_cast<int>(field.update));
}

bool needs_wider_bins(const Histogram& histogram, std::int64_t updates) {
  const std::vector<Combine> operations = separate_operations(*histogram.reducer);
  if (operations.empty()) {
    const auto is_short = [&](DType type) { return loses_accuracy(Combine::Add, type, updates); };
    return std::ranges::any_of(histogram.reducer->types, is_short) && rounds(*histogram.reducer);
  }
  for (std::size_t part = 0; part < operations.size(); ++part) {
    if (loses_accuracy(operations[part], histogram.reducer->types[part], updates)) return true;
  }
  return false;
}

BinFormat scratch_format(const Histogram& histogram, std::int64_t updates, Sharing sharing,
                         const backend::Traits& traits) {
  BinFormat format{histogram.reducer, separate_operations(*histogram.reducer)};
  if (format.separate.empty() && needs_wider_bins(histogram, std::max<std::int64_t>(updates, 2))) {
    const DType least = working_type(Combine::Add, float32, updates, traits);
    format.reducer = with_wider_floats(histogram.reducer, least);
    format.separate = separate_operations(*format.reducer);
  }
  if (!format.separate.empty()) {
    std::vector<DType> types = histogram.reducer->types;
    for (std::size_t part = 0; part < types.size(); ++part)
      types[part] = working_type(format.separate[part], types[part], updates, traits);
    const bool counts_little = histogram.binning.counts && histogram.inputs < std::int64_t{1} << 31;
    if (counts_little) types = {int32};
    format.reducer = separate_reducer(format.separate, types);
  }
  return with_fields(std::move(format), sharing, true, traits);
}

BinFormat destination_format(const Histogram& histogram, Sharing sharing,
                             const backend::Traits& traits) {
  BinFormat format{histogram.reducer, separate_operations(*histogram.reducer)};
  if (!format.separate.empty())
    format.reducer = separate_reducer(format.separate, histogram.reducer->types);
  return with_fields(std::move(format), sharing, false, traits);
}

}  // namespace lanefuse::templates::histogram
