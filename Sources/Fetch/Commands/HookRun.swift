import Bytes
import HTTP
import Model
import Running

/// Runs one hook: a command with the run's JSON on its stdin, or a POST of that JSON.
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
      let url: URL = try WebFetch.url(
        run.placeholders.fill(location: address), parameters: [], placeholders: run.placeholders)
      _ = try WebFetch(options, network: network, placeholders: run.placeholders).get(
        Query(url: url), home: url, into: run.makeSpool(), in: run)
    }
    return Outcome(.unchanged)
  }
}
