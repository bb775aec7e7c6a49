import Model
import OS

/// What git or a mirroring tool, or the ssh under it, printed as errors. The cause is seldom on the first line.
struct ToolErrors {
  private struct Cause {
    /// In lower case.
    let signs: [String]
    let kind: Failure.Kind
    let hint: String
  }

  /// How the tool's own lines start. Before them may come a login banner, or what ssh or a shell had to say.
  private let ownStarts: [String]
  private var firstOwnLine: String?
  private var linesBefore: [String] = []
  private var diskLine: String?
  private var known: (rank: Int, line: String)?

  /// The most telling first.
  private static let causes: [Cause] = [
    Cause(signs: ["too many open files"], kind: .storage, hint: SystemError.descriptorHint),
    Cause(
      signs: ["host identification has changed", "knownhosts: key mismatch"], kind: .auth,
      hint:
        "the server's host key isn't the one in known_hosts; if you know why, remove that with `ssh-keygen -R`, and connect once by hand"
    ),
    Cause(
      signs: ["host key verification failed", "knownhosts: key is unknown"], kind: .auth,
      hint: "connect once by hand, as the user that freshet runs as, to accept the server's host key"),
    Cause(
      signs: [
        "permission denied (public", "permission denied (password", "permission denied (keyboard",
        "permission denied (gssapi", "permission denied, please try again",
        "too many authentication failures",
        "unable to authenticate",
      ], kind: .auth,
      hint: "the server refused the login; check the user and the key, which must need no passphrase"),
    Cause(
      signs: [
        "auth failed", "invalidaccesskeyid", "signaturedoesnotmatch", "accessdenied", "401 unauthorized",
        "403 forbidden", "could not read username", "could not read password", "authentication failed for",
        "returned error: 401", "returned error: 403",
      ], kind: .auth, hint: "check the job's credentials"),
    Cause(
      signs: ["dubious ownership"], kind: .config,
      hint: "give it to the user that freshet runs as, or add it to that user's git setting safe.directory"),
    Cause(
      signs: [
        "connection refused", "no route to host", "network is unreachable", "could not resolve hostname",
        "no such host", "connection timed out", "i/o timeout", "timeout awaiting response",
        "could not resolve host:", "failed to connect to", "operation too slow",
      ], kind: .network, hint: "check the address, and that the server is up"),
  ]

  /// The tool has only noticed that the other end went away, for a reason that came before.
  private static let aftermaths: [String] = [
    "connection unexpectedly closed", "Broken pipe", "rsync error:", "Could not read from remote repository",
  ]

  init(ownStarts: [String] = [""]) { self.ownStarts = ownStarts }

  mutating func add(_ line: String) {
    let text: String = line.trimmed
    guard !text.isEmpty else { return }
    if firstOwnLine == nil, !text.hasPrefix("Warning: Permanently added") {
      if ownStarts.contains(where: text.hasPrefix) {
        firstOwnLine = text
      } else {
        linesBefore = linesBefore.suffix(1) + [text.excerpt(150)]
      }
    }
    if diskLine == nil, SystemError.isOfTheDisk(text) { diskLine = text }
    let lowered: String = text.lowercased()
    let better: ArraySlice<Cause> = ToolErrors.causes.prefix(known?.rank ?? .max)
    if let rank: Int = better.firstIndex(where: { $0.signs.contains(where: lowered.contains) }) {
      // ssh frames its warnings with this sign.
      known = (rank, text.hasSuffix("@") ? text.filter { $0 != "@" } : text)
    }
  }

  private var likeliestCause: String? {
    if let firstOwnLine, !ToolErrors.aftermaths.contains(where: firstOwnLine.contains) { return firstOwnLine }
    let lines: [String] = linesBefore + [firstOwnLine].compactMap { $0 }
    return lines.isEmpty ? nil : lines.joined(separator: "; ")
  }

  /// `kind` is for a cause that isn't known.
  func failure(of tool: String, fault: String, kind: Failure.Kind) -> Failure {
    func message(_ line: String?) -> String {
      "\(tool) \(fault)\(line.map { ": \($0.excerpt(400))" } ?? "")"
    }
    // These come first, since ssh also complains of a home that it can't write to.
    if let known {
      let cause: Cause = ToolErrors.causes[known.rank]
      return Failure(.fetch, cause.kind, message(known.line), hint: cause.hint)
    }
    guard let diskLine else { return Failure(.fetch, kind, message(likeliestCause)) }
    return Failure(.persist, .storage, message(diskLine))
  }
}
