#include "runtime/build_id.hpp"

#include <cstring>
#include <span>
#include <string_view>

#include <fmt/core.h>
#include <link.h>
#include <sys/stat.h>

#include "support/hash.hpp"
#include "support/integers.hpp"

namespace lanefuse::runtime {

namespace {

using Segment = ElfW(Phdr);

std::span<const Segment> segments(const dl_phdr_info& object) {
  return {object.dlpi_phdr, object.dlpi_phnum};
}

bool holds_this_code(const dl_phdr_info& object) {
  const auto here = reinterpret_cast<std::uintptr_t>(&holds_this_code) - object.dlpi_addr;
  for (const Segment& segment : segments(object)) {
    if (segment.p_type == PT_LOAD && here - segment.p_vaddr < segment.p_memsz) return true;
  }
  return false;
}

std::string_view linker_build_id(const dl_phdr_info& object) {
  for (const Segment& segment : segments(object)) {
    if (segment.p_type != PT_NOTE) continue;
    const auto* notes = reinterpret_cast<const char*>(object.dlpi_addr + segment.p_vaddr);
    const std::int64_t align = segment.p_align == 8 ? 8 : 4;
    ElfW(Nhdr) note;
    for (std::size_t at = 0; at + sizeof note <= segment.p_memsz;) {
      std::memcpy(&note, notes + at, sizeof note);
      const std::size_t contents = round_up(at + sizeof note + note.n_namesz, align);
      if (note.n_type == NT_GNU_BUILD_ID) return {notes + contents, note.n_descsz};
      at = round_up(contents + note.n_descsz, align);
    }
  }
  return {};
}

/// For a linker that wrote no id.
std::string file_stamp(const dl_phdr_info& object) {
  struct stat file{};
  stat(*object.dlpi_name != '\0' ? object.dlpi_name : "/proc/self/exe", &file);
  return fmt::format("{} {} {}", file.st_size, file.st_mtim.tv_sec, file.st_mtim.tv_nsec);
}

int identify(dl_phdr_info* object, std::size_t /*size*/, void* result) {
  if (!holds_this_code(*object)) return 0;
  const std::string_view id = linker_build_id(*object);
  *static_cast<std::string*>(result) = id.empty() ? file_stamp(*object) : digest(id).hex();
  return 1;
}

}  // namespace

const std::string& build_id() {
  // Never destroyed: a global's destructor may still compile a kernel.
  static const std::string& id = *[] {
    std::string build;
    dl_iterate_phdr(identify, &build);
    return new std::string(LANEFUSE_VERSION " " + build);
  }();
  return id;
}

}  // namespace lanefuse::runtime
