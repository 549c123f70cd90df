#pragma once

namespace pointserve::server {

class Backend;
class Models;

// Runs the usual requests and the configured ones on every lane, so that the first client's finds
// nothing left to load, allocate or build. Throws if a configured one fails. Call it before any
// transport starts.
void warm_up(Backend& backend);

// The same for models that are about to be served. It takes one lane at a time from the clients.
void warm_up(Backend& backend, const Models& models);

}  // namespace pointserve::server
