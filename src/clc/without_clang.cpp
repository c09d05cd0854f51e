#include "clc/translate.hpp"
#include "support/fail.hpp"

namespace lanefuse::clc {

Translation translate(const Source& source) {
  fail<CompileError>(
      "{}: error: this build of Lanefuse has no Clang, so it cannot read OpenCL C; turn it into IR "
      "text with `lanefuse compile` on a machine that has",
      source.name);
}

}  // namespace lanefuse::clc
