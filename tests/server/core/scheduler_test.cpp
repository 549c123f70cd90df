#include "server/core/scheduler.hpp"

#include <array>
#include <atomic>
#include <future>
#include <random>

#include "tests/server/refusal.hpp"

namespace pointserve::server {
namespace {

using namespace std::chrono_literals;

constexpr QueueLimits kLimits{.requests{3, "--requests"}, .bytes{100, "--bytes"}};

class TestJob final : public Job {
 public:
  void run(std::size_t lane) noexcept override { work(lane); }
  void finish() noexcept override { ended_.set_value(Code::kOk); }
  void dismiss(const Error& reason) noexcept override {
    message = reason.what();
    ended_.set_value(reason.code());
  }

  // Waits for it.
  Code outcome() const { return outcome_.get(); }

  std::function<void(std::size_t)> work = [](std::size_t) {};
  std::string message;

 private:
  std::promise<Code> ended_;
  std::shared_future<Code> outcome_ = ended_.get_future().share();
};

std::shared_ptr<TestJob> job(bool high_priority = true, std::uint64_t bytes = 0) {
  auto made = std::make_shared<TestJob>();
  made->high_priority = high_priority;
  made->bytes = bytes;
  return made;
}

TEST(Scheduler, TheLaneUsedLastIsUsedNext) {
  Scheduler scheduler(4, kLimits);
  const auto first = scheduler.admit(job());
  const auto second = scheduler.admit(job());
  scheduler.run(*first);
  scheduler.run(*second);
  const auto third = scheduler.admit(job());
  EXPECT_EQ(third->lane, second->lane);
  scheduler.run(*third);
}

TEST(Scheduler, AClaimWaitsForItsOwnLaneAndGivesItBack) {
  Scheduler scheduler(2, kLimits);
  const auto running = scheduler.admit(job());
  auto claim = std::async(std::launch::async, [&] {
    scheduler.with_lane(running->lane, [&] { EXPECT_EQ(scheduler.load().busy_lanes, 1); });
  });
  EXPECT_EQ(claim.wait_for(20ms), std::future_status::timeout);
  scheduler.run(*running);
  claim.get();
  EXPECT_THROW(scheduler.with_lane(1, [] { throw invalid("failed"); }), Error);
  EXPECT_EQ(scheduler.load().busy_lanes, 0);
}

TEST(Scheduler, LowPriorityLeavesTheLastLaneFree) {
  Scheduler scheduler(2, kLimits);
  const auto running = scheduler.admit(job(false));
  const auto waiting = job(false);
  EXPECT_FALSE(scheduler.admit(waiting));
  scheduler.run(scheduler.admit(job()).value());
  EXPECT_EQ(scheduler.load().queued, 1);
  scheduler.run(*running);
  EXPECT_EQ(waiting->outcome(), Code::kOk);
}

TEST(Scheduler, LowPriorityGetsALaneHoweverBusyHighPriorityKeepsThem) {
  Scheduler scheduler(2, kLimits);
  const auto held = scheduler.admit(job());
  const auto patient = job(false);
  EXPECT_FALSE(scheduler.admit(patient));
  for (std::size_t i = 0; i < Scheduler::kMostOvertakers; ++i) {
    EXPECT_EQ(scheduler.load().queued, 1);
    scheduler.run(scheduler.admit(job()).value());
  }
  EXPECT_EQ(scheduler.load().queued, 0);
  scheduler.run(*held);
  EXPECT_EQ(patient->outcome(), Code::kOk);
}

// Its one lane is held until release().
class BusyScheduler : public testing::Test {
 protected:
  ~BusyScheduler() override { release(); }

  std::shared_ptr<TestJob> offer(std::shared_ptr<TestJob> offered) {
    EXPECT_FALSE(scheduler_.admit(offered));
    return offered;
  }

  void release() {
    if (held_) scheduler_.run(*std::exchange(held_, std::nullopt));
  }

