/// The list in each of a table's records that holds a child table's records.
package struct NestedList: Equatable, Sendable {
  /// The child.
  package let table: String

  /// The child's `records` up to its first `*`, and from there on. `.` is an empty path.
  package let outerPath: String
  package let innerPath: String

  /// Whether the job knows that a record may hold only the first page of its list.
  package let mayBeCut: Bool

  package init(of child: TableJob) {
    self.init(table: child.table, records: child.reading.records ?? ".", mayBeCut: child.paging == .off)
  }

  package init(table: String, records: String, mayBeCut: Bool) {
    let steps: [Substring] = records.split(separator: ".")
    let outer: [Substring] = Array(steps.prefix { $0 != "*" })
    self.table = table
    outerPath = outer.isEmpty ? "." : outer.joined(separator: ".")
    innerPath = outer.count == steps.count ? "." : steps.dropFirst(outer.count).joined(separator: ".")
    self.mayBeCut = mayBeCut
  }
}
