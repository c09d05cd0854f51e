#pragma once

#include <map>
#include <mutex>

#include "backend/memo.hpp"
#include "devices/opencl/compiler.hpp"
#include "devices/opencl/queue.hpp"

namespace lanefuse::opencl {

/// Finds out whether a built-in builds and gives right results by running it, once for each driver.
class Probes final : public Library {
 public:
  Probes(Queue& queue, std::shared_ptr<backend::Memo> memo)
      : queue_(queue), memo_(std::move(memo)) {}

  /// Tries those that are new in one kernel, since building it takes most of the time.
  void expect(std::span<const Builtin> builtins) override;
  bool lacks(Builtin builtin) override;

 private:
  [[nodiscard]] std::string question(Builtin builtin) const;
  void require_working_compiler();
  void probe(std::span<const Builtin> builtins);

  Queue& queue_;
  std::shared_ptr<backend::Memo> memo_;
  std::mutex mutex_;
  std::map<Builtin, bool> works_;
};

}  // namespace lanefuse::opencl
