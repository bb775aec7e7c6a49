import Formats
import Model
import OS

/// The latest refresh token that a server has given in place of the one in the config. Only one process at a
/// time has it open.
final class SavedToken {
  private let path: String
  private let lock: File
  private let successor: File
  private let saved: JSON

  /// The room that is set aside for the next token.
  private static let size: Int = 16 << 10

  /// Fails, before any token is spent, unless there is room to save the next.
  init(at path: String, until stop: StopSignal) throws {
    self.path = path
    try FileSystem.makeFolder(Path.parent(of: path), private: true)
    lock = try File(updating: path + ".lock")
    while try !lock.tryLock() { try stop.sleep(TimeSpan(milliseconds: 10)) }
    // The machine may have stopped between writing a token and renaming its file.
    if try SavedToken.read(path + ".new")?["refresh_token"].string != nil {
      try FileSystem.replace(path, with: path + ".new")
    }
    guard let saved: JSON = try SavedToken.read(path) else {
      throw Failure(
        .fetch, .auth, "the saved refresh token in \(path) is damaged",
        hint: "log in again, and put the new token in `refresh_token`")
    }
    self.saved = saved
    successor = try File(updating: path + ".new")
    try successor.truncate(to: 0)
    try successor.write(String(repeating: " ", count: SavedToken.size))
    try successor.sync()
  }

  var token: String? { saved["refresh_token"].string }

  /// Whether the server takes the client's secret in the form.
  var isInForm: Bool { saved["in_form"].isTrue }

  func save(_ token: String, isInForm: Bool) throws {
    successor.rewind()
    try successor.write(JSON(["refresh_token": token, "in_form": isInForm]).text)
    try successor.sync()
    try FileSystem.replace(path, with: path + ".new")
    FileSystem.syncFolder(Path.parent(of: path))
    FileSystem.syncFolder(Path.parent(of: Path.parent(of: path)))
  }

  /// For a reply that isn't understood. Returns where it is.
  func keep(reply: [UInt8]) throws -> String {
    let file = try File(updating: path + ".reply")
    try file.truncate(to: 0)
    try reply.withUnsafeBytes { try file.write($0) }
    try file.sync()
    return file.name
  }

  /// Null if there is no such file, and nil if it isn't JSON.
  private static func read(_ path: String) throws -> JSON? {
    try FileSystem.isThere(path) ? JSON(parsing: FileSystem.readBytes(path)) : JSON.null
  }
}
