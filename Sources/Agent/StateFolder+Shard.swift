import Model
import OS

/// The run log lists only one shard's jobs, so a note beside it says which. Without one it lists them all.
extension StateFolder {
  var shardNote: String { path + "/" + Territory.shardNoteName }

  /// That of the process which runs the jobs, or did so last.
  package func shard() throws -> Shard {
    guard FileSystem.exists(shardNote) else { return .whole }
    let text = String(utf8: try FileSystem.readBytes(shardNote)).trimmed
    guard let shard = try? Shard(parsing: text, from: shardNote) else {
      throw Refusal("\(shardNote) is damaged", hint: "remove it, or start the agent again")
    }
    return shard
  }

  /// The lease must be held.
  func note(_ new: Shard) throws {
    guard (try? shard()) != new else { return }
    if new.isWhole { FileSystem.remove(shardNote) } else { try FileSystem.write("\(new)\n", to: shardNote) }
  }

  /// For a command that is meant for one shard, and has found the agent of another.
  package func refusal(of wanted: Shard, runBy running: Shard) -> Refusal {
    Refusal(
      "the agent of \(Path.shortened(path, from: ThisProcess.folder)) runs \(running.scope), not \(wanted.scope)",
      hint: "each shard needs a state folder of its own, as with `state: shards/${\(Shard.variable)}`; "
        + "to change this one's shard, stop its agent first")
  }
}
