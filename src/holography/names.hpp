#pragma once

#include "core/choices.hpp"
#include "wavefold/holography.hpp"

namespace wavefold::holography {

inline constexpr Choices<Model, 2> kModels{
    "model", {{{"angular_spectrum", Model::angular_spectrum}, {"fresnel", Model::fresnel}}}};
inline constexpr Choices<Padding, 4> kPaddings{
    "padding",
    {{{"edge", Padding::edge}, {"mean", Padding::mean}, {"zero", Padding::zero}, {"none", Padding::none}}}};
inline constexpr Choices<Form, 5> kForms{"form",
                                         {{{"complex", Form::complex},
                                           {"amplitude", Form::amplitude},
                                           {"intensity", Form::intensity},
                                           {"phase", Form::phase},
                                           {"real", Form::real}}}};
inline constexpr Choices<Metric, 5> kMetrics{"metric",
                                             {{{"tog", Metric::tog},
                                               {"gradient", Metric::gradient},
                                               {"tamura", Metric::tamura},
                                               {"l1", Metric::l1},
                                               {"peak", Metric::peak}}}};
inline constexpr Choices<Extreme, 2> kExtremes{"extreme", {{{"max", Extreme::max}, {"min", Extreme::min}}}};
inline constexpr Choices<Surface, 2> kSurfaces{"surface",
                                               {{{"plane", Surface::plane}, {"quadric", Surface::quadric}}}};
inline constexpr Choices<Geometry, 4> kGeometries{"geometry",
                                                  {{{"auto", Geometry::automatic},
                                                    {"off_axis", Geometry::off_axis},
                                                    {"in_line", Geometry::in_line},
                                                    {"field", Geometry::field}}}};

}  // namespace wavefold::holography
