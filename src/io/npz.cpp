// NumPy's .npz files: zip archives with a .npy member for each named array.

#include <lanefuse/io.hpp>

#include "io/formats.hpp"

#if LANEFUSE_HAS_ZLIB

#include <fmt/ranges.h>
#include <lanefuse/eval.hpp>

#include "io/npy.hpp"
#include "io/text_file.hpp"
#include "io/zip_reader.hpp"
#include "io/zip_writer.hpp"

namespace lanefuse {

namespace {

constexpr std::string_view ending = ".npy";

using Index = std::map<std::string, const io::zip::Member*>;

/// Leaves out other files, such as the notes on each one that macOS adds to an archive.
Index arrays_in(const io::zip::Reader& archive) {
  Index index;
  for (const io::zip::Member& member : archive.members()) {
    if (!member.name.ends_with(ending) || member.name.starts_with("__MACOSX/")) continue;
    // As in NumPy, a member that was appended later hides an earlier one of its name.
    const std::string name = member.name.substr(0, member.name.size() - ending.size());
    index[io::as_utf8(name, "CP437")] = &member;  // The zip format's own encoding.
  }
  if (index.empty() && !archive.members().empty()) {
    fail<IoError>("it is a zip archive, but holds no .npy files");
  }
  return index;
}

Index choose(const Index& all, const std::vector<std::string>& names) {
  constexpr std::size_t most_listed = 20;
  Index chosen;
  for (const std::string& name : names) {
    if (const auto found = all.find(name); found != all.end()) {
      chosen.insert(*found);
      continue;
    }
    std::vector<std::string_view> listed;
    for (const auto& entry : all) {
      if (listed.size() < most_listed) listed.push_back(entry.first);
    }
    fail<IoError>("no array is named '{}'; the names are '{}'{}", name, fmt::join(listed, "', '"),
                  all.size() > most_listed ? " and more" : "");
  }
  return names.empty() ? all : chosen;
}

/// Python's zipfile refuses a whole archive for one name that is not UTF-8.
void check_name(const api::Call& call, const std::string& name) {
  constexpr std::size_t longest = UINT16_MAX - ending.size();
  if (name.size() > longest || name.find('\0') != std::string::npos || !io::is_utf8(name)) {
    call.fail<InvalidArgument>(
        "an array's name must be UTF-8 without NUL, of at most {} bytes; "
        "one starts with {:?}",
        longest, name.substr(0, 40));
  }
}

}  // namespace

NamedArrays load_npz(const std::filesystem::path& path, const LoadNpzOptions& options) {
  runtime::Context& context = (options.device ? *options.device : default_device()).context();
  return io::naming_the_file(path, [&] {
    io::zip::Reader archive(path);
    NamedArrays arrays;
    for (const auto& entry : choose(arrays_in(archive), options.names)) {
      try {
        archive.read(*entry.second, [&](std::istream& in) {
          arrays.emplace(entry.first, io::read_npy(in, entry.second->bytes, context));
        });
      } catch (const IoError& error) {
        throw IoError(fmt::format("array '{}': {}", entry.first, error.what()), error.code);
      }
    }
    return arrays;
  });
}

std::vector<std::string> array_names(const std::filesystem::path& path) {
  return io::naming_the_file(path, [&] {
    const io::zip::Reader archive(path);
    std::vector<std::string> names;
    for (const auto& entry : arrays_in(archive)) names.push_back(entry.first);
    return names;
  });
}

void save_npz(const std::filesystem::path& path, const NamedArrays& arrays,
              const SaveNpzOptions& options, Caller caller) {
  const api::Call call{"save_npz", caller};
  std::map<runtime::Context*, std::vector<Array>> by_device;
  for (const auto& [name, array] : arrays) {
    check_name(call, name);
    by_device[&api::unwrap(call, Array(array)).context()].push_back(array);
  }
  for (auto& entry : by_device) eval(Inputs(std::move(entry.second), caller));

  io::zip::Writer archive(path.string());
  for (const auto& entry : arrays) {
    archive.add(entry.first + std::string(ending),
                options.compressed ? io::zip::Method::Deflated : io::zip::Method::Stored,
                [&](io::zip::Writer::Sink sink) {
                  io::write_npy(call, api::unwrap(call, Array(entry.second)), sink);
                });
  }
  archive.commit();
}

}  // namespace lanefuse

#else

namespace lanefuse {

constexpr std::string_view no_zlib =
    "this build of Lanefuse has no .npz support; install zlib (on Debian, zlib1g-dev) and build it "
    "again";

NamedArrays load_npz(const std::filesystem::path& path, const LoadNpzOptions& /*options*/) {
  fail<IoError>("cannot load {}: {}", path.string(), no_zlib);
}

std::vector<std::string> array_names(const std::filesystem::path& path) {
  fail<IoError>("cannot load {}: {}", path.string(), no_zlib);
}

void save_npz(const std::filesystem::path& path, const NamedArrays& /*arrays*/,
              const SaveNpzOptions& /*options*/, Caller /*caller*/) {
  fail<IoError>("cannot write {}: {}", path.string(), no_zlib);
}

}  // namespace lanefuse

#endif
