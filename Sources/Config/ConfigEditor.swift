import Model

/// Adds to a config as text, so that its comments and order survive.
package enum ConfigEditor {
  /// `job` is the job's lines, indented from zero in steps of two spaces. Nil if `jobs` is written
  /// in a way that lines can't be added to.
  package static func appending(job: [String], to config: String) -> String? {
    let ending: String = config.utf8.contains(13) ? "\r\n" : "\n"
    var lines: [String] = config.lines
    if lines.last == "" { lines.removeLast() }
    func isContent(_ line: String) -> Bool { !line.trimmed.isEmpty && !line.trimmed.hasPrefix("#") }
    func isJobsKey(_ line: String) -> Bool {
      ["jobs", "\"jobs\"", "'jobs'"].contains(line.cut(at: ":")?.before.replacing("\u{feff}", with: "") ?? "")
    }
    if !lines.contains(where: isJobsKey) { lines.append("jobs:") }
    guard let start: Int = lines.firstIndex(where: isJobsKey),
      let parts: (before: String, after: String) = lines[start].cut(at: ":")
    else { return nil }

    let inline: String = (parts.after.cut(at: " #")?.before ?? parts.after).trimmed
    guard ["", "{}", "~", "null"].contains(inline) else { return nil }
    if !inline.isEmpty {
      lines[start] = parts.before + ":" + (parts.after.cut(at: " #").map { " #" + $0.after } ?? "")
    }
    let next: Int = lines[(start + 1)...].firstIndex { isContent($0) && !$0.hasPrefix(" ") } ?? lines.count
    // Comments at the margin belong to the key that follows them.
    let last: Int = lines[start..<next].lastIndex { $0.hasPrefix(" ") && !$0.trimmed.isEmpty } ?? start
    let indent: String =
      lines[(start + 1)..<next].first(where: isContent).map { String($0.prefix { $0 == " " }) } ?? "  "
    let added: [String] = job.map {
      $0.isEmpty ? $0 : indent + ($0.hasPrefix("  ") ? indent + $0.dropFirst(2) : $0)
    }
    lines.insert(contentsOf: (last == start ? [] : [""]) + added, at: last + 1)
    return lines.joined(separator: ending) + ending
  }
}
