#pragma once

#include <vector>

#include "client/lib/client.hpp"
#include "client/lib/resident_cloud.hpp"
#include "client/lib/scoped_tracker.hpp"
#include "client/lib/shared_memory.hpp"
#include "client/lib/stream.hpp"

// What the C++ examples in docs/ take for granted. They are compiled, and never linked.

using namespace std::chrono_literals;
namespace client = pointserve::client;
namespace v1 = pointserve::v1;

struct Driver {
  size_t read_into(std::span<std::byte> memory);
};

extern Driver driver;
extern std::vector<float> points;
extern client::Client server;
extern client::Attachments attachments;
extern v1::PointCloud cloud;
extern v1::PointCloud scan;
extern v1::Image image;
extern v1::Frame frame;
extern v1::Delivery delivery;
extern v1::FilterRequest request;
extern v1::RegisterRequest registration;
extern v1::DetectFeaturesResponse previous;

void on_reply(v1::StreamResponse reply);
