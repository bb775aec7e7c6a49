/// One share of a config's jobs, written `I/N`.
package struct Shard: Hashable, Sendable, CustomStringConvertible, JSONConvertible {
  package let index: Int
  package let count: Int

  /// Every job, which is what an agent has unless it is told otherwise.
  package static let whole: Shard = Shard(index: 0, count: 1)
  package static let countLimit: Int = 256
  package static let variable: String = "FRESHET_SHARD"

  private init(index: Int, count: Int) {
    self.index = index
    self.count = count
  }

  /// `source` names the flag, variable or file that the text came from.
  package init(parsing text: String, from source: String) throws(Refusal) {
    func number(_ digits: String) -> Int? {
      !digits.isEmpty && digits.utf8.allSatisfy(\.isDigit) ? Int(digits) ?? .max : nil
    }
    let given = "`\(text.withVisibleControls.excerpt())`"
    guard let parts = text.cut(at: "/"), let index = number(parts.before), let count = number(parts.after)
    else {
      throw Refusal(
        "\(source) must be I/N, not \(given)",
        hint: text.contains("$")
          ? "a variable in it wasn't expanded; define that first, where freshet is started"
          : "write it like 0/3, for the first of three shards")
    }
    guard (1...Shard.countLimit).contains(count) else {
      throw Refusal("\(source) is \(given), but there can be 1 to \(Shard.countLimit) shards")
    }
    guard index < count else {
      throw Refusal(
        "\(source) is \(given), but shards count from 0",
        hint: "the last of \(count) is \(count - 1)/\(count); for more shards, raise N in all of them")
    }
    self.init(index: index, count: count)
  }

  package var isWhole: Bool { count == 1 }

  /// All N of them, in order.
  package var siblings: [Shard] { (0..<count).map { Shard(index: $0, count: count) } }

  package var description: String { "\(index)/\(count)" }

  /// As in "it runs …".
  package var scope: String { isWhole ? "all jobs" : "shard \(self)" }

  package var json: JSON { isWhole ? .null : .string(description) }
}
