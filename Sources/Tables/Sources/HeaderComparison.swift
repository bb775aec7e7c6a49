import Formats
import Model

/// Holds each file that a pattern matches to those before it, since a pattern can match what wasn't meant, and
/// a column that is renamed between two files would leave two that are half empty.
struct HeaderComparison {
  private var seen: Set<Field.Identity> = []
  private var last: (name: String, fields: [Field])?

  /// Throws if the file has none of the fields that came before.
  mutating func compare(_ rows: StagedRows, of name: String, hasHeader: Bool) throws(Failure) -> Warning? {
    let fields: [Field] = rows.fields.filter { $0.identity.isPath && !$0.needsValues }
    guard !fields.isEmpty else { return nil }
    let own: Set<Field.Identity> = Set(fields.map(\.identity))
    let new: [Field] = fields.filter { !seen.contains($0.identity) }
    if let last, new.count == fields.count {
      throw Failure(
        .validate, .data,
        "\(name.excerpt(200)) has none of the fields of \(last.name.excerpt(200)), only \(HeaderComparison.listing(new))",
        hint: "narrow the pattern, so that it matches only files of one kind")
    }
    defer {
      seen.formUnion(own)
      last = (name, fields)
    }
    guard hasHeader, !new.isEmpty, let last,
      case let gone = last.fields.filter({ !own.contains($0.identity) }), !gone.isEmpty
    else { return nil }
    return Warning(
      "it has \(HeaderComparison.listing(new)) where \(last.name.excerpt(200)) has \(HeaderComparison.listing(gone)), so each is NULL in the other's rows; narrow the pattern, keep the rest with `columns`, or give the files one header with `filter`",
      topic: "columns")
  }

  private static func listing(_ fields: [Field]) -> String {
    fields.map { "`\($0.name.excerpt())`" }.listed(limit: 5)
  }
}
