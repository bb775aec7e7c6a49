import HTTP
import Model
import OS

/// One row of `each`. Without `each` there is one, with no columns.
package struct ParentRow: Sendable {
  enum Place {
    case url
    case path

    /// A path in which only the job's own wildcards count.
    case pattern
  }
  let columns: [String]
  let values: [Stored]

  /// The indexes of those that the job's body or headers have a mark for. Nil if they have no mark at all.
  var requestColumns: [Int]?

  var requestValues: [Stored] { (requestColumns ?? []).map { values[$0] } }

  /// With a fault, the location must not be read.
  func fill(location written: Template, as place: Place) -> (location: Template, fault: Failure?) {
    var fault: Failure?
    let location: Template = written.mappingLiterals { text in
      fill(text) { value, before, after in
        fault = fault ?? ParentRow.fault(of: value, between: before, and: after, isWeb: place == .url)
        return place == .url ? value.percentEncoded : place == .pattern ? FilePattern.escaping(value) : value
      }
    }
    return (location, fault)
  }

  /// For a place where values need no encoding.
  func fill(_ written: Template) -> Template { written.mappingLiterals { fill($0) { value, _, _ in value } } }

  /// Replaces `{column}` and `{column:raw}`, in one pass, so that no value is taken for a mark.
  private func fill(
    _ text: String,
    as encode: (_ value: String, _ before: String, _ after: String) -> String
  ) -> String {
    var filled: String = ""
    var rest: String = text
    while !values.isEmpty, let opening: (before: String, after: String) = rest.cut(at: "{") {
      filled = filled + opening.before
      rest = opening.after
      guard let mark: (before: String, after: String) = rest.cut(at: "}"),
        let column: Int = columns.firstIndex(where: { mark.before == $0 || mark.before == $0 + ":raw" })
      else {
        filled += "{"
        continue
      }
      let value: String = values[column].json.scalarText ?? ""
      filled = filled + (mark.before == columns[column] ? encode(value, filled, mark.after) : value)
      rest = mark.after
    }
    return filled + rest
  }

  /// No encoding keeps a step of dots alone, or an empty one, from leading to another place.
  private static func fault(of value: String, between before: String, and after: String, isWeb: Bool)
    -> Failure?
  {
    let step: String =
      before.reversed().prefix { $0 != "/" }.reversed() + value + after.prefix { !"/?#".contains($0) }
    let leadsAway: Bool = ["", ".", ".."].contains(step) && !before.contains("?")
    guard leadsAway || !isWeb && value.utf8.contains(where: { $0 == 0 || $0 == 47 }) else { return nil }
    return Failure(
      .fetch, .data, "`each` gives \(value.json.text.excerpt()), which can't be a step of a path",
      hint: "leave that row out of the query, or write {column:raw} to allow it")
  }
}
