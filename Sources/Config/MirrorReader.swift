import Model

/// Reads what is particular to the folders that rsync, rclone or git fills.
enum MirrorReader {
  static func mirror(of location: Template, in section: Section, rules given: FileRules) -> Work {
    _ = section["unpack"]?.flag()
    let tool: MirrorTool =
      section["via"]?.parsed(as: "rsync, rclone or git") { MirrorTool(rawValue: $0.lowercased()) } ?? .rsync
    func isForeign(_ scheme: String) -> Bool { scheme != "rsync" || tool == .rclone }
    let advice: String = "use a path, HOST:PATH, rsync://, or `via: rclone` with a remote"
    if let scheme: String = location.description.urlScheme, isForeign(scheme) {
      section["from"]?.complain(
        "can't be mirrored over \(scheme.excerpt())",
        fix:
          "\(advice); for a list of URLs use `manifest`, for an archive `unpack: true`, and for a repository `via: git`"
      )
    }
    if given.remote != nil, let scheme: String = section["folder"]?.node.scalar?.urlScheme, isForeign(scheme)
    {
      section["folder"]?.complain("can't be pushed to over \(scheme.excerpt())", fix: advice)
    }
    if given.remote != nil, tool == .rsync, location.constant.map(MirrorTool.isLocal) == false {
      section["folder"]?.complain(
        "and `from` are both on other machines, which rsync can't do",
        fix: "pull to a folder here, and push that with `after`; or use `via: rclone`")
    }
    if tool == .rsync,
      given.remote?.description.cut(at: "rsync://")?.after.cut(at: "@")?.before.contains(":") == true
    {
      section["folder"]?.complain("can't hold a password", fix: "put it in `env`, as RSYNC_PASSWORD")
    }
    var rules: FileRules = given
    rules.arguments = section["args"].map { arguments($0, for: tool) } ?? []
    return .mirror(location, tool, rules)
  }

  static func repository(at location: Template, in section: Section) -> Repository {
    var repository = Repository(location: location)
    repository.ref = section["ref"]?.parsed(as: "a branch, a tag or a commit") { name in
      let isPlain: Bool = !name.utf8.contains { $0 <= 32 || #"~^:?*[\"#.utf8.contains($0) }
      return isPlain && !name.isEmpty && !["-", "+", "$"].contains(where: name.hasPrefix) ? name : nil
    }
    let wantsSubmodules: Bool? = section["submodules"]?.flag()
    repository.forgoesSubmodules = wantsSubmodules == false
    if wantsSubmodules == true {
      section["submodules"]?.complain(
        "can only be false, since freshet fetches none",
        fix: "give each a job of its own, with its folder there")
    }
    if section["delete_missing"]?.flag() == false {
      section["delete_missing"]?.complain(
        "can't be off with `via: git`, since a checkout loses the files that its commit lacks",
        fix: "remove it")
    }
    return repository
  }

  private static func arguments(_ entry: Entry, for tool: MirrorTool) -> [String] {
    guard entry.node.items != nil else {
      entry.complain("must be a list of words", fix: "write it like [-e, \"ssh -p 2222\"]")
      return []
    }
    let words: [String] = entry.items().compactMap { $0.parsed(as: "a list of words") { $0 } }
    if words.contains(where: { $0.contains("${") }) {
      entry.complain(
        "can't have a placeholder, since other users can see a command's words",
        fix: "put it in `env`, as RSYNC_RSH, RSYNC_PASSWORD or RCLONE_…")
    }
    for refusal in ToolArguments(for: tool).refusals(of: words) {
      entry.complain(refusal.message, fix: refusal.hint)
    }
    return words
  }
}
