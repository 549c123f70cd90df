#pragma once

#include "client/cli/backbone_builder.hpp"

namespace pointserve::cli {

// OpenPCDet's 3D backbones, by the name of their preset.
const std::map<std::string, void (*)(BackboneBuilder&)>& backbones();

}  // namespace pointserve::cli
