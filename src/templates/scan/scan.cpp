#include "templates/scan/scan.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "templates/access.hpp"
#include "templates/cost.hpp"
#include "templates/scan/lines.hpp"
#include "templates/scan/scan_routine.hpp"

namespace lanefuse::templates {

namespace {

using Kind = Step::Kind;

/// The Row template takes several shorter lines at once, and need not leave a subgroup.
constexpr std::int64_t min_line_length = 1024;

std::string headline(const Instance& launch, const ScanRoutine& routine) {
  const std::int64_t lines = launch.kernel.positions(false);
  const std::int64_t chunks = launch.schedule.sizes.splits;
  std::string text = fmt::format("scan of {} line{} of {}", lines, lines == 1 ? "" : "s",
                                 launch.kernel.positions(true));
  if (routine.columns > 1) text += ", across memory";
  if (chunks == 1) return text;
  return text + fmt::format(routine.needs_carries
                                ? fmt::runtime(", in {} chunks after their totals")
                                : fmt::runtime(", in {} tiles that look back"),
                            chunks);
}

double modelled_seconds(const Instance& launch, const backend::Traits& traits) {
  // Each element is combined about this often, counting its share of the exchanges.
  constexpr int combinations = 6;
  const FusedKernel& kernel = launch.kernel;
  Cost cost;
  for (const auto& [slot, moved] : traffic(launch)) cost.bytes += moved.read + moved.written;
  for (const Step& step : kernel.main) {
    cost.operations += step.instructions() * (step.kind == Kind::Scan ? combinations : 1);
  }
  cost.operations *= static_cast<double>(kernel.positions(false) * kernel.positions(true));
  return seconds_for(cost, launch, traits);
}

/// Adds the launches that give each chunk the total of those before it.
void find_carries(const Instance& launch, ScanRoutine& routine, std::vector<Instance>& launches,
                  const backend::Traits& traits, Temporary temporary) {
  const std::int64_t lines = launch.kernel.positions(false);
  const std::int64_t count = launch.schedule.sizes.splits - 1;
  const LineLayout layout = routine.carry_layout =
      routine.columns > 1 ? LineLayout{lines, count, 1, lines} : LineLayout{lines, count, count, 1};
  const auto make_tables = [&] {
    std::vector<int> slots(routine.types.size());
    std::ranges::transform(routine.types, slots.begin(),
                           [&](DType type) { return temporary(type, lines * count); });
    return slots;
  };
  const auto note_traffic = [&](ScanRoutine& user, std::int64_t Traffic::* direction) {
    for (std::size_t part = 0; part < user.types.size(); ++part)
      user.traffic[user.carry_slots[part]].*direction = lines * count * itemsize(user.types[part]);
  };
  const std::vector<int> totals = routine.carry_slots = make_tables();
  if (std::optional<Instance> first = routine.totalling(launch, totals)) {
    note_traffic(static_cast<ScanRoutine&>(*first->routine), &Traffic::written);
    first->routine->seconds = modelled_seconds(*first, traits);
    launches.emplace_back(std::move(*first)).is_auxiliary = true;
  } else {
    add_auxiliary(launches,
                  chunk_totals(launch.kernel, launch.schedule.sizes.chunk, count, totals,
                               layout.line_stride, layout.step),
                  traits, temporary);
  }
  if (count > 1) {
    routine.carry_slots = make_tables();
    add_auxiliary(launches,
                  scan_of_tables(scan_reducers(launch.kernel), totals, routine.carry_slots, layout),
                  traits, temporary);
  }
  note_traffic(routine, &Traffic::read);
}

}  // namespace

std::optional<std::vector<Instance>> instantiate_scan(const FusedKernel& kernel,
                                                      const backend::Traits& traits,
                                                      Temporary temporary) {
  std::optional<Instance> found = as_lines(kernel);
  if (!found) return std::nullopt;
  Instance& launch = *found;
  const bool is_across = !launch.arrangement.inner_is_reduced();
  if (!is_across && launch.kernel.positions(true) < min_line_length) return std::nullopt;

  launch.schedule.structure = {.simd_cores = traits.simd_cores,
                               .wide_indices = needs_wide_indices(launch.kernel)};
  std::vector<Instance> launches;
  const std::shared_ptr<ScanRoutine> routine =
      is_across && traits.simd_cores ? schedule_columns(launch, traits)
                                     : schedule_tiles(launch, traits, temporary, launches);
  if (launch.schedule.sizes.splits > 1 && routine->needs_carries) {
    find_carries(launch, *routine, launches, traits, temporary);
  }
  launch.routine = routine;
  routine->headline = headline(launch, *routine);
  routine->seconds = modelled_seconds(launch, traits);
  launches.push_back(std::move(launch));
  return launches;
}

FusedKernel scan_of_tables(const std::vector<graph::ReducerRef>& reducers,
                           const std::vector<int>& from, const std::vector<int>& to,
                           const LineLayout& layout) {
  FusedKernel kernel{.dimensions = {{layout.lines}, {layout.length}}, .by_rows = true};
  const auto add = [&](Step step) {
    kernel.main.push_back(std::move(step));
    return static_cast<int>(kernel.main.size()) - 1;
  };
  const auto access = [&](Kind kind, DType type, int slot) {
    return Step{.kind = kind,
                .type = type,
                .form = {.strides = {layout.lines == 1 ? 0 : layout.line_stride, layout.step}},
                .source = slot,
                .alignment = slot_alignment};
  };
  auto source = from.begin();
  auto target = to.begin();
  for (const graph::ReducerRef& reducer : reducers) {
    Step scan{
        .kind = Kind::Scan, .type = reducer->types.front(), .reducer = reducer, .dimension = 1};
    for (const DType type : reducer->types) {
      scan.operands.push_back({add(access(Kind::Load, type, *source++))});
    }
    Ref result{add(std::move(scan))};
    for (const DType type : reducer->types) {
      Step store = access(Kind::Store, type, *target++);
      store.operands = {result};
      add(std::move(store));
      ++result.result;
    }
  }
  return kernel;
}

}  // namespace lanefuse::templates
