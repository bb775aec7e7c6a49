import Bytes
import Formats
import HTTP
import Model
import Running

/// Runs one hook: a command with the run's JSON on its stdin, a POST of that JSON, or a ping.
package enum HookRun {
  package static func perform(_ hook: Hook, payload: String, network: Network, in run: RunContext) throws
    -> Outcome
  {
    switch hook {
    case .command(let command):
      let input: Spool = run.makeSpool()
      try Array((payload + "\n").utf8).withUnsafeBytes { try input.append($0) }
      try CommandRun.execute(command, named: "the command", stage: .hook, input: input, in: run) { _ in }
    case .post(let address):
      var options = HTTPOptions()
      options.method = "POST"
      options.body = .text(Template(literal: payload))
      // A second try could tell people the same thing twice.
      options.retries = false
      _ = try send(options, to: run.placeholders.fill(location: address), network: network, in: run)
    case .ping(let address):
      let state: RunState? = JSON(parsing: payload.utf8)?["state"].string.flatMap(RunState.init)
      try ping(run.placeholders.fill(location: address), about: state, network: network, in: run)
    }
    return Outcome(.unchanged)
  }

  private static func ping(_ address: String, about state: RunState?, network: Network, in run: RunContext)
    throws
  {
    let path: Substring = address.prefix { $0 != "?" && $0 != "#" }
    let signal: String? = state == .running ? "start" : state == .failed ? "fail" : nil
    let whole: String =
      signal.map { path + (path.hasSuffix("/") ? "" : "/") + $0 + address.dropFirst(path.count) } ?? address
    let reply = String(utf8: try send(HTTPOptions(), to: whole, network: network, in: run).prefix(100))
    // Healthchecks answers 200 to a ping that it ignores, as in `OK (not found)`.
    guard reply.hasPrefix("OK (") else { return }
    throw Failure(.hook, .http, "the server didn't count it: \(reply.excerpt())", hint: "check the URL")
  }

  private static func send(_ options: HTTPOptions, to address: String, network: Network, in run: RunContext)
    throws -> Spool
  {
    let url: URL = try WebFetch.url(address, parameters: [], placeholders: run.placeholders)
    let reply: Spool = run.makeSpool()
    _ = try WebFetch(options, network: network, placeholders: run.placeholders).get(
      Query(url: url), home: url, into: reply, in: run)
    return reply
  }
}
