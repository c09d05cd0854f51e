#include "devices/cpu/thread_pool.hpp"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "support/fork.hpp"
#include "support/interruption.hpp"

namespace lanefuse::cpu {

namespace {

/// Sleeping and waking cost more than the gap between back-to-back launches.
void spin_briefly_until(FunctionRef<bool()> done) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point deadline = Clock::now() + std::chrono::microseconds(50);
  while (!done() && Clock::now() < deadline) {
  }
}

struct Job {
  ThreadPool::Work work;
  std::int64_t tasks;
  int seats;
  std::atomic<std::int64_t> next = 0;
  int seats_taken = 1;
  std::atomic<int> workers_inside = 0;
  bool interruptible = is_interruptible();
  std::atomic<bool> interrupted = false;

  /// Portions shrink towards the end, so that threads finish together.
  void take_part(int seat) {
    std::int64_t slice = 1;
    std::int64_t begin = next.load(std::memory_order_relaxed);
    while (begin < tasks && !interrupted) {
      const std::int64_t end = begin + std::max<std::int64_t>(1, (tasks - begin) / (4 * seats));
      if (!next.compare_exchange_weak(begin, end, std::memory_order_relaxed)) continue;
      work_through(seat, begin, end, slice);
      begin = end;
    }
  }

  /// Only the thread that posted the job can learn of an interruption, and tells the others. They
  /// all look up after each slice, which grows until it takes milliseconds.
  void work_through(int seat, std::int64_t begin, std::int64_t end, std::int64_t& slice) {
    if (!interruptible) return work(seat, begin, end);
    while (begin < end && !interrupted) {
      const std::int64_t count = std::min(slice, end - begin);
      const double start = coarse_seconds();
      work(seat, begin, begin + count);
      begin += count;
      if (coarse_seconds() - start < 0.005) slice = std::max(slice, 4 * count);
      if (seat == 0 && interruption_requested()) interrupted = true;
    }
  }
};

}  // namespace

class ThreadPool::Crew {
 public:
  explicit Crew(int workers) {
    workers_.reserve(workers);
    try {
      while (std::ssize(workers_) < workers) workers_.emplace_back([this] { serve(); });
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer threads will do
    }
  }

  ~Crew() {
    {
      const std::scoped_lock lock(mutex_);
      stopping_ = true;
    }
    job_posted_.notify_all();
    for (std::thread& worker : workers_) worker.join();
  }

  /// After a fork its threads are gone and its locks may be held, so it can only be abandoned.
  [[nodiscard]] bool is_orphan() const { return home_.is_left(); }

  void run(Job& job) {
    std::unique_lock lock(mutex_);
    open_jobs_.push_back(&job);
    has_jobs_ = true;
    lock.unlock();
    for (int seat = 1; seat < job.seats; ++seat) job_posted_.notify_one();
    job.take_part(0);

    lock.lock();
    close(job);
    lock.unlock();
    const auto finished = [&] { return job.workers_inside == 0; };
    spin_briefly_until(finished);
    if (finished()) return;
    lock.lock();
    worker_left_.wait(lock, finished);
  }

 private:
  void close(Job& job) {
    std::erase(open_jobs_, &job);
    has_jobs_ = !open_jobs_.empty();
  }

  void serve() {
    while (true) {
      spin_briefly_until([&] { return has_jobs_.load(); });
      std::unique_lock lock(mutex_);
      job_posted_.wait(lock, [&] { return has_jobs_ || stopping_; });
      if (stopping_) return;
      Job& job = *open_jobs_.front();
      const int seat = job.seats_taken++;
      ++job.workers_inside;
      if (job.seats_taken == job.seats) close(job);
      lock.unlock();

      job.take_part(seat);
      lock.lock();
      close(job);
      // Its owner may destroy the job from here on.
      if (--job.workers_inside == 0) worker_left_.notify_all();
    }
  }

  HomeProcess home_;
  std::mutex mutex_;
  std::condition_variable job_posted_;
  std::condition_variable worker_left_;
  std::vector<Job*> open_jobs_;
  std::atomic<bool> has_jobs_ = false;
  bool stopping_ = false;
  std::vector<std::thread> workers_;
};

ThreadPool::~ThreadPool() {
  Crew* crew = crew_;
  if (crew != nullptr && !crew->is_orphan()) delete crew;
}

ThreadPool::Crew& ThreadPool::crew() {
  Crew* current = crew_;
  if (current != nullptr && !current->is_orphan()) return *current;
  auto fresh = std::make_unique<Crew>(threads_ - 1);
  return crew_.compare_exchange_strong(current, fresh.get()) ? *fresh.release() : *current;
}

void ThreadPool::run(std::int64_t tasks, Work work) {
  if (tasks <= 1) return work(0, 0, tasks);
  Job job = {work, tasks, static_cast<int>(std::min<std::int64_t>(tasks, threads_))};
  if (job.seats == 1) {
    std::int64_t slice = 1;
    job.work_through(0, 0, tasks, slice);
  } else {
    crew().run(job);
  }
  if (job.interrupted) check_interruption();
}

}  // namespace lanefuse::cpu
