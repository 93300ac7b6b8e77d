add_library(wavefold_workflows STATIC
  catalog.cpp cluster_call.cpp demo.cpp info.cpp input.cpp job.cpp report.cpp selection.cpp stored_parts.cpp tables.cpp
  compare/align.cpp compare/average.cpp compare/compare.cpp compare/demo.cpp compare/filters.cpp compare/fsc.cpp
  compare/fsc_report.cpp compare/maps.cpp compare/match.cpp compare/match_report.cpp compare/options.cpp
  compare/particle_blocks.cpp compare/particle_weights.cpp compare/particles.cpp compare/pick_table.cpp
  compare/pose_table.cpp compare/template_file.cpp compare/tomogram_names.cpp
  deconvolution/channel_psfs.cpp deconvolution/convolve.cpp deconvolution/study.cpp deconvolution/deconvolve.cpp deconvolution/demo.cpp deconvolution/deskew.cpp
  deconvolution/model_psfs.cpp deconvolution/multiview.cpp deconvolution/options.cpp deconvolution/output_stack.cpp deconvolution/psf.cpp
  deconvolution/psf_source.cpp deconvolution/series.cpp deconvolution/shared_series.cpp deconvolution/skew.cpp deconvolution/view_sets.cpp
  holography/convert.cpp holography/demo.cpp holography/focus.cpp holography/input.cpp holography/options.cpp
  holography/output.cpp holography/particles.cpp holography/plot.cpp holography/propagate.cpp holography/reconstruct.cpp
  holography/recording.cpp
  offsets/bands.cpp offsets/demo.cpp offsets/images.cpp offsets/maps.cpp offsets/offsets.cpp offsets/options.cpp
  offsets/plot.cpp offsets/products.cpp offsets/report.cpp offsets/resampled.cpp
  offsets/velocity.cpp offsets/windows.cpp
  plots/chart.cpp plots/figure.cpp plots/projection.cpp plots/svg.cpp)
add_library(wavefold::workflows ALIAS wavefold_workflows)
set_target_properties(wavefold_workflows PROPERTIES EXPORT_NAME workflows)
wavefold_configure(wavefold_workflows)
target_link_libraries(wavefold_workflows PUBLIC wavefold_io nlohmann_json::nlohmann_json
                      PRIVATE pugixml::pugixml Threads::Threads)
wavefold_compile_by_folder(wavefold_workflows)
