#include "support/fail.hpp"

namespace lanefuse {

void bug(std::string_view what, std::source_location where) {
  fail<InternalError>("internal error: {} ({}:{}). This is a bug in Lanefuse; please report it",
                      what, where.file_name(), where.line());
}

}  // namespace lanefuse