  Scheduler scheduler_{1, kLimits};
  std::optional<Scheduler::Turn> held_ = scheduler_.admit(job());
};

TEST_F(BusyScheduler, HighPriorityGoesFirstAndEachInOrder) {
  std::string order;
  for (const char name : {'a', 'A', 'b', 'B'}) {
    offer(job(name < 'a'))->work = [&order, name](std::size_t) { order += name; };
  }
  release();
  scheduler_.wait_until_idle();
  EXPECT_EQ(order, "ABab");
}

TEST_F(BusyScheduler, AFullQueueRefusesAtOnceAndSparesTheOtherPriority) {
  offer(job(false, 60));
  EXPECT_THAT(offer(job(false, 41))->message, testing::HasSubstr("--bytes"));
  offer(job(false, 40));
  offer(job(false));
  const auto refused = offer(job(false));
  EXPECT_EQ(refused->outcome(), Code::kResourceExhausted);
  EXPECT_THAT(refused->message, testing::HasSubstr("--requests"));
  offer(job(true, 100));
  EXPECT_EQ(scheduler_.load().queued, 4);
}

TEST_F(BusyScheduler, AWithdrawnJobGivesItsRoomBack) {
  const auto withdrawn = offer(job(true, 100));
  scheduler_.withdraw(withdrawn, {Code::kCancelled, ""});
  EXPECT_EQ(withdrawn->outcome(), Code::kCancelled);
  const auto next = offer(job(true, 100));
  release();
  EXPECT_EQ(next->outcome(), Code::kOk);
}

TEST_F(BusyScheduler, AnOverdueJobNeverRuns) {
  const auto swept = offer(job());
  swept->deadline = Clock::now() + 1h;
  scheduler_.dismiss_overdue(swept->deadline + 1ms);
  EXPECT_EQ(swept->outcome(), Code::kDeadlineExceeded);

  const auto late = offer(job());
  late->deadline = Clock::now() - 1ms;
  late->work = [](std::size_t) { ADD_FAILURE(); };
  release();
  EXPECT_EQ(late->outcome(), Code::kDeadlineExceeded);
}

TEST_F(BusyScheduler, RefusingNewJobsLetsTheQueuedOnesRun) {
  const auto queued = offer(job());
  scheduler_.refuse_new(shutting_down());
  EXPECT_EQ(offer(job())->outcome(), Code::kUnavailable);
  release();
  EXPECT_EQ(queued->outcome(), Code::kOk);
}

TEST_F(BusyScheduler, ClosingDismissesQueuedAndLaterJobs) {
  const auto queued = offer(job());
  scheduler_.close({Code::kUnavailable, "first"});
  scheduler_.close({Code::kUnavailable, "second"});
  release();
  EXPECT_EQ(queued->outcome(), Code::kUnavailable);
  EXPECT_EQ(offer(job())->message, "first");
}

TEST(Scheduler, UnderContentionEachJobEndsOnceAndHasItsLaneToItself) {
  Scheduler scheduler(3, kLimits);
  std::array<int, 3> runs{};  // Not atomic: only the scheduler orders the uses of a lane.
  std::atomic<int> finished = 0;
  const auto client = [&](unsigned seed) {
    std::mt19937 random(seed);
    for (int i = 0; i < 500; ++i) {
      const auto mine = job(random() % 3 > 0, random() % 50);
      mine->work = [&runs](std::size_t lane) {
        const int before = runs[lane];
        std::this_thread::yield();
        runs[lane] = before + 1;
      };
      if (const auto turn = scheduler.admit(mine)) {
        random() % 2 == 0 ? scheduler.run(*turn) : scheduler.hand_over(*turn);
      }
      if (random() % 4 == 0) scheduler.withdraw(mine, {Code::kCancelled, ""});
      if (mine->outcome() == Code::kOk) ++finished;
    }
  };
  std::vector<std::jthread> clients;
  while (clients.size() < 8) clients.emplace_back(client, clients.size());
  clients.clear();
  scheduler.wait_until_idle();
  EXPECT_GT(finished, 0);
  EXPECT_EQ(runs[0] + runs[1] + runs[2], finished);
  EXPECT_EQ(scheduler.load().queued, 0);
}

}  // namespace
}  // namespace pointserve::server
