import Bytes
import Model
import OS

/// A file is written through its attributes, such as `eol` or Git LFS's filter, so it can be out of date though
/// its content in git is the same. git's own checkout overlooks that.
struct Conversions {
  let checkout: Checkout

  /// Made only if it is needed.
  let scratch: Staging

  private var git: Git { checkout.git }

  private static let attributes: [String] = [
    "text", "eol", "crlf", "ident", "filter", "working-tree-encoding",
  ]
  private static let pointerStart: String = "version https://git-lfs"

  /// The files that two commits have alike, but for their attributes.
  func reconverted(from old: String?, to new: String, beside differences: [Checkout.Difference]) throws
    -> [String]
  {
    guard let old, differences.contains(where: { Path.name(of: $0.name) == ".gitattributes" }) else {
      return []
    }
    let changed: Set<String> = Set(differences.map(\.name))
    let names: [String] = try git.call(["ls-tree", "-r", "-z", new]).records.compactMap {
      $0.hasPrefix("100") ? $0.cut(at: "\t")?.after : nil
    }.filter { !changed.contains($0) }
    guard !names.isEmpty else { return [] }
    let (before, after): ([String], [String]) = (
      try attributes(of: names, in: old), try attributes(of: names, in: new)
    )
    return zip(names, zip(before, after)).filter { $1.0 != $1.1 }.map(\.0)
  }

  /// The files that stand in for their content, as in a clone that was made without git-lfs.
  func pointers() throws -> [String] {
    try git.call(["ls-files", "-z", "--", ":(attr:filter=lfs)"]).records.filter {
      FileSystem.status(of: "\(git.folder)/\($0)", following: false)?.isRegular == true
        && (try? FileSystem.readBytes("\(git.folder)/\($0)", limit: 1024))?.starts(
          with: Conversions.pointerStart.utf8) == true
    }
  }

  /// Those of these files that a checkout of the commit would write with other bytes.
  func outdated(among names: [String], in commit: String, until stop: StopSignal) throws -> [String] {
    guard !names.isEmpty else { return [] }
    let fresh: String = scratch.path + "/compared"
    try scratch.make()
    defer { FileSystem.removeTree(fresh) }
    try checkout.write(names, of: commit, under: fresh)
    return try names.filter { name in
      guard let held: LocalFile = try? LocalFile(path: "\(git.folder)/\(name)") else { return true }
      let wanted = try LocalFile(path: "\(fresh)/\(name)")
      return try held.size != wanted.size
        || SHA256.hex(of: held, until: stop) != SHA256.hex(of: wanted, until: stop)
    }
  }

  /// One text for each name. git prints a name, an attribute and its value, each ended by a NUL.
  private func attributes(of names: [String], in commit: String) throws -> [String] {
    let index: String = scratch.path + "/attributes.index"
    try scratch.make()
    try git.call(["read-tree", commit], index: index)
    let fields: [String.UTF8View.SubSequence] = try git.call(
      ["check-attr", "--cached", "-z", "--stdin"] + Conversions.attributes, input: names, index: index
    ).utf8.split(separator: 0, omittingEmptySubsequences: false)
    let width: Int = 3 * Conversions.attributes.count
    return stride(from: 0, through: fields.count - width, by: width).map { start in
      stride(from: start + 2, to: start + width, by: 3).map { String(utf8: fields[$0]) }.joined(
        separator: " ")
    }
  }
}
