#include "archive.hpp"

#include <fmt/ranges.h>
#include <lanefuse/io.hpp>

#include "messages.hpp"

namespace command {

lf::Array load_member(const std::filesystem::path& path, const std::string& name,
                      const lf::Device& device) {
  if (!name.empty()) return lf::load_npz(path, {.device = device, .names = {name}}).at(name);
  const std::vector<std::string> names = lf::array_names(path);
  if (names.size() != 1) {
    wrong_usage("it holds {} arrays; write {}:NAME with one of: {}", names.size(), path.string(),
                fmt::join(names, ", "));
  }
  return lf::load_npz(path, device).begin()->second;
}

void save_member(const std::filesystem::path& path, const std::filesystem::path& earlier,
                 const std::string& name, const lf::Array& array) {
  // This device is on the host, and has every type.
  lf::NamedArrays arrays =
      exists(earlier) ? lf::load_npz(earlier, lf::device("check")) : lf::NamedArrays();
  arrays.insert_or_assign(name, array);
  lf::save_npz(path, arrays, {}, lf::Caller());
}

}  // namespace command
