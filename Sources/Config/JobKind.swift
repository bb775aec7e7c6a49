/// What a job's keys make it.
enum JobKind: CaseIterable {
  case fetchedTable
  case commandTable
  case queryTable
  case tap
  case file
  case manifest
  case mirror
  case command

  /// Nil if the keys don't say both where from and where to.
  init?(_ section: Section) {
    func has(_ key: String) -> Bool { section[key] != nil }
    let hasTable: Bool = has("table") || has("tables")
    if has("tap") {
      self = .tap
    } else if has("sql") {
      guard hasTable else { return nil }
      self = .queryTable
    } else if has("manifest") {
      guard has("folder") else { return nil }
      self = .manifest
    } else if has("from") {
      guard hasTable || has("file") || has("folder") else { return nil }
      self = hasTable ? .fetchedTable : has("file") ? .file : .mirror
    } else {
      guard has("run") else { return nil }
      self = hasTable ? .commandTable : .command
    }
  }
}
