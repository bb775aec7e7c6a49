/// A job that keeps a table fresh. With `tables` it is the first of them, and holds the others.
package struct TableJob: Equatable, Sendable {
  package var sources: [Source]

  /// Set if its sources are locations.
  package var http: HTTPOptions?

  /// A path, or what may be shown of a server's URL.
  package var database: String

  /// Set if the database is on a server. It is filled in at each run.
  package var server: Template?
  package var table: String

  /// Set if `table` starts with a schema's name and a dot, as it may on a server.
  package var schema: String?
  package var reading: ReadingOptions = ReadingOptions()
  package var filter: Command?
  package var key: [String] = []

  /// Nil keeps the last, and warns.
  package var duplicates: DuplicateRule?

  package var condition: String?
  package var expectations: [JSON.Member] = []

  /// The queries of `validate`, which must return no rows.
  package var checks: [String] = []
  package var appendColumn: String?
  package var keepsHistory: Bool = false
  package var deletion: DeletionRule = DeletionRule()
  package var paging: Paging = .unaided
  package var cursor: CursorRule?
  package var stream: StreamChoice = StreamChoice()

  /// A query whose rows each fill in the source's `{column}` marks.
  package var each: String?

  /// Whether the rows of parents that `each` no longer gives are removed.
  package var deletesOrphans: Bool = false
  package var sourceColumn: String?

  /// The share of sources that may fail while the rest land, in percent.
  package var failureLimit: Double = 0

  /// The longest time between full reads. Nil is never.
  package var refresh: TimeSpan? = .days(1)

  /// Changes when a key that decides what the table holds is edited.
  package var contentSignature: String = ""

  /// The rest of `tables`, each child after its parent. All have the same sources and database.
  package var others: [TableJob] = []

  /// What messages call it, where the job has several tables.
  package var label: String?

  /// The table whose records hold this one's.
  package var parent: String?
  package var nested: [NestedList] = []

  /// The keys that it has from its job, and that may name other tables' columns.
  package var sharedKeys: Set<String> = []

  /// Set in a run, once a local pattern has turned out to be one.
  package var readsMatches: Bool = false

  package init(sources: [Source], database: String, table: String) {
    self.sources = sources
    self.database = database
    self.table = table
  }

  package var all: [TableJob] { [self] + others }

  /// Those of all its tables, each once.
  package var allChecks: [String] {
    var seen: Set<String> = []
    return all.flatMap(\.checks).filter { seen.insert($0).inserted }
  }

  /// Those that are read from the source itself.
  package var roots: [TableJob] { all.filter { $0.parent == nil } }

  /// What the columns of its key are called in its child tables.
  package var keyInChildren: [String] { key.map { "\(nameInSchema)_\($0)" } }

  package var nameInSchema: String {
    schema.map { String(utf8: table.utf8.dropFirst($0.utf8.count + 1)) } ?? table
  }
  package var historyTable: String { table + "_history" }

  /// PostgreSQL would cut a longer name, and could then take it for another.
  package static let serverNameLimit: Int = 63

  package var faultOfNameOnServer: String? {
    let names: [String] = [schema ?? "", nameInSchema + (keepsHistory ? "_history" : "")]
    return names.first { $0.utf8.count > TableJob.serverNameLimit }.map {
      "needs the name `\($0.excerpt(100))`, but PostgreSQL's have \(TableJob.serverNameLimit) bytes at most"
    }
  }

  /// The columns that a history has beside the table's.
  package static let historyTimes: [String] = ["_valid_from", "_valid_to"]

  /// Whether it removes the rows that its sources no longer have.
  package var removesMissingRows: Bool { appendColumn == nil && (key.isEmpty || deletion.deletesMissing) }

  /// Whether its sources are shown as items.
  package var hasManySources: Bool { sources.count > 1 || each != nil || readsMatches }

  /// Does some work for this table, and names it in a failure that doesn't.
  package func named<Value>(in work: () throws -> Value) rethrows -> Value {
    do {
      return try work()
    } catch let failure as Failure {
      throw named(in: failure)
    }
  }

  package func named(in failure: Failure) -> Failure {
    guard let label, failure.kind != .guard, failure.kind != .timeout else { return failure }
    var named: Failure = failure
    named.message = "table `\(label.excerpt())`: \(failure.message)"
    return named
  }
}

extension String {
  /// Whether a job may keep a table of this name.
  package var isTableName: Bool {
    !isEmpty && !utf8.contains(0) && !["sqlite_", "_freshet_"].contains(where: lowercased().hasPrefix)
  }
}

/// What to do when two records of one read have the same key.
package enum DuplicateRule: String, CaseIterable, Sendable {
  case last
  case fail
}

package enum ColumnType: String, CaseIterable, Sendable {
  case text
  case integer
  case real
}

package struct ForcedType: Equatable, Sendable {
  package let column: String
  package let type: ColumnType

  /// Set for dates, which are text: how the source writes them.
  package let datePattern: String?

  package init(column: String, type: ColumnType, datePattern: String? = nil) {
    self.datePattern = datePattern
    self.column = column
    self.type = type
  }
}

package struct DeletionRule: Equatable, Sendable {
  package var deletesMissing: Bool = false

  /// The share of a destination that one run may remove, in percent. 100 turns the guard off.
  package var limit: Double = 50

  /// Removals up to this many are never too large a share.
  package static let smallRemoval: Int = 10

  package init() {}

  package func forbids(removing removed: Int, of before: Int, leaving after: Int) -> Bool {
    guard limit < 100, removed > 0 else { return false }
    return after == 0
      || (removed > DeletionRule.smallRemoval && Double(removed) * 100 > limit * Double(before))
  }
}
