#pragma once

namespace lanefuse::test {

/// Replaces GoogleTest's brief output, which repeats every skip, by failures and a tally.
void use_brief_printer();

}  // namespace lanefuse::test
