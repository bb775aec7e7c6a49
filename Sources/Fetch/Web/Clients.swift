import HTTP
import OS

/// A session's HTTP clients, made as they are needed and lent to one thread at a time.
package final class Clients: Sendable {
  private let idle: Locked<[HTTPClient]> = Locked([])

  package init() {}

  func withClient<Result>(_ body: (HTTPClient) throws -> Result) rethrows -> Result {
    let client: HTTPClient = idle.withLock { $0.popLast() } ?? HTTPClient()
    defer { idle.withLock { $0.append(client) } }
    return try body(client)
  }
}
