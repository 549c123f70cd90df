#pragma once

namespace pointserve::server {

class Backend;

// Runs the usual requests on every lane, so that the first client's finds nothing left to load,
// allocate or build. Call it before any transport starts.
void warm_up(Backend& backend);

}  // namespace pointserve::server
