import Formats
import Model

/// How a source writes its numbers: as the job says, or else as its own values show.
package struct Notation {
  /// The job's word.
  package let classifier: PlainClassifier

  /// The mark between thousands, where a number such as `1.234,5` has shown it.
  package let thousands: UInt8?
  let hasDecimalCommas: Bool

  static let point: UInt8 = UInt8(ascii: ".")
  static let comma: UInt8 = UInt8(ascii: ",")

  /// `remembered` is what earlier reads showed, since a later one may hold nothing but `1.500`.
  package init(of rows: StagedRows, options: ReadingOptions, remembered: UInt8?) {
    classifier = PlainClassifier(options, commasSeparate: false)
    let kinds: KindSet = rows.fields.indices.map(rows.kinds).filter { !$0.contains(.plainText) }.reduce([]) {
      $0.union($1)
    }
    switch (kinds.contains(.groupedCommaReal), kinds.contains(.groupedPointReal)) {
    case (true, false): thousands = Notation.point
    case (false, true): thousands = Notation.comma
    case (true, true): thousands = nil
    case (false, false):
      thousands = kinds.contains(remembered == Notation.point ? .plainReal : .commaReal) ? nil : remembered
    }
    hasDecimalCommas = kinds.containsAny(of: [.commaReal, .groupedCommaReal]) || thousands == Notation.point
  }
}
