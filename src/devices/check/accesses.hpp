#pragma once

// The steps that touch memory, with all their checks. Each throws Fault.

#include "devices/check/item.hpp"

namespace lanefuse::check {

void load(const Group& group, const Item& item, const Step& step);
void store(const Group& group, const Item& item, const Step& step);
/// Whether it changed the memory.
bool atomic(const Group& group, const Item& item, const Step& step);

}  // namespace lanefuse::check
