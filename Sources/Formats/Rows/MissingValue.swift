import Model

/// What publishers write in place of a number that they don't have.
package enum MissingValue {
  private static let words: Set<String> = [
    "na", "nan", "null", "nil", "none", "nd", "nr", "ns", "nodata", "missing", "unknown", "notavailable",
    "notapplicable", "suppressed", "undefined", "tbd", "ka",
  ]

  private static let spreadsheetErrors: Set<String> = ["#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?"]

  /// Such as `NA`, `#N/A`, `..`, `\N` or `(D)`.
  package static func isMarker(_ text: String) -> Bool {
    let bare: String = text.trimmed
    guard !spreadsheetErrors.contains(bare) else { return true }
    guard bare.utf8.count <= 20, !bare.contains(where: { $0.isNumber || $0.isCurrencySymbol || $0 == "%" })
    else { return false }
    let letters: String = bare.lowercased().filter(\.isLetter)
    return letters.isEmpty || words.contains(letters)
      || (letters.count <= 2 && "([\\".contains(bare.prefix(1)))
  }
}
