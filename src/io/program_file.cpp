#include <lanefuse/program.hpp>

#include "clc/limits.hpp"
#include "io/input_file.hpp"
#include "io/text_file.hpp"
#include "ir/spelling.hpp"
#include "ir/text.hpp"

namespace lanefuse {

Program Program::load(const std::filesystem::path& path, const ProgramOptions& options) {
  const bool is_named_ir = io::same_but_for_case(path.extension().string(), ".lfir");
  const std::string text = io::naming_the_file(path, [&] {
    return io::read_text(path, is_named_ir ? ir::max_text_bytes : clc::max_source_bytes);
  });
  ProgramOptions named = options;
  if (named.name.empty()) named.name = path.string();
  return is_named_ir || text.starts_with(ir::spelling::magic) ? from_ir(text, named)
                                                              : from_opencl(text, named);
}

}  // namespace lanefuse
