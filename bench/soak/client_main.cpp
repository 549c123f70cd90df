// One client of the soak, which sends random jobs by random links until it is killed.

#include <fmt/core.h>

#include <random>

#include "bench/soak/plan.hpp"
#include "common/allocator.hpp"
#include "tests/support/server_links.hpp"
#include "tests/support/server_requests.hpp"

namespace pointserve::soak {
namespace {

[[noreturn]] void send_forever(const std::string& address, const std::filesystem::path& folder,
                               std::uint64_t seed) {
  const std::vector<Job> jobs = load_jobs(folder);
  std::vector<double> weights(jobs.size());
  std::ranges::transform(jobs, weights.begin(), &Job::weight);
  std::discrete_distribution<std::size_t> choose_job(weights.begin(), weights.end());
  // In the order of test::kLinks. Resident clouds take three calls or more for each request.
  std::discrete_distribution<std::size_t> choose_link({3, 3, 5, 1});
  std::mt19937_64 random(seed);

  Tally& tally = map_tally(folder);
  test::Links links{client::Client(address)};
  while (true) {
    const std::size_t job = choose_job(random);
    const std::size_t link = choose_link(random);
    ++tally.started;
    try {
      const bool right =
          test::answer_of(links.run(test::kLinks[link], jobs[job].frame)) == jobs[job].answer;
      ++(right ? tally.right : tally.wrong);
      if (!right) fmt::print(stderr, "job {} by link {}: another answer than alone\n", job, link);
    } catch (const client::Error& error) {
      ++tally.failed;
      fmt::print(stderr, "job {} by link {}: {}\n", job, link, error.what());
    }
  }
}

}  // namespace
}  // namespace pointserve::soak

int main(int argc, char** argv) try {
  if (argc != 4) throw std::invalid_argument("this program is started by pointserve-soak");
  pointserve::keep_freed_memory();
  pointserve::soak::send_forever(argv[1], argv[2], std::stoull(argv[3]));
} catch (const std::exception& error) {
  fmt::print(stderr, "pointserve-soak-client: {}\n", error.what());
  return 1;
}
