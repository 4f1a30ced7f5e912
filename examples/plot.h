// Heat maps as SVG, for the examples.
#pragma once

#include <algorithm>
#include <array>
#include <ostream>
#include <string>
#include <vector>

namespace plot {

struct HeatMap {
  std::string title;
  std::vector<double> values;  ///< Row-major, the bottom row first.
  int columns;
  double low, high;                              ///< The ends of the colour scale.
  std::array<std::string, 2> across, up, scale;  ///< Labels for the ends of each.
};

inline constexpr int kBands = 16;
inline constexpr int kWidth = 600;
inline constexpr int kHeight = 256;

/// From dark blue through green to yellow.
inline std::string colour(int band) {
  const int t = 255 * band / (kBands - 1);
  const int red = t < 128 ? 60 - (t / 4) : 28 + (225 * (t - 128) / 127);
  const int blue = t < 128 ? 100 + (t / 3) : 142 - (105 * (t - 128) / 127);
  return "rgb(" + std::to_string(red) + "," + std::to_string(15 + (216 * t / 255)) + "," +
         std::to_string(blue) + ")";
}

inline void label(std::ostream& out, int x, int y, const char* anchor, const std::string& text) {
  out << "<text x='" << x << "' y='" << y << "' text-anchor='" << anchor << "'>" << text
      << "</text>\n";
}

/// Each band of colour is one path, of runs along the rows.
inline void draw(std::ostream& out, const HeatMap& map) {
  const auto rows = static_cast<int>(map.values.size()) / map.columns;
  const auto band = [&](int row, int column) {
    const double share =
        (map.values[(row * map.columns) + column] - map.low) / (map.high - map.low);
    return share > 0 ? static_cast<int>(std::min(share * kBands, kBands - 1.0)) : 0;
  };
  std::array<std::string, kBands> paths;
  for (int row = 0; row < rows; ++row) {
    for (int start = 0, end = 0; start < map.columns; start = end) {
      while (end < map.columns && band(row, end) == band(row, start)) ++end;
      paths[band(row, start)] += "M" + std::to_string(start) + " " + std::to_string(rows - row) +
                                 "H" + std::to_string(end);
    }
  }
  out << "<svg width='" << kWidth << "' height='" << kHeight << "' viewBox='0 0.5 " << map.columns
      << ' ' << rows
      << "' preserveAspectRatio='none' shape-rendering='crispEdges' stroke-width='1.1'>\n";
  for (int i = 0; i < kBands; ++i)
    out << "<path stroke='" << colour(i) << "' d='" << paths[i] << "'/>\n";
  out << "</svg>\n";
  for (int i = 0; i < kBands; ++i) {
    out << "<rect x='" << kWidth + 15 << "' y='" << kHeight - ((i + 1) * kHeight / kBands)
        << "' width='15' height='" << kHeight / kBands << "' fill='" << colour(i) << "'/>\n";
  }
  label(out, kWidth / 2, -8, "middle", map.title);
  for (int end = 0; end < 2; ++end) {
    const int y = end == 0 ? kHeight : 10;
    label(out, end * kWidth, kHeight + 16, end == 0 ? "start" : "end", map.across[end]);
    label(out, -6, y, "end", map.up[end]);
    label(out, kWidth + 35, y, "start", map.scale[end]);
  }
}

/// One below the other.
inline void write(std::ostream& out, const std::vector<HeatMap>& maps) {
  constexpr int kPitch = kHeight + 55;
  out << "<svg xmlns='http://www.w3.org/2000/svg' width='" << kWidth + 140 << "' height='"
      << kPitch * maps.size()
      << "' font-family='sans-serif' font-size='13'>\n<rect width='100%' height='100%' "
         "fill='white'/>\n";
  for (int top = 28; const HeatMap& map : maps) {
    out << "<g transform='translate(55 " << top << ")'>\n";
    draw(out, map);
    out << "</g>\n";
    top += kPitch;
  }
  out << "</svg>\n";
}

}  // namespace plot
