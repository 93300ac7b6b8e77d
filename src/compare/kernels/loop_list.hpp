#pragma once

// Every loop of the field, for loops.cpp and loops.cu.

#include "compare/kernels/lags.hpp"
#include "compare/kernels/masking.hpp"
#include "compare/kernels/picking.hpp"

WAVEFOLD_COMPILE_LOOP(wavefold::compare::AddBox);
WAVEFOLD_COMPILE_LOOP(wavefold::compare::AddCoverage);
WAVEFOLD_COMPILE_LOOP(wavefold::compare::AddSpline);
WAVEFOLD_COMPILE_LOOP(wavefold::compare::AnyMoments);
WAVEFOLD_COMPILE_LOOP(wavefold::compare::Bundle);
WAVEFOLD_COMPILE_LOOP(wavefold::compare::BundleWeights);
WAVEFOLD_COMPILE_LOOP(wavefold::compare::CenterLags);
WAVEFOLD_COMPILE_LOOP(wavefold::compare::Compensate);
WAVEFOLD_COMPILE_LOOP(wavefold::compare::Convert);
WAVEFOLD_COMPILE_LOOP(wavefold::compare::CrossPower);
WAVEFOLD_COMPILE_LOOP(wavefold::compare::CutBoxes);
WAVEFOLD_COMPILE_LOOP(wavefold::compare::Divide);
WAVEFOLD_COMPILE_LOOP(wavefold::compare::DrawSample);
WAVEFOLD_COMPILE_LOOP(wavefold::compare::Extremes);
WAVEFOLD_COMPILE_LOOP(wavefold::compare::FarthestVoxel);
WAVEFOLD_COMPILE_LOOP(wavefold::compare::FloatMoments<false>);
WAVEFOLD_COMPILE_LOOP(wavefold::compare::FloatMoments<true>);
WAVEFOLD_COMPILE_LOOP(wavefold::compare::KeepInside);
WAVEFOLD_COMPILE_LOOP(wavefold::compare::LessLevel);
WAVEFOLD_COMPILE_LOOP(wavefold::compare::LowPass);
WAVEFOLD_COMPILE_LOOP(wavefold::compare::MarkSeeds);
WAVEFOLD_COMPILE_LOOP(wavefold::compare::MeasuredProducts);
WAVEFOLD_COMPILE_LOOP(wavefold::compare::Multiply);
WAVEFOLD_COMPILE_LOOP(wavefold::compare::MultiplySpectra);
WAVEFOLD_COMPILE_LOOP(wavefold::compare::NearestAlong);
WAVEFOLD_COMPILE_LOOP(wavefold::compare::PeakOfLags);
WAVEFOLD_COMPILE_LOOP(wavefold::compare::RandomizePhases);
WAVEFOLD_COMPILE_LOOP(wavefold::compare::Resample);
WAVEFOLD_COMPILE_LOOP(wavefold::compare::Residual);
WAVEFOLD_COMPILE_LOOP(wavefold::compare::ReversedKernel);
WAVEFOLD_COMPILE_LOOP(wavefold::engine::Binned<wavefold::compare::ShellTerms>);
WAVEFOLD_COMPILE_LOOP(wavefold::engine::AddUpParts<wavefold::compare::ShellTerms::kTerms>);
WAVEFOLD_COMPILE_LOOP(wavefold::compare::ShiftedProducts<false>);
WAVEFOLD_COMPILE_LOOP(wavefold::compare::ShiftedProducts<true>);
WAVEFOLD_COMPILE_LOOP(wavefold::compare::SoftenEdge);
WAVEFOLD_COMPILE_LOOP(wavefold::compare::SpectrumProducts);
WAVEFOLD_COMPILE_LOOP(wavefold::compare::SplinePrefilter);
WAVEFOLD_COMPILE_LOOP(wavefold::compare::SumLagsAlongX);
WAVEFOLD_COMPILE_LOOP(wavefold::compare::SumLagsAlongY);
WAVEFOLD_COMPILE_LOOP(wavefold::compare::SumLagsAlongZ);
WAVEFOLD_COMPILE_LOOP(wavefold::compare::SumPowerAlongZ);
WAVEFOLD_COMPILE_LOOP(wavefold::compare::ToIntegers);
WAVEFOLD_COMPILE_LOOP(wavefold::compare::WedgeAmplitudes);
WAVEFOLD_COMPILE_LOOP(wavefold::compare::Weigh);
WAVEFOLD_COMPILE_LOOP(wavefold::compare::WeighShells);
WAVEFOLD_COMPILE_LOOP(wavefold::compare::WeightedPower);
WAVEFOLD_COMPILE_LOOP(wavefold::compare::WeightedSums);
