import HTTP
import Model

/// One row of `each`. Without `each` there is one, with no columns.
package struct ParentRow {
  let columns: [String]
  let values: [Stored]

  /// With a fault, the location must not be read.
  func fill(location written: Template, isWeb: Bool) -> (location: Template, fault: Failure?) {
    var fault: Failure?
    let location: Template = written.mappingLiterals { text in
      fill(text) { value, before, after in
        fault = fault ?? ParentRow.fault(of: value, between: before, and: after, isWeb: isWeb)
        return isWeb ? value.percentEncoded : value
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
