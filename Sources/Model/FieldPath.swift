/// What is left of a dotted path, such as `data.items.0`, on the way down a document.
///
/// It is matched against the names that are met rather than split at its dots, so a name that has
/// dots of its own matches as written.
package struct FieldPath: Equatable, Sendable {
  private let rest: ArraySlice<UInt8>?

  /// `.` is the document itself.
  package init(_ text: String) { rest = text == "." ? nil : Array(text.utf8)[...] }

  private init(rest: ArraySlice<UInt8>?) { self.rest = rest }

  package var hasArrived: Bool { rest == nil }

  /// The rest of the path, if its next step is `*`, which in `records` stands for every member.
  package var afterWildcard: FieldPath? { entering("*".utf8) }

  package static func endsInWildcard(_ text: String) -> Bool { text == "*" || text.hasSuffix(".*") }

  /// The path from the child of that name onward, if it leads through that child.
  package func entering(_ name: some Collection<UInt8>) -> FieldPath? {
    guard let rest, rest.starts(with: name) else { return nil }
    let after: ArraySlice<UInt8> = rest.dropFirst(name.count)
    if after.isEmpty { return FieldPath(rest: nil) }
    return after.first == UInt8(ascii: ".") ? FieldPath(rest: after.dropFirst()) : nil
  }
}

extension JSON {
  /// Nil if there is nothing at the path, which is not the same as a null.
  package func value(at path: FieldPath) -> JSON? {
    if path.hasArrived { return self }
    let children: [Member] = members + elements.enumerated().map { Member(String($0), $1) }
    let ways: [(value: JSON, rest: FieldPath)] = children.reversed().compactMap { child in
      path.entering(child.name.utf8).map { (child.value, $0) }
    }
    return ways.first(where: \.rest.hasArrived)?.value
      ?? ways.lazy.compactMap { $0.value.value(at: $0.rest) }.first
  }
}
