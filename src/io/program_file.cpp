#include <lanefuse/program.hpp>

#include "clc/limits.hpp"
#include "io/text_file.hpp"
#include "ir/spelling.hpp"
#include "ir/text.hpp"
#include "support/fail.hpp"

namespace lanefuse {

Program Program::load(const std::filesystem::path& path, const ProgramOptions& options) {
  const bool is_named_ir = io::same_but_for_case(path.extension().string(), ".lfir");
  std::string text;
  try {
    text = io::read_text(path, is_named_ir ? ir::max_text_bytes : clc::max_source_bytes);
  } catch (const IoError& error) {
    fail<IoError>("cannot load {}: {}", path.string(), error.what());
  }
  ProgramOptions named = options;
  if (named.name.empty()) named.name = path.string();
  return is_named_ir || text.starts_with(ir::spelling::magic) ? from_ir(text, named)
                                                              : from_opencl(text, named);
}

}  // namespace lanefuse
