import Model
import OS

/// Reads the keys of jobs that keep files: one, those of a manifest or an archive, a mirror or a checkout.
enum FileReader {
  private static let ownFiles: JobKey.Need = JobKey.Need(
    kinds: [.file, .commandFile, .manifest, .archive],
    description: "files, manifests and archives; for rsync, put --chmod or --chown in `args`")
  private static let checkout: JobKey.Need = JobKey.Need(
    kinds: [.checkout], description: "jobs with `via: git`")

  /// Those with no reader are read according to the others.
  static let keys: [JobKey] =
    readers.map(\.key) + [
      JobKey(
        "file", JobKey.Need(kinds: [.file, .commandFile], description: "jobs with `from` or `run`"), .content,
        rivals: ["table", "tables"]),
      JobKey(
        "sha256",
        JobKey.Need(kinds: [.file, .archive], description: "jobs with `from`, and `file` or `unpack`"),
        .content),
      JobKey(
        "folder",
        JobKey.Need(
          kinds: [.manifest, .archive, .mirror, .checkout], description: "folders from `from` or `manifest`"),
        .content, rivals: ["table", "tables", "file"], synonyms: ["dir", "directory"]),
      JobKey(
        "via",
        JobKey.Need(
          kinds: [.mirror, .checkout], description: "jobs with `from` and `folder`, and no `unpack`"),
        .content),
      JobKey("args", JobKey.Need(kinds: [.mirror], description: "folders through rsync or rclone"), .content),
      JobKey(
        "unpack", JobKey.Need(kinds: [.archive, .mirror], description: "jobs with `from` and `folder`"),
        .content,
        synonyms: ["extract", "unzip"]),
      JobKey(
        "strip", JobKey.Need(kinds: [.archive], description: "jobs with `unpack`"), .content,
        synonyms: ["strip_components"]),
      JobKey("ref", checkout, .source, synonyms: ["branch", "tag", "commit"]),
      JobKey("submodules", checkout, .content),
    ]

  private static let readers: [KeyReader<FileRules>] = [
    KeyReader(
      "exclude",
      JobKey.Need(kinds: [.manifest, .archive, .mirror], description: "manifests, archives and mirrors"),
      .content
    ) { rules, entry in rules.exclude = entry.items().compactMap { $0.text() } },
    KeyReader("mode", ownFiles, .content, synonyms: ["chmod"]) { $0.access.mode = mode($1) },
    KeyReader("owner", ownFiles, .method, synonyms: ["chown", "user", "group"]) {
      readOwner($1, into: &$0.access)
    },
  ]

  static func work(_ kind: JobKind, _ section: Section, signature: String, folder: String) -> Work? {
    guard let source: Entry = section["manifest"] ?? section["from"] ?? section["run"],
      let place: Entry = section["file"] ?? section["folder"], let text: String = place.text()
    else { return nil }
    let isPush: Bool = kind == .mirror && PlaceReader.isRemote(place)
    var rules: FileRules = rules(
      section, destination: isPush ? text : PlaceReader.path(place, from: folder) ?? text)
    rules.contentSignature = signature
    rules.dated = PlaceReader.datedFile(place, from: folder)
    if isPush {
      PlaceReader.checkPlaceholders(in: place)
      rules.remote = place.written ?? place.template()
      rules.destination = rules.remote?.description ?? text
    }
    let http: HTTPOptions = HTTPReader.read(section, folder: folder)
    if case .program(let words) = rules.check, words.contains("$FRESHET_FILE") {
      section["validate"]?.complain("is a list, which no shell expands", fix: "write it as one string")
    }
    if kind == .commandFile {
      PlaceReader.checkHasNoShellDate(place)
      return source.command().map { .file(.command($0), http, sha256: nil, rules) }
    }
    if kind == .manifest { return SourceReader.location(source).map { .manifest($0, http, rules) } }

    let isTree: Bool = kind == .mirror || kind == .checkout
    guard
      let location: Template = isTree
        ? source.text().flatMap({ _ in source.template() }) : SourceReader.location(source)
    else { return nil }
    // An archive may lie in its own folder, and a place that lacks a variable's value is nowhere yet.
    if kind != .archive, !isPush, !text.contains("${"), let written: String = location.constant,
      MirrorTool.isLocal(written), FileSystem.overlap(Path.resolve(written, from: folder), rules.destination)
    {
      place.complain(
        isTree ? "and the source lie inside one another" : "is the source itself",
        fix: "choose a place outside the source")
    }
    if !isTree { PlaceReader.checkIsNotRemote(source, holding: location, from: folder) }
    let sha256: Template? = section["sha256"].flatMap(digest)
    return switch kind {
    case .mirror: MirrorReader.mirror(of: location, in: section, rules: rules)
    case .checkout: .checkout(MirrorReader.repository(at: location, in: section), rules)
    case .archive:
      .archive(location, http, sha256: sha256, strip: section["strip"]?.integer(in: 0...100) ?? 0, rules)
    default: .file(.location(location), http, sha256: sha256, rules)
    }
  }

  static func rules(_ section: Section, destination: String) -> FileRules {
    var rules = FileRules(destination: destination)
    let content: ContentRules = .read(section)
    rules.filter = content.filter
    rules.deletion = content.deletion
    rules.refresh = content.refresh ?? rules.refresh
    rules.check = section["validate"]?.command()
    return section.read(readers, into: rules)
  }

  private static func mode(_ entry: Entry) -> UInt32? {
    entry.parsed(as: "three or four octal digits", fix: "write it like \"0640\"") { text in
      let digits: Substring = text.trimmingPrefix("0o")
      return (3...4).contains(digits.count) && digits.allSatisfy(\.isNumber) ? UInt32(digits, radix: 8) : nil
    }
  }

  private static func readOwner(_ entry: Entry, into access: inout AccessRule) {
    let names: [String?]? = entry.parsed(
      as: "a user, a group or both", fix: "write it like root, :adm or root:adm"
    ) {
      let names: [Substring] = $0.split(separator: ":", omittingEmptySubsequences: false)
      guard names.count <= 2, names.last?.isEmpty == false, !$0.contains(where: \.isWhitespace) else {
        return nil
      }
      return names.map { $0.isEmpty ? nil : String($0) } + [nil]
    }
    access.user = names?[0]
    access.group = names?[1]
  }

  private static func digest(_ entry: Entry) -> Template? {
    if let text: String = entry.node.scalar, !text.isSHA256, text.utf8.allSatisfy({ $0.hexValue != nil }) {
      entry.complain("must be 64 hex digits, or the URL of a sums file")
    }
    return SourceReader.location(entry)
  }
}
