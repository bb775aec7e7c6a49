import Formats
import Model

/// Holds each of a job's files to those before it. A pattern can match what wasn't meant, a column that is renamed
/// would leave two that are half empty, and keys that go by count fit only files that are laid out alike.
struct SiblingComparison {
  private var seen: Set<String> = []
  private var last: (name: String, fields: [String])?
  private var lastTop: (name: String, rowAbove: String)?
  private var lastEnd: (name: String, footerRows: Int)?

  mutating func compare(layout shape: Shape?, of name: String, footer: Int?) -> [Warning] {
    [compare(topOf: shape, of: name), compare(endOf: shape, of: name, footer: footer)].compactMap { $0 }
  }

  private mutating func compare(topOf shape: Shape?, of name: String) -> Warning? {
    guard let own: String = shape?.rowAbove else { return nil }
    defer { lastTop = (name, own) }
    guard let lastTop, lastTop.rowAbove != own else { return nil }
    return Warning(
      "\(name.excerpt(200)) and \(lastTop.name.excerpt(200)) differ in the last line that `skip` leaves out, so a record may be lost or columns swapped; give each layout a job, or all files one with `filter`",
      topic: "header")
  }

  private mutating func compare(endOf shape: Shape?, of name: String, footer: Int?) -> Warning? {
    guard let footer, let own: Int = shape?.footerRows else { return nil }
    defer { lastEnd = (name, own) }
    guard let lastEnd, min(own, footer) != min(lastEnd.footerRows, footer) else { return nil }
    let (short, long) = own < lastEnd.footerRows ? (name, lastEnd.name) : (lastEnd.name, name)
    return Warning(
      "\(short.excerpt(200)) has fewer last rows that look like a total or a note than \(long.excerpt(200)), so `footer: \(footer)` may drop a record of it; leave such rows out with `where` instead",
      topic: "footer")
  }

  static func fields(of rows: StagedRows) -> [String] {
    rows.fields.filter { $0.identity.isPath && !$0.needsValues }.map(\.name)
  }

  /// Throws if the file has none of the fields that came before.
  mutating func compare(_ fields: [String], of name: String, hasHeader: Bool) throws(Failure) -> Warning? {
    guard !fields.isEmpty else { return nil }
    let own: Set<String> = Set(fields)
    let new: [String] = fields.filter { !seen.contains($0) }
    if let last, new.count == fields.count {
      throw Failure(
        .validate, .data,
        "\(name.excerpt(200)) has none of the fields of \(last.name.excerpt(200)), only \(SiblingComparison.listing(new))",
        hint: "narrow the pattern, so that it matches only files of one kind")
    }
    defer {
      seen.formUnion(own)
      last = (name, fields)
    }
    guard hasHeader, !new.isEmpty, let last,
      case let gone = last.fields.filter({ !own.contains($0) }), !gone.isEmpty
    else { return nil }
    return Warning(
      "\(name.excerpt(200)) has \(SiblingComparison.listing(new)) where \(last.name.excerpt(200)) has \(SiblingComparison.listing(gone)), so each is NULL in the other's rows; narrow the pattern, keep the rest with `columns`, or give the files one header with `filter`",
      topic: "columns")
  }

  private static func listing(_ fields: [String]) -> String {
    fields.map { "`\($0.excerpt())`" }.listed(limit: 5)
  }
}
