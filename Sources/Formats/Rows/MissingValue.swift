import Model

/// What publishers write in place of a number that they don't have.
package enum MissingValue {
  private static let words: Set<String> = [
    "na", "nan", "null", "nil", "none", "nd", "nr", "ns", "nodata", "missing", "unknown", "notavailable",
    "notapplicable", "suppressed", "undefined", "tbd", "ka",
  ]

  /// Such as `NA`, `#N/A`, `..`, `\N` or `(D)`.
  package static func isMarker(_ text: String) -> Bool {
    let bare: String = text.trimmed
    guard bare.utf8.count <= 20, !bare.contains(where: \.isNumber) else { return false }
    let letters: String = bare.lowercased().filter(\.isLetter)
    return letters.isEmpty || words.contains(letters)
      || (letters.count <= 2 && "([\\".contains(bare.prefix(1)))
  }
}
