import Model

/// A way in which bytes hold records.
package protocol RecordFormat: SendableMetatype {
  static var name: Format { get }

  /// Whether a value says that it is a number. If not, its column is numeric only if all of it looks so.
  static var hasTypes: Bool { get }

  /// Whether it names its fields apart from its records, so that they are there even with no record.
  static var hasHeader: Bool { get }

  /// Whether it has no way to say that there are no records, other than having no bytes.
  static var mayBeEmpty: Bool { get }

  /// Whether it applies `columns` and the order's probes as it reads, which saves a pass. If not, that is
  /// done for it.
  static var picksFields: Bool { get }

  /// Whether an archive with these members is one document of its own, and so is not to be taken apart.
  static func isDocument(withMembers names: [String]) -> Bool

  /// Asked where neither the job nor an earlier run names a format. Nil if the payload is not of this one.
  static func claim(_ input: FormatInput) -> FormatClaim?

  /// Throws a `FormatError` rather than lose or bend a value. It sets `reading.shape` once it is sure
  /// that the payload is of this format, so that later payloads are held to it.
  static func read(_ input: FormatInput, into rows: StagedRows, noting reading: inout Reading) throws
}

extension RecordFormat {
  package static var hasHeader: Bool { false }
  package static var mayBeEmpty: Bool { false }
  package static var picksFields: Bool { false }
  package static func isDocument(withMembers names: [String]) -> Bool { false }
}

/// How sure a format is that a payload is its own. The surest reads it; of equals, the first listed.
package enum FormatClaim: Comparable {
  /// Only if it is nothing else.
  case lastResort
  case possible

  /// Its name or its media type says so.
  case named

  /// Its content says so.
  case evident
}
