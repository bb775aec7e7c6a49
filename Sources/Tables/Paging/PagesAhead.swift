import Bytes
import Fetch
import Model
import OS
import Running

/// Asks for the pages that are likely to come next. A reply, or an error, counts only once the pager itself
/// has led to its page, so a wrong guess costs a request and changes nothing.
final class PagesAhead {
  struct Reply {
    let answer: WebFetch.Result
    let body: Spool
  }

  private struct Asked {
    let position: Pager.Position
    let stop: StopSignal
    let errand: Errand<Reply>
  }

  private let run: RunContext
  private let get: @Sendable (Pager.Position, RunContext) throws -> Reply
  private var asked: [Asked] = []

  init(in run: RunContext, get: @escaping @Sendable (Pager.Position, RunContext) throws -> Reply) {
    self.run = run
    self.get = get
  }

  deinit { forget() }

  /// The reply for the first of these. The others are asked for meanwhile.
  func reply(toFirstOf positions: [Pager.Position]) throws -> Reply {
    if asked.first?.position != positions[0] { forget() }
    guard positions.count > 1 || !asked.isEmpty else { return try get(positions[0], run) }
    for position in positions.dropFirst(asked.count) {
      let branch: RunContext = run.branch()
      asked.append(
        Asked(position: position, stop: branch.stop, errand: Errand { [get] in try get(position, branch) }))
    }
    let reply: Reply = try asked[0].errand.value(until: run.stop)
    asked.removeFirst()
    return reply
  }

  func forget() {
    for page in asked { page.stop.raise(.cancelled) }
    for page in asked { page.errand.wait() }
    asked = []
  }
}
