import Model
import OS
import Running

/// What a mirroring tool would do, by its own dry run.
struct Forecast {
  var changes: Changes = Changes()
  private(set) var list: ChangeList = ChangeList()

  /// How many files the destination holds now, leaving out the excluded.
  var before: Int = 0

  /// Whether anything would come or go, if only a folder.
  var isChange: Bool = false

  /// Whether there is anything to do, if only a time or a mode to set.
  var hasWork: Bool = false

  mutating func add(_ action: Change.Action, _ name: String) {
    changes += Changes(one: action)
    list.add(Change(action, name, in: ""))
  }
}

protocol MirrorProgram {
  func forecast(comparingContents: Bool) throws -> Forecast

  /// Does what was forecast, and removes no more than that. It counts files through `KeptFiles`, and
  /// returns whether anything came or went.
  func apply() throws -> Bool
}

extension JobTerms {
  /// Both tools count in KiB.
  var bandwidthOptions: [String] { bandwidth.map { ["--bwlimit=\(max(1, $0 / 1024))"] } ?? [] }
}

/// The folder inside a mirror in which its tool writes each file before that is renamed into place.
/// Whatever a crash leaves half written is thus in one known place.
struct Staging {
  static let name: String = ".freshet-staging"

  let mirror: String

  var path: String { "\(mirror)/\(Staging.name)" }

  /// The mirror's own time and mode are the source's, and a change to them would look like work to do.
  func make() throws { try FileSystem.leavingNoMark(on: mirror) { try FileSystem.makeFolder(path) } }

  func remove() {
    if FileSystem.exists(path) { FileSystem.leavingNoMark(on: mirror) { FileSystem.removeTree(path) } }
  }
}
