import Bytes
import HTTP
import Model
import OS
import Running

/// Sends one request until it has an answer that trying again won't improve, keeping to the job's
/// rate and to the server's orders to wait.
struct Exchange: Sendable {
  let options: HTTPOptions
  let connection: ConnectionOptions
  let network: Network
  let run: RunContext

  private static let pauses: [TimeSpan] = [100, 400, 1200].map { TimeSpan(milliseconds: $0) }
  private static let transientStatuses: Set<Int> = [408, 429, 500, 502, 503, 504]

  /// A server that goes on asking for short waits gets a long one.
  private static let shortWaitLimit: Int = 5

  /// For a server that says to wait, but not for how long. It is what GitHub asks for.
  private static let usualWait: TimeSpan = .minutes(1)

  /// The body of any reply but a success goes to `errors`.
  func send(_ request: Request, into sink: any BodySink, errors: Spool) throws -> Response {
    var pauses: ArraySlice<TimeSpan> = options.retries ? Exchange.pauses[...] : []
    var shortWaits: Int = 0
    while true {
      try network.traffic.awaitTurn(for: request.url, spacing: options.spacing, in: run)
      var pause: TimeSpan = (pauses.first ?? .zero) * .random(in: 0.8...1)
      do {
        let response: Response = try attempt(request, into: sink, errors: errors)
        let wait: TimeSpan? = try orderedWait(in: response, body: errors)
        if let wait, isOrderToWait(response.status) {
          shortWaits += 1
          let floor: TimeSpan =
            shortWaits > Exchange.shortWaitLimit
            ? Traffic.longestWaitInRun * 3 : Exchange.pauses[0] * Double(shortWaits)
          network.traffic.impose(max(wait, floor), on: request.url, in: run)
          continue
        }
        // The reply that uses a limit up is good, but the next would not be.
        if let wait { network.traffic.impose(wait, on: request.url, in: run) }
        if isPending(response) {
          let asked: TimeSpan? = response.retryAfter(now: SystemClock.now())
          pause = max(pause, asked ?? .zero)
          guard request.isRepeatable, !pauses.isEmpty, pause <= Traffic.longestWaitInRun else {
            throw deferral(of: request.url, for: asked)
          }
        } else {
          guard isTransient(response.status, for: request), !pauses.isEmpty else { return response }
          if response.status == 429 { pause = pause * 4 }
        }
      } catch let error as TransferError {
        if let lack: SystemError = SystemError.lackOfDescriptors { throw lack }
        // A server that isn't there at the first request is a matter for the backoff.
        let isTransient: Bool =
          (error.cause == .broken && request.isRepeatable)
          || (error.cause == .unreachable && run.progress.bytes > 0)
        guard isTransient, !pauses.isEmpty else { throw failure(error, url: request.url) }
      }
      pauses.removeFirst()
      try run.stop.sleep(pause)
    }
  }

  /// 202 says that the data is still being made. A hook, which never tries again, wants none.
  private func isPending(_ response: Response) -> Bool { response.status == 202 && options.retries }

  /// A 403 with a wait is a rate limit, and not the refusal that `ignore_status` means.
  private func isOrderToWait(_ status: Int) -> Bool {
    status == 403 || ([429, 503].contains(status) && !options.ignoredStatuses.contains(status))
  }

  /// Only 408 and 429 show that the server hasn't acted on the request.
  private func isTransient(_ status: Int, for request: Request) -> Bool {
    Exchange.transientStatuses.contains(status) && !options.ignoredStatuses.contains(status)
      && (request.isRepeatable || status < 500)
  }

  /// GitHub may tell of its secondary limit in the body alone.
  private func orderedWait(in response: Response, body: Spool) throws -> TimeSpan? {
    if let wait: TimeSpan = response.orderedWait(now: SystemClock.now()) { return wait }
    guard [403, 429].contains(response.status) else { return nil }
    let text = String(utf8: try body.prefix(1024)).lowercased()
    return ["secondary rate limit", "abuse detection mechanism"].contains { text.contains($0) }
      ? Exchange.usualWait : nil
  }

  /// It is about one resource, so the origin's other jobs go on.
  private func deferral(of url: URL, for asked: TimeSpan?) -> Deferral {
    let wait: TimeSpan = asked ?? min(Exchange.usualWait, run.job.longestGap ?? .longest)
    return Deferral(
      until: SystemClock.now() + wait, message: "\(url.shown) answers HTTP 202, so its data is not ready yet")
  }

  private func attempt(_ given: Request, into sink: any BodySink, errors: Spool) throws -> Response {
    var request: Request = given
    request.connection = connection
    request.headers += sink.requestHeaders.filter { header in
      !given.headers.contains { $0.isNamed(header.name) }
    }
    errors.removeAll()
    run.advance {
      $0.stage = .fetch
      $0.requests = $0.requests + 1
    }
    let intake = Intake(sink: sink, errors: errors, traffic: network.traffic, run: run) {
      $0.isSuccess && !isPending($0)
    }
    defer { run.silence.note(lastHeard: SystemClock.steady()) }
    do {
      return try intake.finish(
        network.clients.withClient { client in
          try client.send(
            request, until: run.stop, waiting: { run.silence.note(lastHeard: $0) }, receive: intake.take)
        })
    } catch let enough as Intake.EnoughHeard {
      return enough.response
    }
  }

  private func failure(_ error: TransferError, url: URL) -> Failure {
    func failure(_ kind: Failure.Kind, _ hint: String?) -> Failure {
      Failure(.fetch, kind, "\(url.shown): \(error.message)", hint: hint)
    }
    return switch error.cause {
    case .trustFile: Failure(.fetch, .config, error.message, hint: "check `ca_file`")
    case .identityFile:
      Failure(
        .fetch, .config, error.message,
        hint: "`client_cert` and `client_key` must be a pair, in PEM and with no passphrase")
    case .identity: failure(.auth, "the server wants a certificate that it trusts; check `client_cert`")
    case .proxyLogin: failure(.auth, "check the proxy's user and password")
    case .unreachable:
      failure(
        .network,
        connection.proxy ?? "" == "" ? "check the address, and that the server is up" : "check `proxy`")
    case .certificate:
      failure(
        .network,
        "certificates are always verified; to trust a private authority, name its certificate in `ca_file`")
    case .coding:
      failure(
        .network,
        "freshet undoes only gzip and deflate; ask for one with `Accept-Encoding` in `headers`, or fetch it with `run`"
      )
    case .silence: failure(.timeout, nil)
    case .broken, .other: failure(.network, nil)
    }
  }
}
