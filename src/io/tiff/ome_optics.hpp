#pragma once

// The optics in OME-XML. What its elements cannot hold is in an annotation of ours.

#include "io/xml.hpp"
#include "wavefold/io.hpp"

namespace wavefold::io::tiff {

/// One entry for each Channel of the Image.
std::vector<ChannelOptics> read_ome_optics(pugi::xml_node image);

/// Adds them to an Image that has its Pixels and Channels.
void write_ome_optics(pugi::xml_node image, const std::vector<ChannelOptics>& optics);

}  // namespace wavefold::io::tiff
