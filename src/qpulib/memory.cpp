#include "qpulib/memory.hpp"

namespace lanefuse::detail::qpu {

using lang::Expr;

namespace {

const ir::Type global_pointer = ir::Type::pointer(ir::Space::Global);

Expr load_if(Expr condition, DType type, Expr pointer) {
  return lang::builder().emit(ir::Op::Load, type, {pointer.value(), condition.value()},
                              {.align = 4});
}

}  // namespace

DType dtype_of(Type type) {
  return type == Type::Bool       ? bool_
         : type == Type::Float    ? float32
         : type == Type::Unsigned ? uint32
                                  : int32;
}

Expr buffer_parameter(std::string name, bool read_only, ir::Parameter::Kind kind) {
  return lang::parameter(
      global_pointer,
      {.name = std::move(name), .kind = kind, .pointee = int32, .read_only = read_only});
}

Memory::Memory(const Source& source, const Survey& survey, bool tracks_undefined)
    : tracks_undefined_(tracks_undefined) {
  const Facts& written = survey.written();
  for (std::uint32_t k = 0; k < source.parameters.size(); ++k) {
    const std::string name = fmt::format("arg{}", k);
    if (is_address(source.parameters[k])) {
      arguments_.push_back({buffer_parameter(name, !written.parameters.contains(k)),
                            lang::parameter(int32, {.name = name + "_length"})});
    } else {
      arguments_.push_back({lang::parameter(dtype_of(source.parameters[k]), {.name = name})});
    }
  }
  if (!survey.listed()) return;
  bool is_written = written.is_loaded;
  for (const std::uint32_t k : survey.listed()->parameters) {
    is_written |= written.parameters.contains(k);
  }
  list_ = {buffer_parameter("arrays", !is_written, ir::Parameter::Kind::Table),
           buffer_parameter("lengths", true)};
}

Words Memory::argument(std::uint32_t parameter) const {
  const Array& given = arguments_[parameter];
  if (!given.length.exists()) return {given.first};
  return {lang::constant(int32, 0), lang::constant(int32, parameter + 1)};
}

Expr Memory::undefined(DType type, std::string origin) const {
  if (!tracks_undefined_) return lang::constant(type, 0);
  return lang::builder().emit(ir::Op::Const, type, {},
                              {.flags = ir::Undefined, .text = std::move(origin)});
}

Memory::Array Memory::find(const Facts& facts, Expr number) const {
  if (const std::optional<std::uint32_t> sole = facts.sole_parameter()) return arguments_[*sole];
  const Expr entry = lang::builder().ptr_add(list_.first.value(), number.value(), sizeof(void*));
  return {lang::load(global_pointer, entry),
          lang::load(int32, lang::advance(list_.length, number, int32))};
}

Words Memory::load(Type type, const Facts& facts, Words address, std::string_view reader) {
  is_ordered_ = false;
  const Array array = find(facts, address.array);
  const Expr is_inside = cast(uint32, address.value) < cast(uint32, array.length);
  const Expr at = advance(array.first, address.value, int32);
  const Expr value = load_if(is_inside, dtype_of(type), at);
  if (!is_address(type)) {
    const std::string origin = fmt::format("a lane of this {} that is outside its array", reader);
    return {select(is_inside, value, undefined(value.dtype(), origin))};
  }
  const Expr number = load_if(is_inside, int32, advance(at, array.length, int32));
  const std::string origin = fmt::format("a lane of this {} that finds no valid pointer", reader);
  return {value, select(number != 0, number, undefined(int32, origin))};
}

void Memory::store(const Facts& facts, Words address, Expr value) {
  // A lane may touch what another lane stores, and only on some devices do they run in step.
  if (!is_ordered_) lang::barrier();
  lang::store(advance(find(facts, address.array).first, address.value, int32), value);
  lang::barrier();
  is_ordered_ = true;
}

}  // namespace lanefuse::detail::qpu
