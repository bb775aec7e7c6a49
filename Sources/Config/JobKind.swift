/// What a job's keys make it.
enum JobKind: CaseIterable {
  case fetchedTable
  case commandTable
  case queryTable
  case tap
  case file
  case commandFile
  case manifest
  case archive
  case mirror
  case checkout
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
      self = hasTable ? .fetchedTable : has("file") ? .file : JobKind.ofFolder(section)
    } else {
      guard has("run") else { return nil }
      self = hasTable ? .commandTable : has("file") ? .commandFile : .command
    }
  }

  var keepsFiles: Bool { [.file, .commandFile, .manifest, .archive, .mirror, .checkout].contains(self) }

  private static func ofFolder(_ section: Section) -> JobKind {
    if section["unpack"]?.node.scalar.flatMap(Entry.flag) == true { return .archive }
    return section["via"]?.node.scalar?.lowercased() == "git" ? .checkout : .mirror
  }
}
