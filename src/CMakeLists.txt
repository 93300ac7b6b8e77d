add_library(wavefold STATIC
  core/array.cpp
  core/control_groups.cpp
  core/devices.cpp
  core/elements.cpp
  core/execution_options.cpp
  core/memory.cpp
  core/numbers.cpp
  core/options.cpp
  core/parallel.cpp
  core/recycler.cpp
  core/sharing.cpp
  core/system.cpp
  core/text.cpp
  core/value.cpp
  engine/backend.cpp
  engine/delegating_backend.cpp
  engine/exact_fft.cpp
  engine/lengths.cpp
  engine/queue.cpp
  engine/workspace.cpp
  engine/cpu/cpu_backend.cpp
  engine/cpu/host_backend.cpp
  engine/cpu/line_plan.cpp
  engine/cpu/queue.cpp
  engine/cpu/teams.cpp
  blocks/ends.cpp
  blocks/grid.cpp
  blocks/layout.cpp
  blocks/pass.cpp
  blocks/resources.cpp
  compare/align.cpp
  compare/averager.cpp
  compare/bricks.cpp
  compare/filter.cpp
  compare/fsc.cpp
  compare/halves.cpp
  compare/local_resolution.cpp
  compare/masks.cpp
  compare/match.cpp
  compare/match_kernels.cpp
  compare/match_plan.cpp
  compare/match_setup.cpp
  compare/matcher.cpp
  compare/near_lags.cpp
  compare/options.cpp
  compare/peaks.cpp
  compare/picker.cpp
  compare/poses.cpp
  compare/postprocess.cpp
  compare/power_spectrum.cpp
  compare/distributed.cpp
  compare/refiner.cpp
  compare/refit.cpp
  compare/score_noise.cpp
  compare/scorer.cpp
  compare/scores.cpp
  compare/searches.cpp
  compare/sharpen.cpp
  compare/templates.cpp
  compare/tilt_weight.cpp
  compare/trials.cpp
  compare/volume_processor.cpp
  deconvolution/back_projector.cpp
  deconvolution/affine.cpp
  deconvolution/bead.cpp
  deconvolution/bead_neighbors.cpp
  deconvolution/block_convolution.cpp
  deconvolution/blur.cpp
  deconvolution/checks.cpp
  deconvolution/convolve.cpp
  deconvolution/deconvolve.cpp
  deconvolution/deskew.cpp
  deconvolution/edge_gain.cpp
  deconvolution/held_out.cpp
  deconvolution/iteration_volumes.cpp
  deconvolution/noise_leak.cpp
  deconvolution/kernel.cpp
  deconvolution/kernel_filters.cpp
  deconvolution/model_checks.cpp
  deconvolution/options.cpp
  deconvolution/plan_cache.cpp
  deconvolution/psf_models.cpp
  deconvolution/psf_sectioning.cpp
  deconvolution/psf_prepare.cpp
  deconvolution/pupil.cpp
  deconvolution/resampling.cpp
  deconvolution/richardson_lucy.cpp
  deconvolution/distributed.cpp
  deconvolution/distributed_tiles.cpp
  deconvolution/sample.cpp
  deconvolution/settings.cpp
  deconvolution/tiles.cpp
  deconvolution/window.cpp
  deconvolution/inspection/evidence.cpp
  deconvolution/inspection/inspection.cpp
  deconvolution/inspection/marking.cpp
  deconvolution/inspection/outliers.cpp
  deconvolution/inspection/piece.cpp
  deconvolution/inspection/row_window.cpp
  deconvolution/inspection/voxel_set.cpp
  deconvolution/inspection/zero_fill.cpp
  deconvolution/multiview/brightness.cpp
  deconvolution/multiview/calibration.cpp
  deconvolution/multiview/coverage.cpp
  deconvolution/multiview/hot_pixels.cpp
  deconvolution/multiview/multiview.cpp
  deconvolution/multiview/plan.cpp
  deconvolution/multiview/projectors.cpp
  deconvolution/multiview/registration.cpp
  deconvolution/multiview/runs.cpp
  holography/axis_transform.cpp
  holography/carrier.cpp
  holography/caustics.cpp
  holography/conversions.cpp
  holography/demodulator.cpp
  holography/focus.cpp
  holography/focus_course.cpp
  holography/heights.cpp
  holography/options.cpp
  holography/particles.cpp
  holography/phase.cpp
  holography/phase_steps.cpp
  holography/propagate.cpp
  holography/reconstruct.cpp
  holography/recording.cpp
  holography/reference_wave.cpp
  holography/samples.cpp
  holography/search.cpp
  holography/sideband.cpp
  holography/tone_bands.cpp
  holography/surround.cpp
  holography/tone_search.cpp
  holography/twin.cpp
  holography/unwrap.cpp
  offsets/checks.cpp
  offsets/coarse_search.cpp
  offsets/dense.cpp
  offsets/distributed.cpp
  offsets/fill.cpp
  offsets/grid.cpp
  offsets/matcher.cpp
  offsets/motion.cpp
  offsets/options.cpp
  offsets/outliers.cpp
  offsets/part.cpp
  offsets/peak.cpp
  offsets/prefilter.cpp
  offsets/preparer.cpp
  offsets/resampling.cpp
  offsets/scene.cpp
  offsets/stable_ground.cpp
  offsets/surfaces.cpp
  offsets/tracking.cpp
  offsets/traits.cpp
  offsets/verdict.cpp)
