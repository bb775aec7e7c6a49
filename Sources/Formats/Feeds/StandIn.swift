import Model

/// Carries a character that XML forbids through the parser, as a marker, its number and a semicolon.
enum StandIn {
  /// A private-use character. Where a feed has it, it gets a stand-in too.
  private static let marker: Unicode.Scalar = "\u{f8f0}"

  static func isNeeded(for scalar: Unicode.Scalar) -> Bool {
    guard scalar.value >= 32 else { return !UInt8(scalar.value).isSpace }
    return scalar == marker || scalar.value == 0xfffe || scalar.value == 0xffff
  }

  static func text(for scalar: Unicode.Scalar) -> String { "\(marker)\(scalar.value);" }

  static func restoring(_ text: String) -> String {
    guard text.unicodeScalars.contains(marker) else { return text }
    let pieces = text.unicodeScalars.split(separator: marker, omittingEmptySubsequences: false).map(
      String.init)
    let restored = pieces.dropFirst().map { piece in
      guard let parts = piece.cut(at: ";"), let scalar = UInt32(parts.before).flatMap(Unicode.Scalar.init)
      else { return "\(marker)\(piece)" }
      return "\(scalar)\(parts.after)"
    }
    return pieces[0] + restored.joined()
  }
}
