#include "io/tiff/ome_optics.hpp"

#include <algorithm>

#include "core/numbers.hpp"

namespace wavefold::io::tiff {
namespace {

using pugi::xml_node;

constexpr const char* kAnnotation = "Annotation:wavefold:optics";

/// The first name of each is the one that is written.
constexpr std::array<std::pair<std::string_view, Modality>, 9> kModes{
    {{"WideField", Modality::widefield},
     {"LaserScanningConfocalMicroscopy", Modality::confocal},
     {"LaserScanningMicroscopy", Modality::confocal},
     {"LaserScanningConfocal", Modality::confocal},
     {"SlitScanConfocal", Modality::confocal},
     {"SpinningDiskConfocal", Modality::spinning_disk},
     {"SweptFieldConfocal", Modality::spinning_disk},
     {"MultiPhotonMicroscopy", Modality::two_photon},
     {"SPIM", Modality::light_sheet}}};

/// OME has one NA and one index for all channels, and a pinhole only as a length before the magnification.
constexpr std::array<std::pair<const char*, double ChannelOptics::*>, 3> kAnnotated{
    {{"na", &ChannelOptics::na},
     {"immersion_index", &ChannelOptics::immersion_index},
     {"pinhole", &ChannelOptics::pinhole}}};

double positive_in(const char* text) { return std::max(0.0, number_in(text).value_or(0)); }

double micrometers(xml_node element, const std::string& name, const char* usual_unit) {
  return positive_in(element.attribute(name.c_str()).value()) *
         micrometers_per(element.attribute((name + "Unit").c_str()).as_string(usual_unit)).value_or(0);
}

/// The one that the settings name, or else the only one.
xml_node objective_of(xml_node image) {
  const std::string_view id = child_named(image, "ObjectiveSettings").attribute("ID").value();
  std::vector<xml_node> fitting;
  for (const xml_node instrument : children_named(image.parent(), "Instrument")) {
    for (const xml_node objective : children_named(instrument, "Objective")) {
      if (id.empty() || objective.attribute("ID").value() == id) fitting.push_back(objective);
    }
  }
  return fitting.size() == 1 ? fitting.front() : xml_node();
}

double index_of(xml_node image, xml_node objective) {
  const double stated =
      positive_in(child_named(image, "ObjectiveSettings").attribute("RefractiveIndex").value());
  const std::string_view immersion = objective.attribute("Immersion").value();
  if (stated > 0) return stated;
  if (immersion == "Oil") return 1.515;
  if (immersion.starts_with("Water")) return 1.333;
  return immersion == "Air" ? 1 : 0;
}

}  // namespace

std::vector<ChannelOptics> read_ome_optics(xml_node image) {
  const xml_node objective = objective_of(image);
  const double magnification = positive_in(objective.attribute("NominalMagnification").value());
  const xml_node notes = child_named(
      child_named(image.parent(), "StructuredAnnotations").find_child_by_attribute("ID", kAnnotation),
      "Value");
  std::vector<ChannelOptics> all;
  for (const xml_node channel : children_named(child_named(image, "Pixels"), "Channel")) {
    ChannelOptics& optics = all.emplace_back();
    const std::string_view mode = channel.attribute("AcquisitionMode").value();
    for (const auto& [name, modality] : kModes) {
      if (name == mode) optics.modality = modality;
    }
    optics.na = positive_in(objective.attribute("LensNA").value());
    optics.immersion_index = index_of(image, objective);
    optics.wavelength = micrometers(channel, "EmissionWavelength", "nm");
    optics.excitation = micrometers(channel, "ExcitationWavelength", "nm");
    if (optics.wavelength > 0 && magnification > 0)
      optics.pinhole =
          micrometers(channel, "PinholeSize", "um") * optics.na / (1.22 * optics.wavelength * magnification);
    for (const auto& [name, member] : kAnnotated) {
      if (const xml_node note =
              notes.find_child_by_attribute("K", formatted("{} {}", name, all.size() - 1).c_str()))
        optics.*member = positive_in(note.child_value());
    }
  }
  return all;
}

void write_ome_optics(xml_node image, const std::vector<ChannelOptics>& optics) {
  if (optics.empty()) return;
  const ChannelOptics& first = optics.front();
  const xml_node pixels = image.child("Pixels");
  if (first.na > 0 || first.immersion_index > 0) {
    const xml_node instrument = image.parent().insert_child_before("Instrument", image);
    const xml_node objective = add_element(instrument, "Objective");
    const xml_node settings = image.insert_child_before("ObjectiveSettings", pixels);
    set_attribute(instrument, "ID", "Instrument:0");
    set_attribute(image.insert_child_before("InstrumentRef", settings), "ID", "Instrument:0");
    for (const xml_node element : {objective, settings}) set_attribute(element, "ID", "Objective:0");
    if (first.na > 0) set_attribute(objective, "LensNA", exact_text(first.na));
    if (first.immersion_index > 0)
      set_attribute(settings, "RefractiveIndex", exact_text(first.immersion_index));
  }
  std::vector<std::pair<std::string, double>> notes;
  xml_node channel = pixels.child("Channel");
  for (std::size_t c = 0; c < optics.size(); ++c, channel = channel.next_sibling("Channel")) {
    const ChannelOptics& own = optics[c];
    const auto is_own = [&](const auto& mode) { return mode.second == own.modality; };
    if (const auto* mode = std::ranges::find_if(kModes, is_own); mode != kModes.end())
      set_attribute(channel, "AcquisitionMode", std::string(mode->first));
    if (own.excitation > 0)
      set_attribute(channel, "ExcitationWavelength", formatted("{:.12g}", 1e3 * own.excitation));
    if (own.wavelength > 0)
      set_attribute(channel, "EmissionWavelength", formatted("{:.12g}", 1e3 * own.wavelength));
    const ChannelOptics held{.na = first.na, .immersion_index = first.immersion_index};
    for (const auto& [name, member] : kAnnotated) {
      if (own.*member != held.*member) notes.emplace_back(formatted("{} {}", name, c), own.*member);
    }
  }
  if (notes.empty()) return;
  set_attribute(add_element(image, "AnnotationRef"), "ID", kAnnotation);
  const xml_node annotation =
      add_element(add_element(image.parent(), "StructuredAnnotations"), "MapAnnotation");
  set_attribute(annotation, "ID", kAnnotation);
  add_element(annotation, "Description", "Optics by channel, counted from 0. Pinholes are in Airy units.");
  const xml_node values = add_element(annotation, "Value");
  for (const auto& [key, value] : notes) set_attribute(add_element(values, "M", exact_text(value)), "K", key);
}

}  // namespace wavefold::io::tiff
