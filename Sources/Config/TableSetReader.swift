import Model

/// Reads `tables`: an entry for each table, with the job's own keys for defaults.
struct TableSetReader {
  private struct Written {
    let entry: Entry
    let own: Section

    /// With those that it has from the job.
    let keys: Section
    let parent: String?
  }

  private let written: [Written]
  private let job: Section
  private let readTable: (Section) -> TableJob

  /// These are about the payload, which a child never sees.
  private static let rootKeys: [String] = [
    "member", "sheet", "filter", "expect", "format", "encoding", "delimiter", "quote", "comment", "skip",
    "footer",
    "shape", "lenient", "append", "source_column", "stream", "metadata",
  ]
  private static let keys: [String] =
    FormatReader.keys.map(\.name) + [
      "parent", "key", "where", "history", "duplicates", "delete_missing", "max_delete", "pages", "filter",
      "expect", "append", "source_column", "stream", "metadata", "validate",
    ]

  /// The first table, which holds the others. `each` reads one from its keys.
  static func read(_ job: Section, each readTable: @escaping (Section) -> TableJob) -> TableJob? {
    guard let list: Entry = job["tables"] else { return nil }
    let entries: [Entry] = list.entries(like: "{stops: {member: stops.txt, key: stop_id}}")
    if list.node.entries?.isEmpty == true {
      list.complain("is empty", fix: "give it an entry for each table")
    }
    guard entries.count <= Config.tableLimit else {
      list.complain("has more than \(Config.tableLimit) entries", fix: "split them among several jobs")
      return nil
    }
    let reader = TableSetReader(written: entries.map { written($0, in: job) }, job: job, readTable: readTable)
    var tables: [TableJob] = reader.written.filter { $0.parent == nil }.flatMap {
      reader.family(of: $0, under: nil)
    }
    reader.checkParents(reached: tables)
    guard !tables.isEmpty else { return nil }
    tables[0].others = Array(tables.dropFirst())
    return tables[0]
  }

  private static func written(_ entry: Entry, in job: Section) -> Written {
    let own = Section(entry.node.isNull ? [] : entry.entries(like: "{key: id}"), known: keys) { key in
      JobKeys.names.contains(key) ? "it is the same for all tables, so it belongs beside `tables`" : nil
    }
    let isChild: Bool = own["parent"] != nil
    let dropped: [String] =
      ["tables"] + (isChild ? rootKeys + ["records", "name_column", "header", "pages"] : [])
    let name = Entry(
      YAMLNode.Entry(
        key: "table", line: entry.line, value: YAMLNode(line: entry.line, .scalar(entry.key, isPlain: false))),
      problems: entry.problems)
    let keys: Section = Inheritance.merging(
      Section(own.entries.filter { $0.key != "pages" } + [name]),
      with: Section(job.entries.filter { !dropped.contains($0.key) }))
    return Written(entry: entry, own: own, keys: keys, parent: own["parent"].map { $0.text() ?? "" })
  }

  /// The table, and then each child with its own children.
  private func family(of given: Written, under parent: TableJob?) -> [TableJob] {
    var table: TableJob = readTable(given.keys)
    table.parent = parent?.table
    table.label = written.count > 1 ? table.table : nil
    table.sharedKeys = Set(["types", "nulls"].filter { given.own[$0] == nil && job[$0] != nil })
    JobReader.checkCompanions(
      in: Section(
        given.keys.entries.filter { given.own[$0.key] != nil || JobKeys.byName[$0.key]?.companion == nil }))
    TableReader.checkNames(in: table, section: given.keys, beside: parent?.keyInChildren ?? [])
    if let parent {
      checkChild(given, of: parent)
      if given.own["pages"] != nil { table.paging = .off }
      TableSetReader.tie(&table, to: parent)
    } else {
      checkRoot(given, as: table)
    }
    let children: [[TableJob]] = written.filter { $0.parent == given.entry.key }.map {
      family(of: $0, under: table)
    }
    table.nested = children.map { NestedList(of: $0[0]) }
    return [table] + children.joined()
  }

  /// Two parents can have a child in common, such as a label, so a child's key holds only within its parent.
  private static func tie(_ child: inout TableJob, to parent: TableJob) {
    let inherited: [[UInt8]] = parent.keyInChildren.map(\.folded)
    if !child.key.isEmpty {
      child.key = parent.keyInChildren.filter { !child.key.map(\.folded).contains($0.folded) } + child.key
    }
    child.reading.types.removeAll { inherited.contains($0.column.folded) }
    for (column, name) in zip(parent.key, parent.keyInChildren) {
      child.reading.types += parent.reading.types.filter { $0.column.folded == column.folded }.map {
        ForcedType(column: name, type: $0.type, datePattern: $0.datePattern)
      }
    }
  }

  private func checkRoot(_ given: Written, as table: TableJob) {
    given.own["pages"]?.complain("is the same for all tables", fix: "put it beside `tables`")
    if job["cursor"] != nil, table.key.isEmpty {
      given.entry.complain("needs `key`, since the job's `cursor` brings only some of the rows")
    }
  }

  private func checkChild(_ given: Written, of parent: TableJob) {
    let own: Section = given.own
    if own["records"] == nil {
      given.entry.complain("needs `records`, the path to its list in each record of its parent")
    }
    if parent.key.isEmpty {
      own["parent"]?.complain(
        "names a table with no `key`", fix: "give that one a key, which its children are tied to")
    }
    for key in TableSetReader.rootKeys where own[key]?.node.isNull == false {
      own[key]?.complain("can't be used with `parent`", fix: "remove it, or move it to the parent")
    }
    if own["header"]?.node.isNull == false, own["header"]?.node.items == nil {
      own["header"]?.complain("can only be a list of names beside `parent`")
    }
    if own["delete_missing"]?.node.scalar.flatMap(Entry.flag) == false {
      own["delete_missing"]?.complain(
        "can't be off with `parent`, since children are replaced whenever their parent is read",
        fix: "keep the old ones with `history`")
    }
    if let pages: Entry = own["pages"], PagingReader.paging(pages) != .off {
      pages.complain(
        "can only be `none` with `parent`", fix: "to fetch the rest of each list, use a job with `each`")
    }
  }

  private func checkParents(reached: [TableJob]) {
    let names: [String] = written.map(\.entry.key)
    for given in written where !reached.contains(where: { $0.table == given.entry.key }) {
      guard let parent: String = given.parent, !parent.isEmpty else { continue }
      if names.contains(parent) {
        given.own["parent"]?.complain(
          "never leads to a table that is read from the source", fix: "remove it from one of them")
      } else {
        given.own["parent"]?.complain(
          "names `\(parent.excerpt())`, which is not one of `tables`",
          fix: names.nearest(to: parent).map { "did you mean `\($0)`?" })
      }
    }
  }
}

extension Section {
  /// Whether some table has that key without the job's saying so. A tap gives its tables their keys.
  func implies(_ key: String) -> Bool {
    key == "key" && self["tap"] != nil && self["parent"] == nil
      || self["tables"]?.node.entries?.contains { $0.value.entries?.contains { $0.key == key } == true }
        == true
  }
}

extension Config {
  /// Of one job's `tables`. Each is one more pass over a payload.
  package static let tableLimit: Int = 200
}
