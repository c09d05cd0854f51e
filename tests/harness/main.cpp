#include <cstdlib>

#include <gtest/gtest.h>

#include "harness/brief_printer.hpp"
#include "harness/scratch.hpp"
#include "passes/pipeline.hpp"

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  if (GTEST_FLAG_GET(brief)) lanefuse::test::use_brief_printer();
  // A cache left by another build must not hide a fault in the compiler.
  const lanefuse::test::ScratchDirectory cache;
  setenv("LANEFUSE_CACHE_DIR", cache.path().c_str(), 1);
  lanefuse::passes::verify_after_each_pass(true);
  return RUN_ALL_TESTS();
}
