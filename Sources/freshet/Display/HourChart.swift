import Model
import Status

/// A learned rhythm as bars, by hour of the day.
enum HourChart {
  private static let bars: [Character] = Array(" ▁▂▃▄▅▆▇█")
  private static let height: Int = 3

  static func lines(_ hours: [Double]) -> [Text] {
    let top: Double = max(hours.max() ?? 1, 1e-9)
    let levels: [Int] = hours.map { max(1, Int(($0 / top * Double(height * 8)).rounded())) }
    let rows: [Text] = (0..<height).reversed().map { row in
      Text(
        "  " + levels.map { String(repeating: bars[min(max($0 - row * 8, 0), 8)], count: 2) }.joined(), .cyan)
    }
    let scale: String = stride(from: 0, to: 24, by: 3).map { $0.padded(2) + "    " }.joined()
    return [Text("When it changes, by local hour", .bold)] + rows + [Text("  " + scale, .dim)]
  }
}
