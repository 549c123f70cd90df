#include "bench/soak/plan.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>

#include <fstream>

#include "common/file_descriptor.hpp"
#include "common/io/file.hpp"
#include "tests/support/server_requests.hpp"

namespace pointserve::soak {
namespace {

// Mostly short requests, so that a million are quick, among enough long ones to be in their way.
std::vector<Job> make_jobs() {
  using namespace test;
  std::vector<Job> jobs;
  for (const auto& [rays, weight] : {std::pair{kSmallScan / 4, 300.0},
                                     {kSmallScan, 100.0},
                                     {kSmallScan * 4, 20.0},
                                     {kUsualScan, 2.0}}) {
    const v1::PointCloud here = street_scan(rays);
    const v1::PointCloud ahead = street_scan(rays, 0.3);
    jobs.push_back({weight * 0.5, frame_of({here}, {pass_through("a", "x", 5)})});
    jobs.push_back({weight * 0.4, frame_of({ahead}, {chain("a")})});
    jobs.push_back({weight * 0.04, frame_of({here}, {chain("a", /*leaf=*/0), chain("a", 0.5)})});
    jobs.push_back({weight * 0.03, frame_of({ahead, here}, {registration("a", "b")})});
    jobs.push_back({weight * 0.02, frame_of({here}, {inference("a")})});
    jobs.push_back({weight * 0.01, frame_of({ahead, here}, {chain("a", 0.2), registration("a", "b"),
                                                            inference("b")})});
  }
  return jobs;
}

std::filesystem::path job_file(const std::filesystem::path& folder, std::size_t job,
                               const char* part) {
  return folder / fmt::format("{}.{}", job, part);
}

}  // namespace

void save_jobs(const std::filesystem::path& folder, const client::Client& client) {
  std::ofstream weights(folder / "weights");
  for (std::size_t index = 0; const Job& job : make_jobs()) {
    const v1::FrameResult result = client.run(job.frame);
    // One job has a bad operation on purpose, but none ends with one.
    client::check(result.results().rbegin()->outcome());
    weights << job.weight << '\n';
    io::write_file(job_file(folder, index, "frame"), job.frame.SerializeAsString());
    io::write_file(job_file(folder, index++, "answer"), test::answer_of(result));
  }
}

std::vector<Job> load_jobs(const std::filesystem::path& folder) {
  std::vector<Job> jobs;
  std::ifstream weights(folder / "weights");
  for (Job job; weights >> job.weight; jobs.push_back(job)) {
    job.frame.ParseFromString(io::read_file(job_file(folder, jobs.size(), "frame")));
    job.answer = io::read_file(job_file(folder, jobs.size(), "answer"));
  }
  return jobs;
}

Tally& map_tally(const std::filesystem::path& folder) {
  const FileDescriptor file(
      check_errno(::open((folder / "tally").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600), "tally"));
  check_errno(::ftruncate(file.get(), sizeof(Tally)), "tally");
  void* memory = ::mmap(nullptr, sizeof(Tally), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  check_errno(memory == MAP_FAILED ? -1 : 0, "tally");
  return *static_cast<Tally*>(memory);
}

}  // namespace pointserve::soak