add_library(wavefold::wavefold ALIAS wavefold)
wavefold_configure(wavefold)
target_compile_features(wavefold INTERFACE cxx_std_20)
target_include_directories(wavefold PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(wavefold PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
set_source_files_properties(core/devices.cpp PROPERTIES COMPILE_DEFINITIONS WAVEFOLD_VERSION="${PROJECT_VERSION}")

wavefold_add_vector_sources(vector engine/cpu/double_lines.cpp engine/cpu/natural_passes.cpp engine/cpu/passes.cpp
                            compare/kernels/loops.cpp compare/kernels/steps.cpp deconvolution/kernels/glance.cpp
                            deconvolution/kernels/loops.cpp deconvolution/kernels/steps.cpp holography/kernels/loops.cpp
                            offsets/kernels/programs.cpp)
# Loops are scalar code with options, which vectorises only if its branches can be moved out or flattened. And
# `flatten` misses the lambdas of functions that are always inlined, so g++ needs a higher limit for those.
set(inline_lambdas --param=max-inline-insns-single=400)
set(unswitch -funswitch-loops --param=max-unswitch-insns=200)
set_source_files_properties(compare/kernels/loops.cpp holography/kernels/loops.cpp PROPERTIES COMPILE_OPTIONS
                            "-fno-trapping-math;$<$<CXX_COMPILER_ID:GNU>:${unswitch};${inline_lambdas}>")
set_source_files_properties(deconvolution/kernels/loops.cpp PROPERTIES COMPILE_OPTIONS
                            $<$<CXX_COMPILER_ID:GNU>:${inline_lambdas}>)
wavefold_add_menu_sources(menu engine/cuda/column_kernels.cu compare/kernels/steps.cu deconvolution/kernels/steps.cu)

if(WAVEFOLD_WITH_CUDA)
  target_sources(wavefold PRIVATE
    core/gpu_cuda.cpp
    compare/kernels/loops.cu
    deconvolution/kernels/loops.cu
    engine/cuda/cufft.cpp
    engine/cuda/cufft_backend.cpp
    engine/cuda/fused_backend.cpp
    engine/cuda/gpu_backend.cpp
    engine/cuda/gpu_queue.cpp
    engine/cuda/line_kernels.cu
    engine/cuda/line_passes.cpp
    engine/cuda/sorting.cu
    engine/cuda/teams.cpp
    engine/cuda/transfers.cpp
    engine/cuda/utility_kernels.cu
    holography/kernels/loops.cu
    offsets/kernels/programs.cu)
  set_source_files_properties(offsets/kernels/programs.cu PROPERTIES COMPILE_OPTIONS "--prec-sqrt=false;--prec-div=false")
  target_compile_definitions(wavefold PRIVATE WAVEFOLD_WITH_CUDA)
  target_link_libraries(wavefold PRIVATE CUDA::cudart_static)
  set_source_files_properties(core/gpu_cuda.cpp PROPERTIES COMPILE_DEFINITIONS
    "WAVEFOLD_CUDA_REAL=${WAVEFOLD_CUDA_REAL};WAVEFOLD_CUDA_VIRTUAL=${WAVEFOLD_CUDA_VIRTUAL}")
  set_source_files_properties(engine/cuda/cufft.cpp PROPERTIES COMPILE_DEFINITIONS
    WAVEFOLD_CUDA_LIBRARY_DIR="${CUDAToolkit_LIBRARY_DIR}")
else()
  target_sources(wavefold PRIVATE core/gpu_absent.cpp)
endif()
wavefold_compile_by_folder(wavefold)

add_subdirectory(io)
add_subdirectory(workflows)
add_subdirectory(cli)
add_subdirectory(fiji)
