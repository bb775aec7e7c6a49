import Bytes
import Formats
import HTTP
import Model
import OS
import Running

/// A tap's settings for one run, in a private file.
///
/// Some taps write a rotated token back to that file. It therefore has a lasting place, beside a copy of what
/// the job gave, and the two stay for as long as they differ.
final class TapSettings {
  private let configured: JSON
  private let folder: String
  private let run: RunContext

  /// The same until they change in more than their credentials and dates.
  let identity: String

  var path: String { folder + "/config.json" }
  private var givenPath: String { folder + "/given.json" }

  static func lend<Value>(_ settings: JSON, in run: RunContext, _ body: (TapSettings) throws -> Value) throws
    -> Value
  {
    let lent = try TapSettings(settings, in: run)
    try run.stage(.fetch, lent.open)
    defer { lent.close() }
    return try body(lent)
  }

  private init(_ settings: JSON, in run: RunContext) throws {
    self.run = run
    configured = try run.placeholders.fill(settings)
    folder = "\(run.environment.secretsFolder)/tap-\(run.job.name.signature)"
    let lasting: JSON = try TapSettings.withoutCredentials(settings).mappingStrings { text in
      try Template(parsing: text).parts.map {
        if case .date = $0 { "" } else { try run.placeholders.value(of: $0) }
      }.joined().withUserOnly
    }
    identity = SHA256.hex(of: lasting.text + (try LastingAddress(ofVariablesIn: run).text))
  }

  subscript(name: String) -> JSON { configured[name] }

  /// Writes another of the tap's files, which lasts for the run. Returns its path.
  func put(_ text: String, in name: String) throws -> String {
    let file = try File(updating: "\(folder)/\(name)")
    try file.truncate(to: 0)
    try file.write(text)
    return file.name
  }

  /// What the job gives now, with what the tap has changed in `rewritten` since the job gave `earlier`.
  static func merging(_ now: JSON, rewritten: JSON, since earlier: JSON) -> JSON {
    let edited: [String] = (now.members + earlier.members).map(\.name).filter { now[$0] != earlier[$0] }
    let changed: [JSON.Member] = rewritten.members.filter { $0.value != earlier[$0.name] }
    // Someone has logged in again, and no token of the old login may be left beside the new.
    guard !changed.contains(where: { edited.contains($0.name) && $0.name.namesCredential }) else {
      return now
    }
    let keepsAdded: Bool = !edited.contains(where: \.namesCredential)
    let kept: [JSON.Member] = changed.filter {
      !edited.contains($0.name) && (keepsAdded || earlier[$0.name] != .null)
    }
    return .object(now.members.filter { member in !kept.contains { $0.name == member.name } } + kept)
  }

  private func open() throws {
    for path in [Path.parent(of: run.environment.secretsFolder), run.environment.secretsFolder, folder] {
      try FileSystem.makeFolder(path, private: true)
    }
    let earlier: JSON? = try read(givenPath)
    let rewritten: JSON = try earlier.flatMap { _ in try read(path) } ?? .null
    let settings: JSON = TapSettings.merging(configured, rewritten: rewritten, since: earlier ?? .null)
    hideCredentials(in: settings)
    for (path, content) in [(path, settings), (givenPath, configured)] {
      // Its replacement takes this one's mode.
      _ = try File(updating: path)
      try FileSystem.write(content.text, to: path)
    }
  }

  private func close() {
    let rewritten: JSON? = try? read(path)
    hideCredentials(in: rewritten ?? .null)
    guard rewritten?.members.contains(where: { $0.value != configured[$0.name] }) == true else {
      return FileSystem.removeTree(folder)
    }
    try? File(reading: path).sync()
    for name in FileSystem.names(in: folder) where ![path, givenPath].contains("\(folder)/\(name)") {
      FileSystem.removeTree("\(folder)/\(name)")
    }
  }

  private func read(_ path: String) throws -> JSON? {
    try FileSystem.isThere(path) ? JSON(parsing: FileSystem.readBytes(path)) : nil
  }

  /// Placeholders hide their own values, but not those that are written out, or that the tap has made.
  private func hideCredentials(in settings: JSON) {
    for secret in settings.credentials { run.placeholders.hide(secret, as: "***") }
  }

  private static func withoutCredentials(_ json: JSON) -> JSON {
    guard case .object(let members) = json else { return json }
    return .object(
      members.filter { !$0.name.namesSecretSetting }.map {
        JSON.Member($0.name, withoutCredentials($0.value))
      })
  }
}

extension JSON {
  /// The strings under the name of a credential, and the passwords in URLs, at any depth.
  var credentials: [String] {
    if let string { return string.passwords }
    return members.flatMap { $0.name.namesSecretSetting ? $0.value.strings : $0.value.credentials }
      + elements.flatMap(\.credentials)
  }
}
