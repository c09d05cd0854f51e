#pragma once

#include <span>
#include <string>

#include "backend/c_writer.hpp"

namespace lanefuse::backend {

/// The statements of `kernel`, which has no variables, as structured C. `parameters` says how the
/// caller's signature spells each parameter; the names v0, v1 and so on are the emitter's.
std::string emit_c_body(const ir::Function& kernel, std::span<const Lanes> parameters,
                        CDialect& dialect);

/// `text` as a C string literal.
std::string c_string(std::string_view text);
/// `name` with an underscore for each character that a C identifier cannot hold.
std::string c_identifier(std::string_view name);

}  // namespace lanefuse::backend
