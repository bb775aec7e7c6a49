import Bytes
import HTTP
import Model
import OS
import Running

/// `command`: a token, or a header's value, that a program prints.
package struct CommandAuthorizer: Authorizer {
  private let command: Command
  private let name: String?
  private let life: TimeSpan?
  private let tokens: TokenCache

  private static let outputLimit: Int = 64 << 10

  package init?(for options: HTTPOptions, network: Network, placeholders: Placeholders) {
    guard case .command(let command, let name, let life) = options.auth else { return nil }
    self.command = command
    self.name = name
    self.life = life
    tokens = network.tokens
  }

  package func headers(for request: Request, in run: RunContext) throws -> [Header] {
    [try header(otherThan: [], in: run)]
  }

  package func headers(replacing refused: [Header], in run: RunContext) throws -> [Header]? {
    let renewed: [Header] = [try header(otherThan: refused, in: run)]
    return renewed == refused ? nil : renewed
  }

  private func header(for value: String) -> Header { name.map { Header($0, value) } ?? Header(bearer: value) }

  private func header(otherThan refused: [Header], in run: RunContext) throws -> Header {
    // What it prints may depend on the job's name, and on any of its variables.
    let variables: [String] = try run.placeholders.variables(adding: run.job.environment).map {
      "\($0)=\($1)"
    }.sorted()
    let client: String = SHA256.hex(
      of: ([run.job.name, command.description, life?.description ?? ""] + variables).json.text)
    let value: String = try tokens.token(
      of: client, until: run.stop, isUsable: { !refused.contains(header(for: $0)) },
      renew: { TokenCache.Token(try ask(in: run), lasting: life ?? .longest) })
    run.placeholders.hide(value, as: "***")
    return header(for: value)
  }

  private func ask(in run: RunContext) throws -> String {
    var output: [UInt8] = []
    let errors = OutputTail()
    // A script that traces itself shows the token on stderr too, even if it then fails.
    defer { run.placeholders.hide(String(utf8: output), as: "***") }
    let ending: Subprocess.Ending = try CommandRun.start(command, stage: .fetch, adding: [:], in: run) {
      channel, chunk in
      guard channel == .output else { return errors.append(chunk) }
      guard output.count + chunk.count <= CommandAuthorizer.outputLimit else {
        throw CommandAuthorizer.failure("printed more than \(CommandAuthorizer.outputLimit.asByteSize)")
      }
      output += chunk
    }
    let value: String = String(utf8: output).trimmed
    if let fault: String = ending.fault {
      run.placeholders.hide(value, as: "***")
      let words: String = errors.lastLine(redactor: run.placeholders.redactor).map { ": \($0)" } ?? ""
      throw Failure(
        .fetch, .auth, "the `auth` command \(fault)\(words)",
        hint: "run it by hand, as the user that freshet runs as")
    }
    guard !value.isEmpty else { throw CommandAuthorizer.failure("printed nothing") }
    guard Header("", value).isWellFormed else {
      throw CommandAuthorizer.failure("printed more than one line")
    }
    return value
  }

  private static func failure(_ fault: String) -> Failure {
    Failure(
      .fetch, .auth, "the `auth` command \(fault)",
      hint: "it must print the token alone, and anything else to stderr")
  }
}
