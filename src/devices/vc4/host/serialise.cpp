#include "devices/vc4/host/serialise.hpp"

#include <lanefuse/error.hpp>

namespace lanefuse::vc4 {

namespace {

template <class T, class Record>
concept Is = std::is_same_v<std::remove_const_t<T>, Record>;

/// Hands every number in `value` to the archive, and the length of every list.
template <class Archive, class T>
void walk(Archive& archive, T& value) {
  const auto all = [&](auto&... members) { (walk(archive, members), ...); };
  if constexpr (std::is_scalar_v<T>) {
    archive.number(value);
  } else if constexpr (Is<T, Compiled>) {
    all(value.binary, value.options.fast_math, value.options.prescheduled,
        value.options.disabled_passes);
  } else if constexpr (Is<T, Binary>) {
    // Naming every member makes a new one fail to compile here.
    auto& [code, origins, files, uniforms, constants, scratch, alignment, local, pointer_bytes,
           rows, takes_rows] = value;
    all(code, origins, files, uniforms, constants, scratch, alignment, local, pointer_bytes, rows,
        takes_rows);
  } else if constexpr (Is<T, Origin>) {
    auto& [file, line, column, is_undefined] = value;
    all(file, line, column, is_undefined);
  } else if constexpr (Is<T, Uniform>) {
    auto& [kind, index] = value;
    all(kind, index);
  } else {
    archive.length(value);
    for (auto& element : value) walk(archive, element);
  }
}

struct Writer {
  template <class T>
  void number(const T& value) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  template <class List>
  void length(const List& list) {
    number(static_cast<std::uint32_t>(list.size()));
  }

  std::string bytes;
};

struct Reader {
  template <class T>
  void number(T& value) {
    require(sizeof value <= rest.size());
    rest.copy(reinterpret_cast<char*>(&value), sizeof value);
    rest.remove_prefix(sizeof value);
  }
  template <class List>
  void length(List& list) {
    std::uint32_t count = 0;
    number(count);
    require(count <= rest.size());
    list.resize(count);
  }
  static void require(bool is_whole) {
    if (!is_whole) throw CompileError("a compiled VideoCore IV kernel is damaged");
  }

  std::string_view rest;
};

}  // namespace

std::string serialise(const Compiled& compiled) {
  Writer writer;
  walk(writer, compiled);
  return std::move(writer.bytes);
}

Compiled deserialise(std::string_view bytes) {
  Compiled compiled;
  Reader reader{bytes};
  walk(reader, compiled);
  Reader::require(reader.rest.empty());
  return compiled;
}

}  // namespace lanefuse::vc4
