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

  /// What a tool reported, without the `planned` copies that are still `left` to make.
  func withoutCopies(in left: Forecast, of planned: Forecast) -> Forecast {
    let made: Changes = planned.changes.less(left.changes)
    var rest = Forecast()
    rest.changes = Changes(
      added: min(changes.added, made.added), updated: min(changes.updated, made.updated),
      removed: changes.removed)
    for (action, count) in [(Change.Action.added, rest.changes.added), (.updated, rest.changes.updated)] {
      for change in list[action].filter({ !left.list[action].contains($0) }).prefix(count) {
        rest.list.add(change)
      }
    }
    for change in list[.removed] { rest.list.add(change) }
    return rest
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

/// Where a mirror copies from and to, as its tool is told.
struct MirrorEnds {
  let source: String
  let destination: String

  /// Whether the destination is on another machine.
  let isPush: Bool
}
