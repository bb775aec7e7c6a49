import Bytes
import Formats
import Model
import OS
import Running

/// Trades a refresh token for an access token, and saves the refresh token that comes with that.
///
/// From the moment that the server has the request, its reply holds the only token that is good. So the
/// trade is made by a process of its own, which outlasts the run's timeout, its cancelling and a KILL.
package struct TokenRenewal: Sendable {
  private let request: TokenRequest
  private let configured: String
  private let folder: String

  /// Starts freshet as that process.
  package static let argument: String = "--renew-token"
  private static let timeout: TimeSpan = .minutes(3)

  init(_ request: TokenRequest, startingFrom configured: String, in environment: RunEnvironment) {
    self.request = request
    self.configured = configured
    folder = environment.secretsFolder
  }

  private init?(json: JSON) {
    guard let request = TokenRequest(json: json["request"]), let configured: String = json["token"].string,
      let folder: String = json["folder"].string
    else { return nil }
    self.request = request
    self.configured = configured
    self.folder = folder
  }

  /// Starts the process, and waits for its answer.
  func delegate(in run: RunContext) throws -> TokenRequest.Access {
    let order: Spool = run.makeSpool()
    try Array(JSON(["request": request.json, "token": configured, "folder": folder]).text.utf8)
      .withUnsafeBytes {
        try order.append($0)
      }
    let input: File = try order.asInput()
    let program: String = run.environment.program
    try run.stop.check()
    run.advance { $0.requests += 1 }
    let answer: JSON = try Errand {
      var process = Subprocess(
        .program([program, TokenRenewal.argument]), environment: ThisProcess.environment, folder: "/")
      process.input = input
      var output: [UInt8] = []
      let ending: Subprocess.Ending = try process.run(until: StopSignal(), onStart: { _ in }) {
        if $0 == .output { output += $1 }
      }
      return JSON(parsing: output)
        ?? JSON(["message": "the process that renews the token \(ending.fault ?? "gave no answer")"])
    }.value(until: run.stop)
    if let token: String = answer["token"].string {
      return TokenRequest.Access(token: token, life: TimeSpan(seconds: answer["life"].real ?? 0))
    }
    let message: String = answer["message"].string ?? ""
    if let until: Instant = answer["until"].string.flatMap({ Instant(iso: $0) }) {
      throw Deferral(until: until, message: message)
    }
    throw Failure(
      .fetch, answer["kind"].string.flatMap(Failure.Kind.init) ?? .auth, message, hint: answer["hint"].string)
  }

  /// In that process: takes the order from stdin, and returns the answer.
  package static func serve() -> JSON {
    ThisProcess.ignoreRequestsToStop()
    guard let order: JSON = (try? FileSystem.readBytes("/dev/stdin")).flatMap({ JSON(parsing: $0) }),
      let renewal = TokenRenewal(json: order)
    else { return JSON(["message": "the order to renew a token can't be read"]) }
    let run = RunContext(
      job: JobTerms(name: "", timeout: timeout, isRemote: true),
      environment: RunEnvironment(configPath: "/", workFolder: renewal.folder, variables: [:]),
      stop: StopSignal(timeout: timeout))
    var access: TokenRequest.Access?
    let outcome: Outcome = run.concluding {
      access = try renewal.perform(in: run)
      return Outcome(.unchanged)
    }
    return JSON([
      "token": access?.token, "life": access?.life.seconds, "until": outcome.resumeAt,
      "kind": outcome.failure?.kind.rawValue,
      "message": outcome.failure?.message ?? outcome.warnings.first, "hint": outcome.failure?.hint,
    ])
  }

  private func perform(in run: RunContext) throws -> TokenRequest.Access {
    // Jobs that name one token must share what follows from it, whatever else they ask for.
    let saved = try SavedToken(
      at: "\(folder)/token-\(SHA256.hex(of: [request.id, configured].json.text).prefix(32))", until: run.stop)
    let current: String = saved.token ?? configured
    run.placeholders.hide(current, as: "***")
    var options = HTTPOptions()
    // A request that broke off may have spent the token.
    options.retries = false
    let network = Network(traffic: Traffic(), tokens: TokenCache(), clients: Clients(), authorizers: [])
    let answer: TokenRequest.Answer = try request.send(
      refreshToken: current, startingInForm: saved.isInForm, options: options, network: network, in: run)
    if let next: String = answer.refreshToken {
      run.placeholders.hide(next, as: "***")
      try saved.save(next, isInForm: answer.isInForm)
    }
    if answer.isUnread {
      return try answer.access(
        hint:
          "its reply is not OAuth2's JSON, and is kept in \(try saved.keep(reply: answer.bytes)), since it may hold the next token; check `token_url`, or log in by `auth.command`"
      )
    }
    let cause: String =
      saved.token == nil
      ? "the token has expired or was used before, as it is once the state folder is lost"
      : "the token that was last saved has expired or been revoked"
    return try answer.access(
      hint: (answer.refusesGrant ? "" : "check `client_id` and `client_secret`, or ") + cause
        + ": log in again, and put the new token in `refresh_token`")
  }
}
