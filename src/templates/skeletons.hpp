#pragma once

// One function for each Template; each records the body of a kernel.

#include "templates/frame.hpp"

namespace lanefuse::templates {

void cell(const Frame& frame);
void reduce_items(const Frame& frame);
void reduce_rows(const Frame& frame);
void reduce_columns(const Frame& frame);
void row(const Frame& frame);

}  // namespace lanefuse::templates
