#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "client/lib/client.hpp"

// What the soak's supervisor and its client processes share, through a folder.
namespace pointserve::soak {

struct Job {
  // How often it is sent, relative to the others.
  double weight;
  v1::Frame frame;
  // What the server answered when it had nothing else to do.
  std::string answer;
};

// Makes the jobs, sends each alone, and saves them with their answers.
void save_jobs(const std::filesystem::path& folder, const client::Client& client);
// The last is the largest.
std::vector<Job> load_jobs(const std::filesystem::path& folder);

// Counts that outlive a process that is killed.
struct Tally {
  std::atomic<std::uint64_t> started;
  std::atomic<std::uint64_t> right;
  std::atomic<std::uint64_t> wrong;
  std::atomic<std::uint64_t> failed;

  std::uint64_t answered() const { return right + wrong + failed; }
};

// Mapped until the process ends.
Tally& map_tally(const std::filesystem::path& folder);

}  // namespace pointserve::soak
