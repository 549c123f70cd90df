#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "pointserve/v1/frame.pb.h"

namespace pointserve::server {

class Models;
struct FrameRequest;

// A frame that the operator wants warm, as a [[warm]] table describes it.
struct WarmUp {
  std::string origin;  // FILE:LINE, for errors.
  std::filesystem::path folder;
  // It has no inputs. A cloud's name is an earlier operation's, or else a file's in `folder`.
  v1::Frame frame;
  // The file for clouds that are not given; without one, they are simulated.
  std::string sample;
  // The sizes to which the clouds are cut or repeated; without any, their own.
  std::vector<std::uint32_t> points;
};

// The frame at each of its sizes, with its clouds. A simulated one's own size is `usual_points`.
std::vector<FrameRequest> frames_of(const WarmUp& warm_up, const Models& models,
                                    std::uint32_t usual_points);

}  // namespace pointserve::server
