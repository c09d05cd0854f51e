#include <algorithm>
#include <array>

#include "qpulib/arguments.hpp"
#include "qpulib/translate.hpp"

namespace lanefuse::detail::qpu {

namespace {

/// Far more than the chip's 12, for the sake of other devices.
constexpr int max_qpus = 65536;

/// Plays the semaphores' part between launches.
class Semaphores {
 public:
  explicit Semaphores(const std::vector<SemaphoreRequest>& requests) : requests_(requests) {}

  /// Where each QPU is to resume, given where it stopped; nothing if they have all finished.
  std::optional<std::vector<std::int32_t>> grant(const std::vector<std::int32_t>& stops) {
    std::vector<std::int32_t> starts(stops.size(), stays_stopped);
    bool any_goes_on = false;
    for (std::size_t qpu = 0; qpu < stops.size(); ++qpu) {
      if (stops[qpu] == 0 || !take(requests_[stops[qpu] - 1])) continue;
      starts[qpu] = stops[qpu];
      any_goes_on = true;
    }
    if (any_goes_on) return starts;
    const auto waiting = std::ranges::find_if(stops, [](int stop) { return stop != 0; });
    if (waiting == stops.end()) return std::nullopt;
    const SemaphoreRequest& request = requests_[*waiting - 1];
    fail<KernelFault>(
        "{}:{}: error: deadlock: QPU {} waits to {} semaphore {}, and every other waits too or has "
        "finished",
        request.place.file_name(), request.place.line(), waiting - stops.begin(),
        request.change > 0 ? "increment" : "decrement", request.semaphore);
  }

 private:
  bool take(const SemaphoreRequest& request) {
    constexpr int highest = 15;
    const int wanted = counts_[request.semaphore] + request.change;
    if (wanted < 0 || wanted > highest) return false;
    counts_[request.semaphore] = wanted;
    return true;
  }

  const std::vector<SemaphoreRequest>& requests_;
  std::array<int, semaphore_count> counts_ = {};
};

}  // namespace

struct KernelHandle::State {
  explicit State(Source recorded)
      : source(std::move(recorded)),
        survey(source),
        translation(translate(source, survey)),
        launcher(translation.kernel, {}, api::DefaultGroup::Covering) {}

  Source source;
  Survey survey;
  Translation translation;
  api::Launcher launcher;
};

KernelHandle::KernelHandle(recording::Body body, Place place)
    : state_(std::make_shared<State>(record_source(body, place))) {}

void KernelHandle::set_qpus(int count) {
  if (count < 1 || count > max_qpus) {
    fail<InvalidArgument>("setNumQPUs: the count is {}, and must be from 1 to {}", count, max_qpus);
  }
  qpus_ = count;
}

void KernelHandle::run(const Device& device, std::initializer_list<Argument> arguments) const {
  const Arguments on_device(device, state_->source, state_->survey, arguments);
  const auto launch = [&](std::initializer_list<Buffer<std::int32_t>> more) {
    const LaunchOptions options = {.global = {qpus_ * lane_count, Place()}};
    state_->launcher.launch(device, options, [&](api::BoundArguments& bound) {
      on_device.bind(bound);
      for (const Buffer<std::int32_t>& buffer : more) bound.add_buffer(buffer.handle());
    });
  };
  if (state_->source.requests.empty()) {
    launch({});
  } else {
    const Buffer<std::int32_t> stops(device, qpus_);
    const Buffer<std::int32_t> saved(
        device, std::int64_t{qpus_} * state_->translation.saved_vectors * lane_count);
    Semaphores semaphores(state_->source.requests);
    for (std::optional starts = std::vector<std::int32_t>(qpus_); starts;
         starts = semaphores.grant(stops.to_vector())) {
      launch({Buffer(device, *starts), stops, saved});
    }
  }
  on_device.finish();
}

}  // namespace lanefuse::detail::qpu
