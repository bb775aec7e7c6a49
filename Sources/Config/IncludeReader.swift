import Model
import OS

/// Gathers the entries under `jobs`: the main config's, and then those of each file that `include` names.
struct IncludeReader {
  private(set) var jobs: [Entry] = []
  private(set) var files: ConfigFiles

  /// Where each job is, by its name.
  private var homes: [String: String] = [:]

  /// Of the included files together, with their aliases written out.
  private var weight: Int = 0

  private static let fileLimit: Int = 10_000

  init(_ top: Section, files: ConfigFiles) {
    self.files = files
    take(top["jobs"], in: files.main)
    guard let include: Entry = top["include"] else { return }
    for entry in include.items() {
      for path in matches(of: entry) where weight <= YAMLParser.weightLimit {
        read(path, problems: Problems(in: path, among: entry.problems))
      }
    }
    if weight > YAMLParser.weightLimit {
      include.complain("names files that are too large together", fix: "split the jobs among several configs")
    }
  }

  private mutating func matches(of entry: Entry) -> [String] {
    guard let text: String = entry.text() else { return [] }
    let path: String = Path.resolve(text, from: FilePattern.escaping(Path.parent(of: files.main)))
    let pattern = FilePattern(path)
    do {
      let found: [String] = try files.include(pattern)
      // Without this, a mistyped or unmounted folder would pass for one with no jobs.
      let needed: String = FilePattern.hasWildcard(path) ? pattern.base : FilePattern.unescaping(path)
      guard let status: FileStatus = FileSystem.status(of: needed) else {
        files.note(needed)
        entry.complain(
          "names \(needed), which isn't there", fix: "a relative path starts at the config's folder")
        return []
      }
      if status.isFolder, needed != pattern.base {
        entry.complain("names a folder", fix: "write a pattern, like \(text.excerpt())/*.yaml")
      }
      guard files.included.count > IncludeReader.fileLimit else { return found }
      entry.complain(
        "matches more than \(IncludeReader.fileLimit.counted("file"))", fix: "narrow the pattern")
    } catch {
      entry.complain("can't be searched: \(error is Stop ? "it takes too long" : "\(error)")")
    }
    return []
  }

  private mutating func read(_ path: String, problems: Problems) {
    do {
      let text: [UInt8] = try FileSystem.readBytes(path)
      // A file whose jobs are all commented out is empty.
      guard let root: YAMLNode = YAMLParser.parse(text, problems: problems), !root.isNull else { return }
      weight += root.weight
      guard root.entries?.contains(where: { $0.key == "jobs" }) == true else {
        return problems.add(
          line: root.line, "there is no `jobs` key", fix: "start an included file with `jobs:`")
      }
      let top = Section(ConfigReader.entries(of: root, problems: problems), known: ["jobs"]) {
        ConfigReader.keys.contains($0) ? "it belongs in \(Path.name(of: files.main))" : nil
      }
      take(top["jobs"], in: path)
    } catch {
      problems.add(line: nil, "\(error)")
    }
  }

  private mutating func take(_ list: Entry?, in path: String) {
    guard let list, !list.node.isNull else { return }
    for entry in list.entries(like: "{NAME: {from: URL, table: TABLE}}") {
      if let home: String = homes[entry.key] {
        entry.complain("is already a job, at \(home)", fix: "rename one of them")
      } else {
        homes[entry.key] = "\(Path.shortened(path, from: Path.parent(of: files.main))):\(entry.line)"
        jobs.append(entry)
      }
    }
  }
}
