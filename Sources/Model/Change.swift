/// One row or file that a run has changed. It holds no value but the key.
package struct Change: Equatable, Sendable {
  /// In the order in which they are listed.
  package enum Action: String, CaseIterable, Sendable {
    case added
    case updated
    case removed
  }

  /// The table or folder.
  package var target: String
  package let action: Action

  /// The key or path.
  package var name: String

  /// Of an updated row: those that differ.
  package var columns: [String]

  /// The most that a run lists.
  package static let limit: Int = 100

  package init(_ action: Action, _ name: String, in target: String, columns: [String] = []) {
    self.action = action
    self.name = name
    self.target = target
    self.columns = columns
  }

  /// A key of several columns is a JSON list.
  package static func name(ofKey key: [Stored]) -> String {
    key.count == 1 ? key[0].shown.scalarText ?? "null" : key.map(\.shown).json.text
  }
}

extension Change: JSONConvertible {
  package init?(json: JSON) {
    guard let action: Action = json["action"].string.flatMap(Action.init),
      let name: String = json["name"].string
    else { return nil }
    self.init(
      action, name, in: json["target"].string ?? "", columns: json["columns"].elements.compactMap(\.string))
  }

  package var json: JSON {
    JSON([
      "target": target, "action": action.rawValue, "name": name, "columns": columns.isEmpty ? nil : columns,
    ])
  }
}

/// Collects the first changes of each kind, so that a thousand new rows can't hide three that were removed.
package struct ChangeList: Sendable {
  private var kept: [Change.Action: [Change]] = [:]

  package init() {}

  package subscript(action: Change.Action) -> [Change] { kept[action] ?? [] }

  package mutating func add(_ change: Change) {
    if kept[change.action]?.count ?? 0 < Change.limit { kept[change.action, default: []].append(change) }
  }

  /// Up to the limit, of which each kind has an equal share for as long as it can fill that.
  package var first: [Change] {
    var shares: [Change.Action: Int] = [:]
    var left: Int = Change.limit
    let actions: [Change.Action] = Change.Action.allCases.sorted { self[$0].count < self[$1].count }
    for (position, action) in actions.enumerated() {
      let share: Int = min(self[action].count, left / (actions.count - position))
      shares[action] = share
      left -= share
    }
    return Change.Action.allCases.flatMap { self[$0].prefix(shares[$0] ?? 0) }
  }
}
