#include "client/cli/frame_order.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace pointserve::cli {
namespace {

TEST(FrameOrder, FollowsCountersAndStampsHoweverTheyWerePrinted) {
  std::mt19937 random(1);
  for (const std::vector<std::string>& ordered : std::vector<std::vector<std::string>>{
           {"a1.2/scan_1.pcd", "a1.2/scan_2.pcd", "a1.2/scan_10.pcd"},
           {"000009.bin", "000010.bin", "000100.bin"},
           {"17.0.pcd", "17.25.pcd", "17.5.pcd", "17.75.pcd", "18.0.pcd"},
           {"17.000109.pcd", "17.01.pcd", "17.100109.pcd", "17.50012.pcd", "17.600123.pcd"},
           {"17.99999999.pcd", "17.199999999.pcd", "18.5.pcd"},  // seconds and nanoseconds
           {"run1.2.pcd", "run1.9.pcd", "run1.10.pcd", "run2.1.pcd"},
           {"17.pcd", "17.25.pcd", "17.5.pcd", "17.75.pcd", "18.pcd"},
           {"17.33.pcd", "17.133.pcd", "17.233.pcd", "17.333.pcd"},  // and milliseconds
           {"1700000000.48213.pcd", "1700000000.148377.pcd", "1700000000.248311.pcd"},
           {"vlp16.1.pcd", "vlp16.3.pcd", "vlp16.9.pcd", "vlp16.11.pcd", "vlp16.13.pcd"},
           {"a.pcd.bin", "b.pcd.bin", "lidar_9.pcd.bin", "lidar_10.pcd.bin"},
           {"9.050.png", "9.100.png", "10.000.png"},
       }) {
    std::vector<std::string> files = ordered;
    for (int round = 0; round < 10; ++round) {
      std::ranges::shuffle(files, random);
      EXPECT_EQ(in_frame_order(files), ordered);
    }
  }
}

TEST(FrameOrder, ASequenceHasOneFolderAndOneName) {
  EXPECT_TRUE(are_of_one_sequence("in/scan_9.pcd", "in/scan_10.pcd"));
  EXPECT_TRUE(are_of_one_sequence("17.5.pcd", "18.25.pcd"));
  EXPECT_FALSE(are_of_one_sequence("in/9.pcd", "out/9.pcd"));
  EXPECT_FALSE(are_of_one_sequence("run1/scan.pcd", "run2/scan.pcd"));
  EXPECT_FALSE(are_of_one_sequence("1.bin", "2.pcd"));
}

}  // namespace
}  // namespace pointserve::cli
