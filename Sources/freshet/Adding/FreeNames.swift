import Config
import Model

/// Hands out names that no job or table has.
struct FreeNames {
  private var taken: Set<[UInt8]>

  init(in config: Config) {
    taken = Set(
      config.jobs.flatMap { job in
        if case .table(let table) = job.work {
          [job.name] + table.all.flatMap { [$0.table] + ($0.keepsHistory ? [$0.historyTable] : []) }
        } else {
          [job.name]
        }
      }.map(\.folded))
  }

  /// In lower case, with `_` between its words.
  static func plain(_ text: some StringProtocol) -> String {
    text.lowercased().split { !$0.isLetter && !$0.isNumber }.joined(separator: "_")
  }

  /// As many of its words as make a name that can still be typed.
  static func short(_ name: String) -> String {
    name.count <= 40
      ? name : String(name.prefix(41).lastIndex(of: "_").map { name[..<$0] } ?? name.prefix(40))
  }

  func isFree(_ name: String) -> Bool { !taken.contains(name.folded) }

  /// Numbered, if it is taken.
  func free(_ name: String) -> String {
    (1...).lazy.map { $0 == 1 ? name : "\(name)_\($0)" }.first(where: isFree) ?? name
  }

  mutating func take(_ name: String) -> String {
    let given: String = free(name)
    taken.insert(given.folded)
    return given
  }

  /// The label alone where that can stand for itself, else after the name of what it belongs to.
  mutating func take(label: String, of owner: String, standsAlone: Bool) -> String {
    let words: String = FreeNames.short(FreeNames.plain(label))
    let isUsable: Bool =
      standsAlone && words.first?.isLetter == true && !words.hasPrefix("sqlite_") && isFree(words)
    return take(isUsable ? words : words.isEmpty ? owner : "\(owner)_\(words)")
  }
}
