import Model
import OS

/// Reads the keys of jobs that keep files: one, those of a manifest, or a mirrored folder.
enum FileReader {
  private static let oneFile: JobKey.Need = JobKey.Need(
    kinds: [.file], description: "jobs with `from` and `file`")
  private static let manyFiles: JobKey.Need = JobKey.Need(
    kinds: [.manifest, .mirror], description: "folders from `from` or `manifest`")

  /// Each is read according to the others.
  static let keys: [JobKey] = [
    JobKey("file", oneFile, .content, rivals: ["table", "tables"]), JobKey("sha256", oneFile, .content),
    JobKey(
      "folder", manyFiles, .content, rivals: ["table", "tables", "file"], synonyms: ["dir", "directory"]),
    JobKey("exclude", manyFiles, .content),
    JobKey("via", JobKey.Need(kinds: [.mirror], description: "jobs with `from` and `folder`"), .content),
  ]

  static func work(_ section: Section, signature: String, folder: String) -> Work? {
    guard let source: Entry = section["manifest"] ?? section["from"],
      let place: Entry = section["file"] ?? section["folder"],
      let path: String = PlaceReader.path(place, from: folder)
    else { return nil }
    var rules: FileRules = rules(section, destination: path)
    rules.contentSignature = signature
    let http: HTTPOptions = HTTPReader.read(section, folder: folder)
    if source.key == "manifest" { return SourceReader.location(source).map { .manifest($0, http, rules) } }

    let tool: MirrorTool? = place.key == "folder" ? section["via"]?.choice() ?? .rsync : nil
    guard
      let location: Template = tool == nil
        ? SourceReader.location(source) : source.text().flatMap({ _ in source.template() })
    else { return nil }
    if let written: String = location.constant, MirrorTool.isLocal(written),
      FileSystem.overlap(Path.resolve(written, from: folder), rules.destination)
    {
      place.complain(
        tool == nil ? "is the source itself" : "and the source lie inside one another",
        fix: "choose a place outside the source")
    }
    if tool == nil { PlaceReader.checkIsNotRemote(source, holding: location, from: folder) }
    guard let tool else { return .file(location, http, sha256: section["sha256"].flatMap(digest), rules) }
    if let scheme: String = location.description.urlScheme, scheme != "rsync" || tool == .rclone {
      source.complain(
        "can't be mirrored over \(scheme.excerpt())",
        fix:
          "use a path, HOST:PATH, rsync://, or `via: rclone` with a remote; for a list of URLs, use `manifest`"
      )
    }
    return .mirror(location, tool, rules)
  }

  static func rules(_ section: Section, destination: String) -> FileRules {
    var rules = FileRules(destination: destination)
    let content: ContentRules = .read(section)
    rules.filter = content.filter
    rules.deletion = content.deletion
    rules.refresh = content.refresh ?? rules.refresh
    rules.exclude = section["exclude"]?.items().compactMap { $0.text() } ?? []
    return rules
  }

  private static func digest(_ entry: Entry) -> Template? {
    if let text: String = entry.node.scalar, !text.isSHA256, text.utf8.allSatisfy({ $0.hexValue != nil }) {
      entry.complain("must be 64 hex digits, or the URL of a sums file")
    }
    return SourceReader.location(entry)
  }
}
