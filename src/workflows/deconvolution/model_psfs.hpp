#pragma once

// PSFs from a model: the options' optics, completed by those that the image's file states.

#include "workflows/deconvolution/psf_source.hpp"

namespace wavefold::workflows {

inline constexpr Choices<PsfModel::Kind, 6> kPsfModels{{{{"gibson_lanni", PsfModel::Kind::gibson_lanni},
                                                         {"born_wolf", PsfModel::Kind::born_wolf},
                                                         {"gaussian", PsfModel::Kind::gaussian},
                                                         {"confocal", PsfModel::Kind::confocal},
                                                         {"two_photon", PsfModel::Kind::two_photon},
                                                         {"light_sheet", PsfModel::Kind::light_sheet}}}};

/// Whether anything but its shape and its centring is given.
bool is_asked_for(const PsfModel& model);

class ModelPsfs {
 public:
  /// `stated` has an entry for each channel, or none. Throws a `UsageError` if a value is in neither.
  explicit ModelPsfs(PsfModel model, const std::vector<io::ChannelOptics>& stated = {});

  /// One for all channels, or one for each. Either of the image's `voxel_size` and `shape` may be empty.
  [[nodiscard]] std::vector<NamedKernel> make(const std::vector<double>& voxel_size, const Shape& shape,
                                              int threads) const;
  /// The channels with no emission where others have one, such as DIC. Their PSF is a single voxel.
  [[nodiscard]] std::vector<std::int64_t> unlit() const;
  /// The channel's optics, if it is taken for widefield only because nothing says otherwise.
  [[nodiscard]] std::optional<psf::Optics> if_assumed_widefield(std::int64_t channel) const;
  /// How much deeper the focus goes for each step of the stage.
  [[nodiscard]] double depth_per_travel() const;
  /// The file's optics, with what the options replace.
  [[nodiscard]] std::vector<io::ChannelOptics> corrected(std::vector<io::ChannelOptics> stated) const;
  [[nodiscard]] Json settings() const;
  /// "confocal, NA 1.4, index 1.515, 520 and 600 nm".
  [[nodiscard]] std::string text() const;

 private:
  struct Channel {
    PsfModel::Kind kind;
    psf::Optics optics;
    psf::Sectioning sectioning;
    bool is_lit = true;
    bool is_assumed = false;  ///< Neither the options nor the file name its model.

    /// The wavelength that sets the PSF's size; 0 if it is unknown.
    [[nodiscard]] double light() const;
    void check() const;
  };

  PsfModel model_;
  std::vector<Channel> channels_;
};

}  // namespace wavefold::workflows
