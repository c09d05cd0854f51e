#include "devices/vc4/sim/transfer.hpp"

#include "devices/vc4/sim/chip.hpp"
#include "devices/vc4/sim/fault.hpp"

namespace lanefuse::vc4::sim {

namespace {

Word basic_word(const DmaSetup& setup) {
  if (!setup.basic) fault("a DMA transfer starts before it is set up");
  return *setup.basic;
}

Word spacing_word(const DmaSetup& setup, int rows) {
  if (rows > 1 && !setup.spacing)
    fault("a DMA transfer of {} rows starts before their spacing is set up", rows);
  return setup.spacing.value_or(0);
}

void set_width(Transfer& transfer, int width, int elements) {
  if (width == 1) fault("DMA width 1 is reserved");
  transfer.element_bytes = width == 0 ? 4 : width < 4 ? 2 : 1;
  transfer.skipped_bytes = width * transfer.element_bytes % word_bytes;
  transfer.row_bytes = elements * transfer.element_bytes;
}

}  // namespace

bool Transfer::touches(Word first, Word count) const {
  const std::int64_t start = std::int64_t{first} - address;
  if (start + count <= 0 || start >= std::int64_t{pitch} * (rows - 1) + row_bytes) return false;
  // The first row that ends after the start.
  const std::int64_t row = start < row_bytes ? 0 : (start - row_bytes) / pitch + 1;
  return row * pitch < start + count;
}

Transfer load_from(Word address, const DmaSetup& setup) {
  const Word basic = basic_word(setup);
  Transfer load = {.address = address,
                   .pitch = 8U << field(basic, 24, 4),
                   .rows = count_field(basic, 16, 4),
                   .y = field(basic, 4, 7),
                   .x = field(basic, 0, 4),
                   .is_vertical = field(basic, 11, 1) != 0,
                   .y_step = count_field(basic, 12, 4)};
  set_width(load, field(basic, 28, 3), count_field(basic, 20, 4));
  if (field(basic, 24, 4) != 0) return load;
  load.pitch = field(spacing_word(setup, load.rows), 0, 28);
  if (load.rows > 1 && load.pitch >> 13 != 0)
    fault("a DMA load has a pitch of {} bytes, and 8191 is the most", load.pitch);
  return load;
}

Transfer store_to(Word address, const DmaSetup& setup) {
  const Word basic = basic_word(setup);
  Transfer store = {.address = address,
                    .rows = count_field(basic, 23, 7),
                    .y = field(basic, 7, 7),
                    .x = field(basic, 3, 4),
                    .is_vertical = field(basic, 14, 1) == 0};
  set_width(store, field(basic, 0, 3), count_field(basic, 16, 7));
  const Word spacing = spacing_word(setup, store.rows);
  if (field(basic, 15, 1) != 0) fault("a DMA store is set up as laned, which is reserved");
  if (store.rows > 1 && field(spacing, 17, 13) != 0)
    fault("a DMA store's gap, in {:#x}, has over 16 bits", spacing);
  store.pitch = store.row_bytes + field(spacing, 0, 16);
  // The guide has block mode pack the rows, but QPULib works only because it does not.
  if (store.rows > 1 && field(spacing, 16, 1) != 0 &&
      (store.is_vertical || store.element_bytes != word_bytes)) {
    fault("a DMA store uses block mode, whose effect is known only for horizontal rows of words");
  }
  (store.is_vertical ? store.x_step : store.y_step) = 1;
  return store;
}

}  // namespace lanefuse::vc4::sim
