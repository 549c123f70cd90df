#include "common/spelling.hpp"

#include <algorithm>
#include <cctype>

namespace pointserve {
namespace {

// So that VoxelGrid and voxel_grid are both voxel-grid.
std::string letters_of(const std::string& word) {
  std::string letters;
  for (const unsigned char c : word) {
    if (c != '-' && c != '_') letters += static_cast<char>(std::tolower(c));
  }
  return letters;
}

// How many letters must be added, dropped, changed or swapped with the next.
size_t edit_distance(const std::string& a, const std::string& b) {
  std::vector edits(a.size() + 1, std::vector<size_t>(b.size() + 1));
  for (size_t i = 0; i <= a.size(); ++i) {
    for (size_t j = 0; j <= b.size(); ++j) {
      size_t& least = edits[i][j] = i + j;
      if (i == 0 || j == 0) continue;
      least = std::min({edits[i - 1][j] + 1, edits[i][j - 1] + 1,
                        edits[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      const bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
      if (swapped) least = std::min(least, edits[i - 2][j - 2] + 1);
    }
  }
  return edits.back().back();
}

}  // namespace

std::optional<std::string> nearest_name(const std::string& word,
                                        const std::vector<std::string>& names) {
  constexpr size_t kLeastShared = 4;
  const std::string given = letters_of(word);
  const size_t allowed = given.size() / 3;
  std::optional<std::string> nearest;
  size_t least = allowed + 2;
  for (const std::string& name : names) {
    const std::string known = letters_of(name);
    size_t distance = edit_distance(given, known);
    if (distance > allowed) {
      const size_t shared = std::ranges::mismatch(given, known).in1 - given.begin();
      const bool begins_alike = shared >= kLeastShared && 2 * shared >= given.size();
      if (!begins_alike && !(given.size() >= kLeastShared && known.ends_with(given))) continue;
      distance = allowed + 1;
    }
    if (distance < least) {
      least = distance;
      nearest = name;
    }
  }
  return nearest;
}

}  // namespace pointserve
