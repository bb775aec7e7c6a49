import Model
import OS

/// Access tokens, shared by the jobs that use one client. They are kept in memory only.
package final class TokenCache: Sendable {
  struct Token {
    let value: String

    /// On the steady clock.
    let renewAt: TimeSpan

    init(_ value: String, lasting life: TimeSpan) {
      self.value = value
      renewAt = SystemClock.steady() + life
    }
  }

  /// Each client has a turn of its own, so that those who need its token wait for one request.
  private let turns: Locked<[String: Turn]> = Locked([:])
  private let tokens: Locked<[String: Token]> = Locked([:])

  package init() {}

  /// The client's token, renewed if it is old or if `isUsable` turns it down.
  func token(
    of client: String, until stop: StopSignal, isUsable: (String) -> Bool, renew: () throws -> Token
  ) throws -> String {
    let turn: Turn = turns.withLock { turns in
      let turn: Turn = turns[client] ?? Turn()
      turns[client] = turn
      return turn
    }
    return try turn.take(until: stop) {
      if let token: Token = tokens.withLock({ $0[client] }), SystemClock.steady() < token.renewAt,
        isUsable(token.value)
      {
        return token.value
      }
      let token: Token = try renew()
      tokens.withLock { $0[client] = token }
      return token.value
    }
  }
}
